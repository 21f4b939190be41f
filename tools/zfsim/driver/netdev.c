// SPDX-License-Identifier: GPL-2.0-only
/* The Ethernet ports. */
#include <linux/etherdevice.h>
#include <linux/platform_device.h>
#include <net/dcbnl.h>

#include "zfsim.h"

static int set_open(struct net_device *dev, bool open)
{
	struct zfsim_port *port = netdev_priv(dev);

	spin_lock_bh(&zfsim_state_lock);
	port->open = open;
	zfsim_cable_update(port->cage);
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
	zfsim_cable_update(port->cage);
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
	struct zfsim_port *peer;

	peer = rcu_dereference_bh(port->peer);
	if (!peer || !netif_carrier_ok(dev)) {
		dev_kfree_skb_any(skb);
		DEV_STATS_INC(dev, tx_dropped);
	} else if (dev_forward_skb(peer->dev, skb) == NET_RX_SUCCESS) {
		DEV_STATS_INC(dev, tx_packets);
		DEV_STATS_ADD(dev, tx_bytes, length);
		DEV_STATS_INC(peer->dev, rx_packets);
		DEV_STATS_ADD(peer->dev, rx_bytes, length);
	}
	return NETDEV_TX_OK;
}

#ifndef SET_NETDEV_DEVLINK_PORT
static struct devlink_port *zfsim_get_devlink_port(struct net_device *dev)
{
	struct zfsim_port *port = netdev_priv(dev);

	return &port->devlink_port;
}
#endif

static const struct net_device_ops zfsim_netdev_ops = {
#ifndef SET_NETDEV_DEVLINK_PORT
	.ndo_get_devlink_port = zfsim_get_devlink_port,
#endif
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
	bool mlx5 = port->cage->personality == ZFSIM_MLX5;

	/* The core does not check this, and mlx5 may have cleared its private data. */
	WARN_ON_ONCE(!netif_device_present(dev));
	atomic_inc(&port->cage->dcb_requests);
	if (zfsim_nic_ask(port, 28))
		return -EINVAL;

	/* RoCE usually runs on priority 3. mlx5 gives what "ethtool -S" last fetched. */
	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = BIT(3);
	pfc->indications[3] = mlx5 ? READ_ONCE(port->cache.counters.pfc_pauses) :
				     READ_ONCE(port->cage->counters.pfc_pauses);
	return 0;
}

static const struct dcbnl_rtnl_ops zfsim_dcbnl_ops = {
	.ieee_getpfc = zfsim_getpfc,
};
#endif

/* A virtual function or its representor. */
struct zfsim_port *zfsim_function_alloc(struct zfsim_cage *cage, const char *name)
{
	struct net_device *dev = alloc_etherdev(sizeof(struct zfsim_port));
	struct zfsim_port *port;

	if (!dev)
		return NULL;

	port = netdev_priv(dev);
	port->dev = dev;
	port->cage = cage;
	SET_NETDEV_DEV(dev, &cage->parent->dev);
	strscpy(dev->name, name, IFNAMSIZ);
	dev->netdev_ops = &zfsim_netdev_ops;
	dev->max_mtu = 9216;
	eth_hw_addr_random(dev);
	netif_carrier_off(dev);
	return port;
}

/* Port @number of the @count that share the cage's lanes. */
struct zfsim_port *zfsim_port_alloc(struct zfsim_cage *cage, unsigned int number,
				    unsigned int count)
{
	unsigned int width = ZFSIM_SLICES / count;
	struct zfsim_port *port;
	char name[IFNAMSIZ];

	if (count == 1)
		strscpy(name, cage->name, IFNAMSIZ);
	else
		snprintf(name, IFNAMSIZ, "%.13s%c%u", cage->name, cage->twin ? 'p' : 's',
			 number % ZFSIM_MAX_SPLIT);
	port = zfsim_function_alloc(cage, name);
	if (!port)
		return NULL;

	port->slices = GENMASK(width - 1, 0) << number * width;
	port->rx_ring = 1024;
	port->autoneg = cage->personality == ZFSIM_MLX5;
	port->advertised = 2 * ZFSIM_SLICES - 1;
	port->dev->dev_port = cage->twin ? number : 0;
#ifdef CONFIG_DCB
	port->dev->dcbnl_ops = &zfsim_dcbnl_ops;
#endif
	zfsim_ethtool_setup(port);
	return port;
}
