// SPDX-License-Identifier: GPL-2.0-only
/* The watched ports: their lifetime, and the way from a carrier change to an event. */
#include <kunit/visibility.h>
#include <linux/completion.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/pci.h>
#include <linux/rtnetlink.h>
#include <linux/xarray.h>
#include <net/devlink.h>

#include "device.h"
#include "zeroflap.h"

/* Time for a probe that is already running to replace the notifier's sighting. */
#define NOTICE_DELAY_MS	20

static DEFINE_HASHTABLE(ports_by_dev, 8);	/* rtnl to change, RCU to read */
static DEFINE_XARRAY(ports_by_id);		/* under zeroflap_lock */
static u32 last_id;				/* under rtnl */
static DECLARE_COMPLETION(started);
static bool stopping;				/* under rtnl */

static struct zeroflap_port *port_of(const struct net_device *dev)
{
	struct zeroflap_port *port;

	hlist_for_each_entry_rcu(port, &ports_by_dev[hash_ptr(dev, HASH_BITS(ports_by_dev))],
				 by_dev, lockdep_rtnl_is_held())
		if (READ_ONCE(port->dev) == dev)
			return port;
	return NULL;
}

static void port_free(struct kref *ref)
{
	struct zeroflap_port *port = container_of(ref, struct zeroflap_port, ref);

	mutex_destroy(&port->operation_lock);
	kfree(port);
}

void zeroflap_port_put(struct zeroflap_port *port)
{
	kref_put(&port->ref, port_free);
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_port_put);

struct zeroflap_port *zeroflap_port_get(u32 id)
{
	struct zeroflap_port *port;

	mutex_lock(&zeroflap_lock);
	port = xa_load(&ports_by_id, id);
	if (port)
		kref_get(&port->ref);
	mutex_unlock(&zeroflap_lock);
	return port;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_port_get);

/* The first port whose id is at least *@id. */
struct zeroflap_port *zeroflap_port_next(unsigned long *id)
{
	lockdep_assert_held(&zeroflap_lock);
	return xa_find(&ports_by_id, id, U32_MAX, XA_PRESENT);
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_port_next);

/* Runs in any context. Reading under the lock keeps the ring in the counters' order. */
static bool sight(struct zeroflap_port *port, struct net_device *dev, bool probed)
{
	struct zeroflap_sighting seen = {
		.probed = probed,
		.resizing = READ_ONCE(port->resizer) == current && rtnl_is_locked(),
		.config_locked = zeroflap_driver_config_locked(dev),
	};
	unsigned long flags;
	bool news;

	raw_spin_lock_irqsave(&port->ring_lock, flags);
	seen.boot_ns = ktime_get_boot_fast_ns();
	seen.downs = atomic_read(&dev->carrier_down_count);
	seen.ups = atomic_read(&dev->carrier_up_count);
	seen.running = netif_running(dev);
	news = zeroflap_ring_push(&port->ring, &seen);
	raw_spin_unlock_irqrestore(&port->ring_lock, flags);
	return news;
}

void zeroflap_port_carrier_changed(struct net_device *dev)
{
	struct zeroflap_port *port;

	rcu_read_lock();
	port = port_of(dev);
	if (port && sight(port, dev, true))
		queue_work(zeroflap_announce_wq, &port->edge_work);
	rcu_read_unlock();
}

static bool pop_sighting(struct zeroflap_port *port, struct zeroflap_sighting *seen)
{
	bool found;

	raw_spin_lock_irq(&port->ring_lock);
	found = zeroflap_ring_pop(&port->ring, seen);
	raw_spin_unlock_irq(&port->ring_lock);
	return found;
}

/* At most one ring's worth, so that a storming port takes turns with the others. Whatever
 * arrived meanwhile has queued the work again.
 */
static void announce_edges(struct zeroflap_port *port)
{
	struct zeroflap_edge edges[ZEROFLAP_MAX_EDGES];
	unsigned int turn, count, i;
	struct zeroflap_sighting seen;

	lockdep_assert_held(&zeroflap_lock);

	for (turn = 0; turn < ZEROFLAP_SIGHTINGS; turn++) {
		if (port->gone || !pop_sighting(port, &seen))
			break;
		count = zeroflap_edge_reconcile(&port->link, &seen, edges);
		for (i = 0; i < count; i++) {
			u64 seq = zeroflap_event_link(port, &edges[i]);

			if (!edges[i].up && !edges[i].planned)
				zeroflap_snapshot_schedule(port, seq);
		}
	}
}

static void lock_and_announce(struct zeroflap_port *port)
{
	mutex_lock(&zeroflap_lock);
	announce_edges(port);
	mutex_unlock(&zeroflap_lock);
}

static void edge_work(struct work_struct *work)
{
	lock_and_announce(container_of(work, struct zeroflap_port, edge_work));
}

static void notice_work(struct work_struct *work)
{
	lock_and_announce(container_of(work, struct zeroflap_port, notice_work.work));
}

/* A grace period has passed, so the probe cannot queue anything for this port again. */
static void release_work(struct work_struct *work)
{
	struct zeroflap_port *port = container_of(work, struct zeroflap_port, release_work.work);

	cancel_work_sync(&port->edge_work);
	cancel_delayed_work_sync(&port->notice_work);
	cancel_delayed_work_sync(&port->snapshot_work);
	zeroflap_port_put(port);
}

static void read_place(struct zeroflap_place *place, const struct net_device *dev)
{
	strscpy_pad(place->ifname, dev->name, sizeof(place->ifname));
	place->ifindex = dev->ifindex;
	place->netns = net_eq(dev_net(dev), &init_net) ? 0 : dev_net(dev)->ns.inum;
}

/* The core's lookup is not exported. Of devlink's ports, only front-panel ones get a name here. */
static int read_phys_name(struct net_device *dev, char *name, size_t size)
{
	const struct devlink_port *devlink_port = zeroflap_dev_devlink_port(dev);
	const struct devlink_port_phys_attrs *phys;
	int err = -EOPNOTSUPP;

	if (dev->netdev_ops->ndo_get_phys_port_name)
		err = dev->netdev_ops->ndo_get_phys_port_name(dev, name, size);
	if (err != -EOPNOTSUPP || !devlink_port || !devlink_port->attrs_set ||
	    devlink_port->attrs.flavour != DEVLINK_PORT_FLAVOUR_PHYSICAL ||
	    zeroflap_dev_on_linecard(devlink_port))
		return err;

	phys = &devlink_port->attrs.phys;
	if (devlink_port->attrs.split)
		snprintf(name, size, "p%us%u", phys->port_number, phys->split_subport_number);
	else
		snprintf(name, size, "p%u", phys->port_number);
	return 0;
}

/* Virtual functions, subfunctions and representors have none. bnxt's say so only by their name. */
static bool has_cage(const struct zeroflap_port *port, struct device *parent)
{
	if (port->flavour >= 0)
		return port->flavour == DEVLINK_PORT_FLAVOUR_PHYSICAL;
	if (parent && dev_is_pci(parent) && to_pci_dev(parent)->is_virtfn)
		return false;
	return strcmp(port->bus_name, "auxiliary") && !strstr(port->phys_name, "pf");
}

static void read_identity(struct zeroflap_port *port, struct net_device *dev)
{
	const struct devlink_port *devlink_port = zeroflap_dev_devlink_port(dev);
	struct device *parent = dev->dev.parent;

	port->number = dev->dev_port;
	if (parent && parent->bus) {
		strscpy(port->bus_name, parent->bus->name, sizeof(port->bus_name));
		strscpy(port->dev_name, dev_name(parent), sizeof(port->dev_name));
	}
	if (read_phys_name(dev, port->phys_name, sizeof(port->phys_name)))
		port->phys_name[0] = '\0';
	port->flavour = devlink_port && devlink_port->attrs_set ? devlink_port->attrs.flavour : -1;
	port->has_cage = has_cage(port, parent);
}

/* Publish the port and take its first state in one step, so that no edge falls in between. */
static void start_sighting(struct zeroflap_port *port, struct net_device *dev)
{
	struct zeroflap_link *link = &port->link;

	raw_spin_lock_irq(&port->ring_lock);
	hlist_add_head_rcu(&port->by_dev, &ports_by_dev[hash_ptr(dev, HASH_BITS(ports_by_dev))]);
	link->seen_ns = ktime_get_boottime_ns();
	link->downs = atomic_read(&dev->carrier_down_count);
	link->ups = atomic_read(&dev->carrier_up_count);
	link->carrier = netif_carrier_ok(dev);
	link->running = netif_running(dev);
	link->up = link->carrier && link->running;
	link->planned = !link->running;
	port->ring.slots[ZEROFLAP_SIGHTINGS - 1] = (struct zeroflap_sighting) {
		.downs = link->downs,
		.ups = link->ups,
		.running = link->running,
	};
	raw_spin_unlock_irq(&port->ring_lock);
}

static int port_add(struct net_device *dev)
{
	struct zeroflap_port *port;
	int err;

	ASSERT_RTNL();
	if (stopping)
		return -ENODEV;

	port = kzalloc_obj(*port, GFP_KERNEL);
	if (!port)
		return -ENOMEM;

	kref_init(&port->ref);
	raw_spin_lock_init(&port->ring_lock);
	mutex_init(&port->operation_lock);
	INIT_WORK(&port->edge_work, edge_work);
	INIT_DELAYED_WORK(&port->notice_work, notice_work);
	INIT_DELAYED_WORK(&port->snapshot_work, zeroflap_snapshot_work);
	INIT_RCU_WORK(&port->release_work, release_work);
	port->id = ++last_id;
	port->dev = dev;
	port->next_snapshot = jiffies;
	read_identity(port, dev);
	read_place(&port->place, dev);

	mutex_lock(&zeroflap_lock);
	err = xa_insert(&ports_by_id, port->id, port, GFP_KERNEL);
	if (!err) {
		start_sighting(port, dev);
		zeroflap_event_port(port, ZEROFLAP_EVENT_TYPE_PORT_ADD, NULL);
	}
	mutex_unlock(&zeroflap_lock);

	if (err)
		zeroflap_port_put(port);
	return err;
}

static void port_remove(struct zeroflap_port *port)
{
	ASSERT_RTNL();
	hlist_del_rcu(&port->by_dev);
	WRITE_ONCE(port->dev, NULL);

	mutex_lock(&zeroflap_lock);
	announce_edges(port);
	/* The device outlives this module, so unloading must not read as its removal. */
	if (!stopping)
		zeroflap_event_port(port, ZEROFLAP_EVENT_TYPE_PORT_DEL, NULL);
	xa_erase(&ports_by_id, port->id);
	port->gone = true;
	mutex_unlock(&zeroflap_lock);

	queue_rcu_work(zeroflap_driver_wq, &port->release_work);
}

/* Announce the edges so far under the old name, and then whatever else has changed. */
static void port_update(struct zeroflap_port *port, struct net_device *dev, bool admin_changed)
{
	struct zeroflap_place place;

	read_place(&place, dev);
	sight(port, dev, false);

	mutex_lock(&zeroflap_lock);
	announce_edges(port);
	if (admin_changed || memcmp(&place, &port->place, sizeof(place))) {
		port->place = place;
		zeroflap_event_port(port, ZEROFLAP_EVENT_TYPE_PORT_CHANGE, NULL);
	}
	mutex_unlock(&zeroflap_lock);
}

int zeroflap_port_watch(u32 ifindex)
{
	struct net_device *dev;
	int err = -ENODEV;

	/* Requests can come before the notifier is there to tell of the device's end. */
	wait_for_completion(&started);

	rtnl_lock();
	dev = __dev_get_by_index(&init_net, ifindex);
	if (dev)
		err = port_of(dev) ? 0 : port_add(dev);
	rtnl_unlock();
	return err;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_port_watch);

static int on_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct zeroflap_port *port;

	/* A few notices come with the instance lock alone; none of them matters here. */
	switch (event) {
	case NETDEV_REGISTER:
	case NETDEV_UNREGISTER:
	case NETDEV_UP:
	case NETDEV_GOING_DOWN:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGENAME:
	case NETDEV_PRECHANGEMTU:
	case NETDEV_CHANGEMTU:
		break;
	default:
		return NOTIFY_DONE;
	}

	port = port_of(dev);
	if (!port) {
		if (event == NETDEV_REGISTER && dev->dev.parent && dev->type == ARPHRD_ETHER &&
		    port_add(dev) == -ENOMEM)
			netdev_warn(dev, "zeroflap: out of memory, not watching\n");
		return NOTIFY_DONE;
	}

	if (event == NETDEV_CHANGE) {
		/* The counters are checked here too, in case the probe has missed an edge. */
		if (sight(port, dev, false))
			queue_delayed_work(zeroflap_announce_wq, &port->notice_work,
					   msecs_to_jiffies(NOTICE_DELAY_MS));
	} else if (event != NETDEV_UNREGISTER) {
		port_update(port, dev, event == NETDEV_UP || event == NETDEV_DOWN);
		WRITE_ONCE(port->resizer, event == NETDEV_PRECHANGEMTU ? current : NULL);
	} else if (dev->reg_state != NETREG_REGISTERED) {
		/* Otherwise it is moving to another namespace, and NETDEV_REGISTER follows. */
		port_remove(port);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = on_netdev_event,
};

int zeroflap_port_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err) {
		rtnl_lock();
		stopping = true;
		rtnl_unlock();
	}
	complete_all(&started);
	return err;
}

void zeroflap_port_exit(void)
{
	struct zeroflap_port *port;
	struct hlist_node *next;
	unsigned int bucket;

	/* Let go of the devices while the notifier still vouches for them. */
	rtnl_lock();
	stopping = true;
	hash_for_each_safe(ports_by_dev, bucket, next, port, by_dev)
		port_remove(port);
	rtnl_unlock();

	unregister_netdevice_notifier(&netdev_notifier);
	rcu_barrier();
	flush_workqueue(zeroflap_driver_wq);
	xa_destroy(&ports_by_id);
}
