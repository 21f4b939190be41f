// SPDX-License-Identifier: GPL-2.0-only
/* A stock kernel has no hook on carrier changes. linkwatch_fire_event() is the next best thing:
 * netif_carrier_on(), _off() and _event() all call it right after they move the counters.
 * In the kernel's own tree, trace.c takes the place of this file.
 */
#include <linux/kprobes.h>
#include <linux/ptrace.h>

#include "../zeroflap.h"

static int on_fire_event(struct kprobe *probe, struct pt_regs *regs)
{
	zeroflap_port_carrier_changed((struct net_device *)regs_get_kernel_argument(regs, 0));
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "linkwatch_fire_event",
	.pre_handler = on_fire_event,
};

static bool registered;

int zeroflap_probe_init(void)
{
	int err = register_kprobe(&probe);

	if (err)
		pr_notice("zeroflap: no probe (%pe): edges are counted, but not timed\n",
			  ERR_PTR(err));
	registered = !err;
	return 0;
}

void zeroflap_probe_exit(void)
{
	if (registered)
		unregister_kprobe(&probe);
}
