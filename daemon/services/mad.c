// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks the node at the other end of an InfiniBand cable, by management datagrams. Every one is a
 * Get, and is addressed to that node alone. */
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/sysfs.h"
#include "model/metric.h"
#include "services/service.h"

#define LOCAL_PORT 1
#define TIMEOUT_MS 500
#define TRIES 2
/* libibmad follows redirections without end. The service is started again for the next client. */
#define GIVE_UP_S 20
/* In CapabilityMask2: PortCountersExtended has the error counters too, with 64 bits. */
#define HAS_WIDE_ERRORS (1 << 1)

static const struct {
	enum metric metric;
	enum MAD_FIELDS narrow, wide;
	unsigned bits; /* of the narrow one */
} counters[] = {
	{ METRIC_FAR_SYMBOL_ERRORS, IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, 16 },
	{ METRIC_FAR_RECOVERIES, IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F, 8 },
	{ METRIC_FAR_RX_ERRORS, IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, 16 },
};

static int classes[] = { IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS };

static void close_port(struct ibmad_port *local)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		(void)umad_unregister(mad_rpc_portid(local),
				      mad_rpc_class_agent(local, classes[i]));
	mad_rpc_close_port(local);
}
DEFINE_CLEANUP(struct ibmad_port *, close_port)

/* By a directed route of one hop, which needs no subnet manager. */
static bool get_from_neighbour(struct ibmad_port *local, unsigned attribute, unsigned modifier,
			       uint8_t data[IB_MAD_SIZE])
{
	ib_portid_t route = { .drpath = { .cnt = 1, .p = { 0, LOCAL_PORT } } };

	return smp_query_via(data, &route, attribute, modifier, 0, local);
}

/* A counter that has reached its end stays there, and is listed in "stuck". */
static int read_counters(struct ibmad_port *local, int lid, int port, json_t *reply,
			 struct error *error)
{
	ib_portid_t address = { .lid = lid };
	uint8_t data[IB_MAD_SIZE] = {};
	bool answers = pma_query_via(data, &address, port, 0, CLASS_PORT_INFO, local);
	bool wide = mad_get_field(data, 0, IB_CPI_CAPMASK2_F) & HAS_WIDE_ERRORS;

	memset(data, 0, sizeof(data));
	if (!answers ||
	    !pma_query_via(data, &address, port, 0,
			   wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS, local))
		return error_set(error, -EIO, "the neighbour does not tell its port's counters");

	json_t *metrics = must(json_object()), *stuck = must(json_array());

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		const char *name = metric_table[counters[i].metric].name;
		uint64_t count = wide ? mad_get_field64(data, 0, counters[i].wide)
				      : mad_get_field(data, 0, counters[i].narrow);

		json_put_number(metrics, name, (double)count);
		if (!wide && count == (1U << counters[i].bits) - 1)
			json_add_text(stuck, "%s", name);
	}
	json_put(reply, "metrics", metrics);
	json_put(reply, "stuck", stuck);
	return 0;
}

static int ask(char *device, json_t *reply, struct error *error)
{
	CLEANUP(close_port)
	struct ibmad_port *local =
		mad_rpc_open_port(device, LOCAL_PORT, classes, ARRAY_SIZE(classes));
	uint8_t node[IB_MAD_SIZE] = {}, name[IB_MAD_SIZE] = {}, info[IB_MAD_SIZE] = {};

	if (!local)
		return error_set(error, -ENODEV,
				 "%s cannot send management datagrams; is ib_umad loaded?", device);
	mad_rpc_set_timeout(local, TIMEOUT_MS);
	mad_rpc_set_retries(local, TRIES);
	if (!get_from_neighbour(local, IB_ATTR_NODE_INFO, 0, node) ||
	    !get_from_neighbour(local, IB_ATTR_NODE_DESC, 0, name))
		return error_set(error, -ETIMEDOUT,
				 "the neighbour does not answer; the link is down, or the fabric "
				 "has management keys");

	int port = (int)mad_get_field(node, 0, IB_NODE_LOCAL_PORT_F);
	bool is_switch = mad_get_field(node, 0, IB_NODE_TYPE_F) == IB_NODE_SWITCH;
	char text[4 * IB_SMP_DATA_SIZE + 1];

	(void)text_escape(text, sizeof(text), name, strnlen((char *)name, IB_SMP_DATA_SIZE));
	json_put_text(reply, "system", text);
	json_put(reply, "port", json_from_format("%d", port));
	json_put(reply, "guid",
		 json_from_format("0x%016" PRIx64, mad_get_field64(node, 0, IB_NODE_GUID_F)));

	/* All ports of a switch have the address of its port 0. */
	unsigned lid = get_from_neighbour(local, IB_ATTR_PORT_INFO, is_switch ? 0 : port, info)
			       ? mad_get_field(info, 0, IB_PORT_LID_F)
			       : 0;

	if (!IB_LID_VALID(lid))
		return error_set(error, -EADDRNOTAVAIL,
				 "the neighbour's counters cannot be read until a subnet manager "
				 "has given it an address");
	return read_counters(local, (int)lid, port, reply, error);
}

int mad_ask_neighbour(const struct request *request, json_t *reply, struct error *error)
{
	CLEANUP(globfree)
	glob_t devices = sysfs_glob("/sys/bus/pci/devices/%s/infiniband/*", request->address);

	if (!devices.gl_pathc)
		return error_set(error, -ENODEV, "%s has no InfiniBand device", request->address);
	alarm(GIVE_UP_S);

	int r = ask(strrchr(devices.gl_pathv[0], '/') + 1, reply, error);

	alarm(0);
	return r;
}
