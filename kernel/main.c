// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/visibility.h>
#include <linux/module.h>

#include "netlink_gen.h"
#include "zeroflap.h"

struct workqueue_struct *zeroflap_announce_wq;
EXPORT_SYMBOL_IF_KUNIT(zeroflap_announce_wq);
struct workqueue_struct *zeroflap_driver_wq;

static int __init zeroflap_init(void)
{
	int err;

	err = zeroflap_event_init();
	if (err)
		return err;

	err = -ENOMEM;
	zeroflap_announce_wq = alloc_ordered_workqueue("zeroflap_announce", WQ_HIGHPRI);
	if (!zeroflap_announce_wq)
		goto err_event;
	zeroflap_driver_wq = alloc_ordered_workqueue("zeroflap_driver", 0);
	if (!zeroflap_driver_wq)
		goto err_announce_wq;

	err = zeroflap_health_init();
	if (err)
		goto err_driver_wq;

	err = zeroflap_probe_init();
	if (err)
		goto err_health;

	/* Events cover every namespace, so a container must not get at them. */
	zeroflap_nl_family.netnsok = false;
	err = genl_register_family(&zeroflap_nl_family);
	if (err)
		goto err_probe;

	err = zeroflap_port_init();
	if (err)
		goto err_family;
	return 0;

err_family:
	genl_unregister_family(&zeroflap_nl_family);
err_probe:
	zeroflap_probe_exit();
err_health:
	zeroflap_health_exit();
err_driver_wq:
	destroy_workqueue(zeroflap_driver_wq);
err_announce_wq:
	destroy_workqueue(zeroflap_announce_wq);
err_event:
	zeroflap_event_exit();
	return err;
}

static void __exit zeroflap_exit(void)
{
	zeroflap_port_exit();
	genl_unregister_family(&zeroflap_nl_family);
	zeroflap_probe_exit();
	zeroflap_health_exit();
	destroy_workqueue(zeroflap_driver_wq);
	destroy_workqueue(zeroflap_announce_wq);
	zeroflap_event_exit();
}

module_init(zeroflap_init);
module_exit(zeroflap_exit);

MODULE_DESCRIPTION("Link edges and transceiver evidence over generic netlink");
MODULE_LICENSE("GPL");
