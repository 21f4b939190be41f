// SPDX-License-Identifier: GPL-2.0-only
/* The probe on the core's carrier tracepoint. */
#include <linux/netdevice.h>
#include <trace/events/net.h>

#include "zeroflap.h"

static void on_carrier(void *unused, struct net_device *dev)
{
	zeroflap_port_carrier_changed(dev);
}

int zeroflap_probe_init(void)
{
	return register_trace_net_dev_carrier(on_carrier, NULL);
}

void zeroflap_probe_exit(void)
{
	unregister_trace_net_dev_carrier(on_carrier, NULL);
	tracepoint_synchronize_unregister();
}
