// SPDX-License-Identifier: GPL-2.0-only
/* The loaded module, watching an Ethernet device that each test registers for itself. */
#include <kunit/test.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "../zeroflap.h"

struct fixture {
	struct net_device *dev;
	struct zeroflap_port *port;
	u64 next_seq;
	int read_shortfall;
};

static netdev_tx_t fake_xmit(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static int fake_read(struct net_device *dev, const struct ethtool_module_eeprom *request,
		     struct netlink_ext_ack *extack)
{
	struct fixture *f = *(struct fixture **)netdev_priv(dev);

	ASSERT_RTNL();
	memset(request->data, request->page, request->length);
	return request->length - f->read_shortfall;
}

static const struct net_device_ops fake_netdev_ops = {
	.ndo_start_xmit = fake_xmit,
};

static const struct ethtool_ops fake_ethtool_ops = {
	.get_module_eeprom_by_page = fake_read,
};

/* Copy this port's next event other than a snapshot, which may come at any time. */
static bool next_event(struct fixture *f, struct zeroflap_event *copy)
{
	const struct zeroflap_event *event;

	flush_workqueue(zeroflap_announce_wq);
	mutex_lock(&zeroflap_lock);
	while ((event = zeroflap_event_from(f->next_seq))) {
		f->next_seq = event->seq + 1;
		if (event->port == f->port && event->type != ZEROFLAP_EVENT_TYPE_SNAPSHOT) {
			*copy = *event;
			break;
		}
	}
	mutex_unlock(&zeroflap_lock);
	return event;
}

static struct zeroflap_event expect_event(struct kunit *test, enum zeroflap_event_type type)
{
	struct zeroflap_event event = {};

	KUNIT_EXPECT_TRUE(test, next_event(test->priv, &event));
	KUNIT_EXPECT_EQ(test, event.type, type);
	return event;
}

static u32 port_id_of(const struct net_device *dev)
{
	struct zeroflap_port *port;
	unsigned long id = 0;

	mutex_lock(&zeroflap_lock);
	while ((port = zeroflap_port_next(&id)) && READ_ONCE(port->dev) != dev)
		id++;
	mutex_unlock(&zeroflap_lock);
	return port ? id : 0;
}

static int port_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	int err;

	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;
	f->dev = alloc_netdev(sizeof(f), "zftest%d", NET_NAME_ENUM, ether_setup);
	KUNIT_ASSERT_NOT_NULL(test, f->dev);
	*(struct fixture **)netdev_priv(f->dev) = f;
	f->dev->netdev_ops = &fake_netdev_ops;
	f->dev->ethtool_ops = &fake_ethtool_ops;
	eth_hw_addr_random(f->dev);
	KUNIT_ASSERT_EQ(test, register_netdev(f->dev), 0);

	rtnl_lock();
	err = dev_open(f->dev, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);

	/* It has no parent device, so it is watched only on request. */
	KUNIT_ASSERT_EQ(test, port_id_of(f->dev), 0);
	KUNIT_ASSERT_EQ(test, zeroflap_port_watch(f->dev->ifindex), 0);
	f->port = zeroflap_port_get(port_id_of(f->dev));
	KUNIT_ASSERT_NOT_NULL(test, f->port);
	expect_event(test, ZEROFLAP_EVENT_TYPE_PORT_ADD);
	return 0;
}

static void remove_device(struct fixture *f)
{
	if (!f->dev)
		return;
	if (f->dev->reg_state == NETREG_REGISTERED)
		unregister_netdev(f->dev);
	free_netdev(f->dev);
	f->dev = NULL;
}

static void port_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	remove_device(f);
	if (f->port)
		zeroflap_port_put(f->port);
}

static void flap(struct net_device *dev)
{
	netif_carrier_off(dev);
	netif_carrier_on(dev);
}

static void watching_twice_makes_one_port(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct zeroflap_event event;
	int ifindex = f->dev->ifindex;

	KUNIT_EXPECT_EQ(test, zeroflap_port_watch(ifindex), 0);
	flap(f->dev);
	expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_DOWN);
	expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_UP);
	KUNIT_EXPECT_FALSE(test, next_event(f, &event));

	remove_device(f);
	KUNIT_EXPECT_EQ(test, zeroflap_port_watch(ifindex), -ENODEV);
}

static void edges_need_neither_interrupts_nor_rtnl(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct zeroflap_event down, up;
	unsigned long flags;

	rtnl_lock();
	local_irq_save(flags);
	flap(f->dev);
	local_irq_restore(flags);
	down = expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_DOWN);
	up = expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_UP);
	rtnl_unlock();

	KUNIT_EXPECT_EQ(test, down.edge.timing, ZEROFLAP_TIMING_EDGE);
	KUNIT_EXPECT_EQ(test, up.edge.outage_ns, up.edge.boot_ns - down.edge.boot_ns);
}

static void flap_merged_by_the_driver_is_inferred(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct zeroflap_event down;

	netif_carrier_event(f->dev);
	down = expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_DOWN);
	KUNIT_EXPECT_EQ(test, down.edge.timing, ZEROFLAP_TIMING_COUNTER);
	KUNIT_EXPECT_EQ(test, down.edge.count, 1);
	expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_UP);
}

static void port_outlives_its_device(struct kunit *test)
{
	struct zeroflap_range range = { ZEROFLAP_I2C_MAIN, 0, 0, 0, 1 };
	struct fixture *f = test->priv;
	struct zeroflap_event event;
	char name[IFNAMSIZ];
	u64 held_ns = 0;
	u8 data;

	/* This leaves an announcement and two snapshots pending. */
	strscpy(name, f->dev->name);
	netif_carrier_off(f->dev);
	remove_device(f);

	event = expect_event(test, ZEROFLAP_EVENT_TYPE_LINK_DOWN);
	KUNIT_EXPECT_FALSE(test, event.edge.planned);
	expect_event(test, ZEROFLAP_EVENT_TYPE_PORT_CHANGE);
	event = expect_event(test, ZEROFLAP_EVENT_TYPE_PORT_DEL);
	KUNIT_EXPECT_STREQ(test, event.place.ifname, name);
	KUNIT_EXPECT_NULL(test, zeroflap_port_get(f->port->id));
	KUNIT_EXPECT_EQ(test, zeroflap_driver_read(f->port, &range, &data, &held_ns), -ENODEV);

	rcu_barrier();
	flush_work(&f->port->release_work.work);
	KUNIT_EXPECT_FALSE(test, delayed_work_pending(&f->port->snapshot_work));
	KUNIT_EXPECT_FALSE(test, next_event(f, &event));
}

static void log_drops_its_oldest_events_and_their_references(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 oldest, latest;
	unsigned int i;

	for (i = 0; i < ZEROFLAP_LOG_EVENTS; i++) {
		flap(f->dev);
		if (i % (ZEROFLAP_SIGHTINGS / 4) == 0)
			flush_workqueue(zeroflap_announce_wq);
	}
	flush_workqueue(zeroflap_announce_wq);

	mutex_lock(&zeroflap_lock);
	oldest = zeroflap_event_from(0)->seq;
	latest = zeroflap_event_latest();
	KUNIT_EXPECT_NULL(test, zeroflap_event_from(latest + 1));
	/* Besides the log's, there are the device's and this test's. */
	KUNIT_EXPECT_LE(test, kref_read(&f->port->ref), ZEROFLAP_LOG_EVENTS + 2);
	mutex_unlock(&zeroflap_lock);

	KUNIT_EXPECT_GT(test, oldest, f->next_seq);
	KUNIT_EXPECT_EQ(test, latest - oldest + 1, ZEROFLAP_LOG_EVENTS);
}

static void short_read_is_an_error(struct kunit *test)
{
	struct zeroflap_range range = { ZEROFLAP_I2C_MAIN, 0, 0x11, 254, 2 };
	struct fixture *f = test->priv;
	u64 held_ns = 0;
	u8 data[2] = {};

	f->read_shortfall = 1;
	KUNIT_EXPECT_EQ(test, zeroflap_driver_read(f->port, &range, data, &held_ns), -EIO);
	KUNIT_EXPECT_EQ(test, data[0], 0);

	f->read_shortfall = 0;
	KUNIT_EXPECT_EQ(test, zeroflap_driver_read(f->port, &range, data, &held_ns), 0);
	KUNIT_EXPECT_EQ(test, data[1], 0x11);
}

static struct kunit_case port_cases[] = {
	KUNIT_CASE(watching_twice_makes_one_port),
	KUNIT_CASE(edges_need_neither_interrupts_nor_rtnl),
	KUNIT_CASE(flap_merged_by_the_driver_is_inferred),
	KUNIT_CASE(port_outlives_its_device),
	KUNIT_CASE_SLOW(log_drops_its_oldest_events_and_their_references),
	KUNIT_CASE(short_read_is_an_error),
	{}
};

static struct kunit_suite port_suite = {
	.name = "zeroflap-port",
	.init = port_test_init,
	.exit = port_test_exit,
	.test_cases = port_cases,
};

kunit_test_suite(port_suite);

MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_DESCRIPTION("KUnit tests for zeroflap");
MODULE_LICENSE("GPL");
