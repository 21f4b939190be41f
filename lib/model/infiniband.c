// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/infiniband.h"

#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

/* clang-format off */
enum { LOGICAL_DOWN = 1, LOGICAL_INIT, LOGICAL_ARMED, LOGICAL_ACTIVE, LOGICAL_ACTIVE_DEFER };
enum { PHYSICAL_DISABLED = 3, PHYSICAL_LINK_UP = 5, PHYSICAL_RECOVERY };
/* clang-format on */

const struct ib_counter_info ib_counters[IB_COUNTERS] = {
	[IB_DOWNS] = { "link_downed", "LinkDownedCounter", METRIC_DOWN_EVENTS, 8 },
	[IB_SYMBOL_ERRORS] = { "symbol_error", "SymbolErrorCounter", METRIC_SYMBOL_ERRORS, 16 },
	[IB_RECOVERIES] = { "link_error_recovery", "LinkErrorRecoveryCounter", METRIC_IB_RECOVERIES,
			    8 },
	/* Packets that were damaged further up are marked, and have a counter of their own. */
	[IB_RECEIVE_ERRORS] = { "port_rcv_errors", "PortRcvErrors", METRIC_CRC_ERRORS, 16 },
	[IB_INTEGRITY_ERRORS] = { "local_link_integrity_errors", "LocalLinkIntegrityErrors",
				  METRIC_IB_INTEGRITY, 4 },
};

/* The states are numbered from 1, and tools differ in how their names end. */
static unsigned state_by_name(const char *text, const char *const *beginnings, unsigned count)
{
	if (*text >= '1' && *text < '1' + (int)count && (!text[1] || text[1] == ':'))
		return *text - '0';
	while (count &&
	       strncasecmp(text, beginnings[count - 1], strlen(beginnings[count - 1])) != 0)
		count--;
	return count;
}

unsigned ib_logical_by_name(const char *text)
{
	static const char *const names[] = { "down", "init", "armed", "active", "active_defer" };

	return state_by_name(text, names, ARRAY_SIZE(names));
}

unsigned ib_physical_by_name(const char *text)
{
	static const char *const names[] = { "sleep",  "polling",   "disabled", "portconfig",
					     "linkup", "linkerror", "phy" };

	return state_by_name(text, names, ARRAY_SIZE(names));
}

/* A link stays active while it recovers from an error, and goes down only if that fails. */
enum ib_condition ib_condition_of(unsigned logical, unsigned physical)
{
	if (!logical && !physical)
		return IB_UNSTATED;
	if (physical == PHYSICAL_DISABLED)
		return IB_DISABLED;
	if (logical == LOGICAL_DOWN ||
	    (physical && physical != PHYSICAL_LINK_UP && physical != PHYSICAL_RECOVERY))
		return IB_DOWN;
	return logical == LOGICAL_INIT || logical == LOGICAL_ARMED ? IB_NO_MANAGER : IB_ACTIVE;
}

struct ib_rate ib_rate_parse(const char *text)
{
	const char *width = strchr(text, '(');
	double gbps = strtod(text, NULL);
	char *end = NULL;
	long lanes = width ? strtol(width + 1, &end, 10) : 0;

	if (!(gbps > 0 && gbps < 1e6))
		return (struct ib_rate){};
	return (struct ib_rate){ llround(gbps * 1000),
				 lanes > 0 && lanes <= 12 && *end == 'X' ? lanes : 0 };
}

unsigned ib_stuck_counters(const struct port_record *port)
{
	unsigned stuck = 0;

	JSON_EACH(name, port->stuck_counters)
		for (int counter = 0; counter < IB_COUNTERS; counter++)
			if (text_equal(json_string_value(name),
				       metric_table[ib_counters[counter].metric].name))
				stuck |= 1U << counter;
	return stuck;
}

/* No network device has a slash in its name, and an id has two. */
struct rdma_device_name rdma_device_of(const char *port)
{
	const char *slash = port ? strchr(port, '/') : NULL;
	struct rdma_device_name name = { "" };

	if (slash && !strchr(slash + 1, '/'))
		snprintf(name.text, sizeof(name.text), "%.*s", (int)(slash - port), port);
	return name;
}

bool rdma_name_matches(const char *name, const char *port)
{
	return name && *name &&
	       (text_equal(name, port) || text_equal(name, rdma_device_of(port).text));
}

bool port_name_matches(const char *pattern, const char *port)
{
	if (!fnmatch(pattern, port, 0))
		return true;

	struct rdma_device_name device = rdma_device_of(port);

	return device.text[0] && !fnmatch(pattern, device.text, 0);
}
