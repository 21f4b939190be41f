// SPDX-License-Identifier: GPL-2.0-only
/* Pairs of Ethernet ports, joined by a cable whose light the firmware decides. */
#include <linux/etherdevice.h>
#include <linux/platform_device.h>
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>

#include "zfsim.h"

DEFINE_SPINLOCK(zfsim_state_lock);

/* Set once, under rtnl and zfsim_state_lock, and kept until the module is unloaded. */
static struct zfsim_port *ports[ZFSIM_MAX_PORTS];

static void set_carrier(struct zfsim_port *port, bool up)
{
	if (up) {
		netif_carrier_on(port->dev);
	} else if (netif_carrier_ok(port->dev)) {
		port->link_down_events++;
		netif_carrier_off(port->dev);
	}
}

static void update_carriers(struct zfsim_port *port)
{
	bool up = port->wire_up && port->open && port->peer && port->peer->open;

	lockdep_assert_held(&zfsim_state_lock);
	set_carrier(port, up);
	if (port->peer)
		set_carrier(port->peer, up);
}

static int set_open(struct net_device *dev, bool open)
{
	struct zfsim_port *port = netdev_priv(dev);

	spin_lock_bh(&zfsim_state_lock);
	port->open = open;
	update_carriers(port);
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

static int zfsim_open(struct net_device *dev)
{
	return set_open(dev, true);
}

static int zfsim_stop(struct net_device *dev)
{
	return set_open(dev, false);
}

/* Like mlx5 when it rebuilds its queues: the carrier drops, and the wire stays up. */
void zfsim_port_bounce(struct zfsim_port *port)
{
	spin_lock_bh(&zfsim_state_lock);
	netif_carrier_off(port->dev);
	update_carriers(port);
	spin_unlock_bh(&zfsim_state_lock);
}

static int zfsim_change_mtu(struct net_device *dev, int mtu)
{
	WRITE_ONCE(dev->mtu, mtu);
	zfsim_port_bounce(netdev_priv(dev));
	return 0;
}

static netdev_tx_t zfsim_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct zfsim_port *port = netdev_priv(dev);
	unsigned int length = skb->len;

	if (!netif_carrier_ok(dev)) {
		dev_kfree_skb_any(skb);
		DEV_STATS_INC(dev, tx_dropped);
	} else if (dev_forward_skb(port->peer->dev, skb) == NET_RX_SUCCESS) {
		DEV_STATS_INC(dev, tx_packets);
		DEV_STATS_ADD(dev, tx_bytes, length);
		DEV_STATS_INC(port->peer->dev, rx_packets);
		DEV_STATS_ADD(port->peer->dev, rx_bytes, length);
	}
	return NETDEV_TX_OK;
}

static const struct net_device_ops zfsim_netdev_ops = {
	.ndo_open = zfsim_open,
	.ndo_stop = zfsim_stop,
	.ndo_start_xmit = zfsim_xmit,
	.ndo_change_mtu = zfsim_change_mtu,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

#ifdef CONFIG_DCB
static int zfsim_getpfc(struct net_device *dev, struct ieee_pfc *pfc)
{
	struct zfsim_port *port = netdev_priv(dev);

	/* RoCE usually runs on priority 3. */
	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = BIT(3);
	pfc->indications[3] = READ_ONCE(port->counters.pfc_pauses);
	return 0;
}

static const struct dcbnl_rtnl_ops zfsim_dcbnl_ops = {
	.ieee_getpfc = zfsim_getpfc,
};
#endif

static struct zfsim_port *port_create(const struct zfsim_cable *cable, unsigned int end)
{
	struct net_device *dev = alloc_etherdev(sizeof(struct zfsim_port));
	struct zfsim_port *port;
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);

	port = netdev_priv(dev);
	port->dev = dev;
	port->index = 2 * cable->cable + end;
	port->lanes = cable->lanes;
	port->personality = cable->personality;
	port->rx_ring = 1024;
	port->parent = platform_device_register_simple("zfsim", port->index, NULL, 0);
	if (IS_ERR(port->parent)) {
		err = PTR_ERR(port->parent);
		goto err_free;
	}

	SET_NETDEV_DEV(dev, &port->parent->dev);
	memcpy(dev->name, cable->names[end], IFNAMSIZ - 1);
	dev->name[IFNAMSIZ - 1] = '\0';
	dev->netdev_ops = &zfsim_netdev_ops;
#ifdef CONFIG_DCB
	dev->dcbnl_ops = &zfsim_dcbnl_ops;
#endif
	dev->max_mtu = 9216;
	eth_hw_addr_random(dev);
	zfsim_ethtool_setup(port);
	netif_carrier_off(dev);

	err = register_netdev(dev);
	if (err)
		goto err_parent;
	return port;

err_parent:
	platform_device_unregister(port->parent);
err_free:
	free_netdev(dev);
	return ERR_PTR(err);
}

static void port_free(struct zfsim_port *port)
{
	struct platform_device *parent = port->parent;

	free_netdev(port->dev);
	platform_device_unregister(parent);
}

/* Only the one firmware process creates cables, and it does so before it serves. */
int zfsim_cable_create(const struct zfsim_cable *cable)
{
	struct zfsim_port *near, *far;

	if (cable->cable >= ZFSIM_MAX_PORTS / 2 || cable->personality >= ZFSIM_PERSONALITIES ||
	    !cable->lanes || cable->lanes > 8)
		return -EINVAL;
	if (ports[2 * cable->cable])
		return 0;

	near = port_create(cable, 0);
	if (IS_ERR(near))
		return PTR_ERR(near);
	far = port_create(cable, 1);
	if (IS_ERR(far)) {
		unregister_netdev(near->dev);
		port_free(near);
		return PTR_ERR(far);
	}

	spin_lock_bh(&zfsim_state_lock);
	near->peer = far;
	far->peer = near;
	ports[near->index] = near;
	ports[far->index] = far;
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

int zfsim_cable_set_wire(struct zfsim_wire *wire)
{
	struct zfsim_port *port = wire->cable < ZFSIM_MAX_PORTS / 2 ? ports[2 * wire->cable] : NULL;

	if (!port)
		return -ENODEV;

	spin_lock_bh(&zfsim_state_lock);
	port->wire_up = wire->up;
	port->peer->wire_up = wire->up;
	wire->boot_ns = ktime_get_boottime_ns();
	update_carriers(port);
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

int zfsim_port_set_counters(struct zfsim_counters *counters)
{
	struct zfsim_port *port = counters->port < ZFSIM_MAX_PORTS ? ports[counters->port] : NULL;

	if (!port)
		return -ENODEV;

	spin_lock_bh(&zfsim_state_lock);
	counters->closed = !port->open;
	port->counters = *counters;
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

void zfsim_cables_destroy(void)
{
	LIST_HEAD(devices);
	unsigned int i;

	/* All at once: each end uses the other until both are closed. */
	rtnl_lock();
	for (i = 0; i < ZFSIM_MAX_PORTS; i++)
		if (ports[i])
			unregister_netdevice_queue(ports[i]->dev, &devices);
	unregister_netdevice_many(&devices);
	rtnl_unlock();

	for (i = 0; i < ZFSIM_MAX_PORTS; i++)
		if (ports[i])
			port_free(ports[i]);
}
