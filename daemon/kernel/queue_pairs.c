// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/queue_pairs.h"

#include <rdma/rdma_netlink.h>

#include "base/text.h"
#include "kernel/sysfs.h"

/* From enum ib_qp_type and enum ib_qp_state, which no header for userspace has in full. */
#define QP_TYPE_GSI 1
#define QP_TYPE_UD 4
#define QP_STATE_RTR 2
#define QP_STATE_SQE 5

struct rdma_device {
	char name[64];
	int64_t index, total; /* the index is -1 until it is found */
};

struct remembered {
	int64_t total;
	struct rdma_users users;
};

static void on_resource(const struct nlattr *nest, void *context)
{
	struct attributes entry = attributes_of_nest(nest);
	struct rdma_device *device = context;
	char name[8];

	ATTRIBUTE_STRING(name, entry.of[RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME]);
	if (text_equal(name, "qp"))
		device->total = (int64_t)attribute_number(
			entry.of[RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR], 0);
}

static void on_summary(const struct nlmsghdr *message, void *context)
{
	struct attributes attributes = attributes_of_message(message, 0);
	const struct nlattr *summary = attributes.of[RDMA_NLDEV_ATTR_RES_SUMMARY];
	struct rdma_device *device = context;
	char name[sizeof(device->name)];

	ATTRIBUTE_STRING(name, attributes.of[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (!summary || !text_equal(name, device->name))
		return;
	device->index = (int64_t)attribute_number(attributes.of[RDMA_NLDEV_ATTR_DEV_INDEX], 0);
	attributes_visit(PAYLOAD_OF_NEST(summary), RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, on_resource,
			 device);
}

/* The kernel's datagram queue pairs carry management, as on each port of a RoCE bond, or IP. */
static void on_queue_pair(const struct nlattr *nest, void *context)
{
	struct attributes entry = attributes_of_nest(nest);
	uint64_t type = attribute_number(entry.of[RDMA_NLDEV_ATTR_RES_TYPE], 0);
	uint64_t state = attribute_number(entry.of[RDMA_NLDEV_ATTR_RES_STATE], 0);
	struct rdma_users *users = context;

	if (type <= QP_TYPE_GSI || (type == QP_TYPE_UD && entry.of[RDMA_NLDEV_ATTR_RES_KERN_NAME]))
		return;
	if (state >= QP_STATE_RTR && state <= QP_STATE_SQE)
		users->active++;
	else
		users->idle++;
}

static void on_domain(const struct nlattr *nest, void *context)
{
	((struct rdma_users *)context)->has_program |=
		!attributes_of_nest(nest).of[RDMA_NLDEV_ATTR_RES_KERN_NAME];
}

void rdma_users_add(const struct nlmsghdr *message, void *users)
{
	struct attributes attributes = attributes_of_message(message, 0);
	const struct nlattr *queue_pairs = attributes.of[RDMA_NLDEV_ATTR_RES_QP];
	const struct nlattr *domains = attributes.of[RDMA_NLDEV_ATTR_RES_PD];

	if (queue_pairs)
		attributes_visit(PAYLOAD_OF_NEST(queue_pairs), RDMA_NLDEV_ATTR_RES_QP_ENTRY,
				 on_queue_pair, users);
	if (domains)
		attributes_visit(PAYLOAD_OF_NEST(domains), RDMA_NLDEV_ATTR_RES_PD_ENTRY, on_domain,
				 users);
}

int64_t rdma_users_count(struct rdma_users users)
{
	return users.active ?: users.has_program;
}

/* Opening the socket would load ib_core. */
struct netlink *rdma_netlink_open(void)
{
	struct netlink *netlink = NULL;

	if (sysfs_exists("/sys/module/ib_core"))
		(void)netlink_open(NETLINK_RDMA, false, &netlink);
	return netlink;
}

struct nlmsghdr *rdma_begin_dump(struct netlink *netlink, int command)
{
	return netlink_begin(netlink, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
}

static int64_t count_on_port(const struct link_info *rdma, struct map *memory)
{
	CLEANUP(netlink_free) struct netlink *netlink = rdma_netlink_open();
	struct remembered *known = memory ? map_get(memory, rdma->name) : NULL;
	struct rdma_device device = { .index = -1 };
	struct rdma_users users = {};

	snprintf(device.name, sizeof(device.name), "%.*s", (int)strcspn(rdma->name, "/"),
		 rdma->name);
	if (!netlink)
		return -1;
	rdma_begin_dump(netlink, RDMA_NLDEV_CMD_RES_GET);
	if (netlink_talk(netlink, on_summary, &device) < 0 || device.index < 0)
		return -1;
	/* Unlike queue pairs, protection domains are listed without asking the firmware. */
	mnl_attr_put_u32(rdma_begin_dump(netlink, RDMA_NLDEV_CMD_RES_PD_GET),
			 RDMA_NLDEV_ATTR_DEV_INDEX, device.index);
	if (netlink_talk(netlink, rdma_users_add, &users) < 0)
		return -1;
	/* Only whether there is any is news, and an idle one may start with no change in the total.
	 */
	if (known && users.has_program == known->users.has_program &&
	    (users.has_program ||
	     (known->total == device.total && (known->users.active || !known->users.idle))))
		return rdma_users_count(known->users);

	struct nlmsghdr *message = rdma_begin_dump(netlink, RDMA_NLDEV_CMD_RES_QP_GET);

	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, device.index);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, rdma->number + 1);
	if (netlink_talk(netlink, rdma_users_add, &users) < 0)
		return -1;
	if (memory && !known)
		known = map_obtain(memory, rdma->name)->value = must_calloc(1, sizeof(*known));
	if (known)
		*known = (struct remembered){ device.total, users };
	return rdma_users_count(users);
}

struct rdma_port rdma_port_in(const char *folder)
{
	struct rdma_port rdma = {};

	device_describe_rdma(folder, &rdma.link);
	device_rdma_netdev(folder, rdma.netdev);
	(void)sysfs_link_name(rdma.function, sizeof(rdma.function), "%s/../../device/physfn",
			      folder);
	return rdma;
}

bool rdma_shares_wire(const struct rdma_port *rdma, const struct link_info *link)
{
	return link->physical && link->number == rdma->link.number &&
	       (text_equal(link->device, rdma->link.device) ||
		text_equal(link->device, rdma->function));
}

bool rdma_mark_carriers(struct topology *topology, const struct rdma_port *rdma)
{
	bool any = false;

	topology_mark(topology, topology_find_name(topology, rdma->netdev));
	ARRAY_EACH(link, *topology) {
		link->marked |= rdma_shares_wire(rdma, &link->info);
		any |= link->marked && !link->ignored;
	}
	return any;
}

static void add_to_marked(struct topology *topology, int64_t count)
{
	ARRAY_EACH(link, *topology) {
		if (link->marked && link->queue_pairs >= 0)
			link->queue_pairs = count < 0 ? -1 : link->queue_pairs + count;
		link->marked = false;
	}
}

void rdma_count_queue_pairs(struct topology *topology, struct topology *natives, struct map *memory)
{
	CLEANUP(globfree) glob_t folders = sysfs_glob(RDMA_PORTS);

	for (size_t folder = 0; folder < folders.gl_pathc; folder++) {
		struct rdma_port rdma = rdma_port_in(folders.gl_pathv[folder]);
		bool is_wanted = rdma_mark_carriers(topology, &rdma);

		is_wanted |= rdma_mark_carriers(natives, &rdma);

		int64_t count = is_wanted ? count_on_port(&rdma.link, memory) : 0;

		add_to_marked(topology, count);
		add_to_marked(natives, count);
	}
}
