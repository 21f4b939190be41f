// SPDX-License-Identifier: GPL-2.0-only
/* The ethtool operations, and the gaps that each personality leaves in them. */
#include <linux/rtnetlink.h>

#include "zfsim.h"

struct named_counter {
	char name[ETH_GSTRING_LEN];
	size_t offset;
};

#define COUNTER(name, member) { name, offsetof(struct zfsim_tally, member) }

/* The firmware commands that each request takes mlx5. */
#define STATE_COMMANDS	1
#define MODE_COMMANDS	3
#define FEC_COMMANDS	2	/* for the mode, and as many for the counters and the histogram */
#define NAMED_COMMANDS	30
#define READ_COMMANDS	2	/* for 128 bytes, as from ConnectX-7 on */
#ifdef HAVE_FEC_HIST
#define PAUSE_COMMANDS	9
#else
#define PAUSE_COMMANDS	1
#endif

struct personality {
	const char *driver;
	bool flat_only;		/* no reads by page */
	bool banks;
	bool writes;
	bool reason;
	bool down_events;
	bool corrected_bits;
	bool per_lane;
	bool histogram;
	bool phy_stats;
	struct named_counter names[9];
};

/* mlx5 is as in Linux 6.18; bnxt and ice are as in 6.12. */
static const struct personality personalities[] = {
	[ZFSIM_FULL] = {
		.driver = "zfsim", .banks = true, .writes = true, .reason = true,
		.down_events = true, .corrected_bits = true, .per_lane = true, .histogram = true,
		.phy_stats = true,
	},
	[ZFSIM_MLX5] = {
		.driver = "zfsim-mlx5", .reason = true, .down_events = true,
		.corrected_bits = true, .histogram = true, .phy_stats = true,
		.names = {
			COUNTER("rx_corrected_bits_phy", counters.corrected_bits),
			COUNTER("link_down_events_phy", link_down_events),
			COUNTER("rx_pcs_symbol_err_phy", counters.uncorrectable_blocks),
			COUNTER("rx_crc_errors_phy", counters.crc_errors),
			COUNTER("rx_symbol_err_phy", counters.symbol_errors),
			COUNTER("rx_pause_ctrl_phy", counters.pauses),
			COUNTER("tx_pause_ctrl_phy", zero),
			COUNTER("rx_prio3_pause", counters.pfc_pauses),
			COUNTER("tx_prio3_pause", zero),
		},
	},
	[ZFSIM_BNXT] = {
		.driver = "zfsim-bnxt", .down_events = true, .corrected_bits = true,
		.phy_stats = true,
		.names = {
			COUNTER("rx_corrected_bits", counters.corrected_bits),
			COUNTER("rx_fec_uncorrectable_blocks", counters.uncorrectable_blocks),
			COUNTER("link_down_events", link_down_events),
		},
	},
	[ZFSIM_ICE] = { .driver = "zfsim-ice", .flat_only = true },
};

static const struct personality *personality_of(const struct zfsim_port *port)
{
	enum zfsim_personality personality = port->cage->personality;

	return &personalities[personality == ZFSIM_LOCKED ? ZFSIM_FULL : personality];
}

/* Stock kernels have no lockdep, so check here that a caller took the lock it must take. */
static int zfsim_begin(struct net_device *dev)
{
#ifdef HAVE_OPS_LOCK
	if (dev->request_ops_lock) {
		WARN_ON_ONCE(!mutex_is_locked(&dev->lock));
		return 0;
	}
#endif
	ASSERT_RTNL();
	return 0;
}

static void zfsim_get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, personality_of(netdev_priv(dev))->driver, sizeof(info->driver));
	strscpy(info->fw_version, "1.0.0", sizeof(info->fw_version));
}

/* The link mode of 1, 2, 4 and 8 slices. Before 6.2 the kernel has none of 800G. */
static const unsigned int link_modes[] = {
	ETHTOOL_LINK_MODE_100000baseDR_Full_BIT,
	ETHTOOL_LINK_MODE_200000baseDR2_Full_BIT,
	ETHTOOL_LINK_MODE_400000baseDR4_Full_BIT,
#ifdef SPEED_800000
	ETHTOOL_LINK_MODE_800000baseDR8_Full_BIT,
#else
	ETHTOOL_LINK_MODE_400000baseDR8_Full_BIT,
#endif
};

static int zfsim_get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	struct zfsim_port *port = netdev_priv(dev);
	bool up = netif_carrier_ok(dev);
	unsigned int i;

	if (zfsim_nic_ask(port, MODE_COMMANDS))
		return -EINVAL;
	for (i = 0; port->cage->personality == ZFSIM_MLX5 && i < ARRAY_SIZE(link_modes); i++) {
		__set_bit(link_modes[i], settings->link_modes.supported);
		__assign_bit(link_modes[i], settings->link_modes.advertising,
			     port->advertised & BIT(i));
	}
	settings->base.autoneg = port->autoneg;
	settings->base.speed = up ? ZFSIM_SPEED / ZFSIM_SLICES * hweight8(port->slices) :
				    SPEED_UNKNOWN;
	settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.port = PORT_FIBRE;
#ifndef ZFSIM_LINUX_5_10
	settings->lanes = up && !port->cage->wide ? zfsim_port_lanes(port) : 0;
#endif
	return 0;
}

/* The interface says how many lanes and never which, so they are the leading ones. */
static int set_mode(struct zfsim_port *port, bool autoneg, u8 advertised)
{
	if (!advertised)
		return -EINVAL;

	spin_lock_bh(&zfsim_state_lock);
	port->autoneg = autoneg;
	port->advertised = advertised;
	port->slices = GENMASK(rounddown_pow_of_two(advertised) - 1, 0);
	zfsim_cable_update(port->cage);
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

/* mlx5 has one mask of modes. A forced speed narrows it, and it is what the port advertises. */
static int zfsim_set_link_ksettings(struct net_device *dev,
				    const struct ethtool_link_ksettings *settings)
{
	bool autoneg = settings->base.autoneg == AUTONEG_ENABLE;
	struct zfsim_port *port = netdev_priv(dev);
	u32 lane_speed, lanes, i;
	u8 advertised = 0;

	if (port->devlink_port.attrs.split || port->cage->twin ||
	    (autoneg && port->cage->personality != ZFSIM_MLX5))
		return -EOPNOTSUPP;
	for (i = 0; i < ARRAY_SIZE(link_modes); i++)
		advertised |= test_bit(link_modes[i], settings->link_modes.advertising) << i;
	if (autoneg)
		return set_mode(port, true, advertised);

	lane_speed = ZFSIM_SPEED / port->cage->lanes;
	lanes = settings->base.speed / lane_speed;
#ifndef ZFSIM_LINUX_5_10
	lanes = settings->lanes ?: lanes;
#endif
	if (!is_power_of_2(lanes) || lanes > port->cage->lanes ||
	    settings->base.speed != lanes * lane_speed)
		return -EINVAL;
	return set_mode(port, false, lanes * ZFSIM_SLICES / port->cage->lanes);
}

static int zfsim_set_phys_id(struct net_device *dev, enum ethtool_phys_id_state state)
{
	netdev_info(dev, "identify: %s\n", state == ETHTOOL_ID_ACTIVE ? "on" : "off");
	return 0;
}

/* Named as in ice, where it is off unless somebody turns it on. */
static const char priv_flag_name[ETH_GSTRING_LEN] = "link-down-on-close";

static u32 zfsim_get_priv_flags(struct net_device *dev)
{
	struct zfsim_port *port = netdev_priv(dev);

	return !port->stays_lit;
}

static int zfsim_set_priv_flags(struct net_device *dev, u32 flags)
{
	struct zfsim_port *port = netdev_priv(dev);

	spin_lock_bh(&zfsim_state_lock);
	port->stays_lit = !(flags & BIT(0));
	zfsim_cable_update(port->cage);
	spin_unlock_bh(&zfsim_state_lock);
	return 0;
}

#ifdef ZFSIM_LINUX_5_10
#define zfsim_get_ringparam(dev, ring, ...) zfsim_get_ringparam(dev, ring)
#define zfsim_set_ringparam(dev, ring, ...) zfsim_set_ringparam(dev, ring)
#endif

static void zfsim_get_ringparam(struct net_device *dev, struct ethtool_ringparam *ring,
				struct kernel_ethtool_ringparam *kernel,
				struct netlink_ext_ack *extack)
{
	struct zfsim_port *port = netdev_priv(dev);

	ring->rx_max_pending = 8192;
	ring->rx_pending = port->rx_ring;
}

static int zfsim_set_ringparam(struct net_device *dev, struct ethtool_ringparam *ring,
			       struct kernel_ethtool_ringparam *kernel,
			       struct netlink_ext_ack *extack)
{
	struct zfsim_port *port = netdev_priv(dev);

	port->rx_ring = ring->rx_pending;
	zfsim_port_bounce(port);
	return 0;
}

/* Like real drivers, it has no reason to give once the link is back. */
static int zfsim_get_link_ext_state(struct net_device *dev,
				    struct ethtool_link_ext_state_info *info)
{
	if (netif_carrier_ok(dev) || zfsim_nic_ask(netdev_priv(dev), STATE_COMMANDS))
		return -ENODATA;
	info->link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH;
	info->link_logical_mismatch = ETHTOOL_LINK_EXT_SUBSTATE_LLM_RS_FEC_IS_NOT_LOCKED;
	return 0;
}

/* The firmware counts errors only for a link over all lanes. */
static bool has_counters(const struct zfsim_port *port)
{
	return hweight8(port->slices) == ZFSIM_SLICES;
}

static struct zfsim_tally tally_of(struct zfsim_port *port)
{
	struct zfsim_tally tally = {};

	spin_lock_bh(&zfsim_state_lock);
	tally.link_down_events = port->link_down_events;
	if (port->cage->personality == ZFSIM_BNXT)
		tally = port->cache;
	else
		tally.counters = port->cage->counters;
	if (!has_counters(port))
		memset(&tally.counters, 0, sizeof(tally.counters));
	spin_unlock_bh(&zfsim_state_lock);
	return tally;
}

static struct zfsim_counters counters_of(struct net_device *dev)
{
	return tally_of(netdev_priv(dev)).counters;
}

#ifdef HAVE_LINK_EXT_STATS
/* mlx5 gives 0 when its command fails. */
static void zfsim_get_link_ext_stats(struct net_device *dev, struct ethtool_link_ext_stats *stats)
{
	struct zfsim_port *port = netdev_priv(dev);

	if (personality_of(port)->down_events)
		stats->link_down_events =
			zfsim_nic_ask(port, STATE_COMMANDS) ? 0 : tally_of(port).link_down_events;
}
#endif

static int zfsim_get_fecparam(struct net_device *dev, struct ethtool_fecparam *fec)
{
	struct zfsim_port *port = netdev_priv(dev);

	if (zfsim_nic_ask(port, FEC_COMMANDS))
		return -EINVAL;
	if (READ_ONCE(port->cage->unknown_fec))
		return -EOPNOTSUPP;
	fec->fec = ETHTOOL_FEC_RS;
	fec->active_fec = ETHTOOL_FEC_RS;
	return 0;
}

#ifndef ZFSIM_LINUX_5_10
static void fill_fec_stats(struct net_device *dev, struct ethtool_fec_stats *stats)
{
	struct zfsim_counters counters = counters_of(dev);
	struct zfsim_port *port = netdev_priv(dev);
	unsigned int lane;

	if (zfsim_nic_ask(port, FEC_COMMANDS) || !has_counters(port))
		return;
	stats->corrected_blocks.total = counters.corrected_blocks;
	stats->uncorrectable_blocks.total = counters.uncorrectable_blocks;
	if (personality_of(port)->per_lane)
		for (lane = 0; lane < port->cage->lanes; lane++)
			stats->corrected_bits.lanes[lane] =
				div_u64(counters.corrected_bits + lane, port->cage->lanes);
	else if (personality_of(port)->corrected_bits)
		stats->corrected_bits.total = counters.corrected_bits;
}

#ifdef HAVE_FEC_HIST
static void zfsim_get_fec_stats(struct net_device *dev, struct ethtool_fec_stats *stats,
				struct ethtool_fec_hist *hist)
{
	static const struct ethtool_fec_hist_range ranges[] = {
		{ 0, 0 }, { 1, 1 }, { 2, 2 }, { 3, 3 }, { 4, 4 }, { 5, 5 }, { 6, 6 }, { 7, 7 },
		{ 8, 8 }, { 9, 9 }, { 10, 10 }, { 11, 11 }, { 12, 12 }, { 13, 13 }, { 14, 14 },
		{ 15, 15 }, { 0, 0 },
	};
	struct zfsim_counters counters = counters_of(dev);
	unsigned int bin;

	fill_fec_stats(dev, stats);
	if (!personality_of(netdev_priv(dev))->histogram || !has_counters(netdev_priv(dev)) ||
	    zfsim_nic_ask(netdev_priv(dev), FEC_COMMANDS))
		return;
	hist->ranges = ranges;
	for (bin = 0; bin < ZFSIM_FEC_BINS; bin++)
		hist->values[bin].sum = counters.bins[bin];
}
#else
#define zfsim_get_fec_stats fill_fec_stats
#endif
#endif

static void zfsim_get_pauseparam(struct net_device *dev, struct ethtool_pauseparam *pause)
{
	pause->rx_pause = !zfsim_nic_ask(netdev_priv(dev), 1);
}

static void zfsim_get_pause_stats(struct net_device *dev, struct ethtool_pause_stats *stats)
{
	if (!zfsim_nic_ask(netdev_priv(dev), PAUSE_COMMANDS))
		stats->rx_pause_frames = counters_of(dev).pauses;
}

#ifndef ZFSIM_LINUX_5_10
static void zfsim_get_eth_phy_stats(struct net_device *dev, struct ethtool_eth_phy_stats *stats)
{
	if (!zfsim_nic_ask(netdev_priv(dev), 1))
		stats->SymbolErrorDuringCarrier = counters_of(dev).symbol_errors;
}

static void zfsim_get_eth_mac_stats(struct net_device *dev, struct ethtool_eth_mac_stats *stats)
{
	if (!zfsim_nic_ask(netdev_priv(dev), 1))
		stats->FrameCheckSequenceErrors = counters_of(dev).crc_errors;
}
#endif

static int zfsim_get_sset_count(struct net_device *dev, int set)
{
	const struct personality *personality = personality_of(netdev_priv(dev));
	int count = 0;

	if (set == ETH_SS_PRIV_FLAGS)
		return 1;
	while (count < ARRAY_SIZE(personality->names) && personality->names[count].name[0])
		count++;
	return set == ETH_SS_STATS && count ? count : -EOPNOTSUPP;
}

static void zfsim_get_strings(struct net_device *dev, u32 set, u8 *data)
{
	const struct personality *personality = personality_of(netdev_priv(dev));
	int i;

	if (set == ETH_SS_PRIV_FLAGS) {
		memcpy(data, priv_flag_name, ETH_GSTRING_LEN);
		return;
	}
	for (i = 0; i < zfsim_get_sset_count(dev, set); i++)
		memcpy(data + i * ETH_GSTRING_LEN, personality->names[i].name, ETH_GSTRING_LEN);
}

static void zfsim_get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *data)
{
	struct zfsim_port *port = netdev_priv(dev);
	struct zfsim_tally all = tally_of(port);
	int i;

	if (zfsim_nic_ask(port, NAMED_COMMANDS))
		all = port->cache;
	else if (port->cage->personality == ZFSIM_MLX5)
		port->cache = all;
	for (i = 0; i < zfsim_get_sset_count(dev, ETH_SS_STATS); i++)
		data[i] = *(u64 *)((u8 *)&all + personality_of(port)->names[i].offset);
}

static int transfer_page(struct net_device *dev, const struct ethtool_module_eeprom *page,
			 bool write)
{
	struct zfsim_port *port = netdev_priv(dev);
	struct zfsim_transfer transfer = {
		.port = port->cage->index,
		.write = write,
		.i2c_address = page->i2c_address,
		.bank = personality_of(port)->banks ? page->bank : 0,
		.page = page->page,
		.offset = page->offset,
		.length = page->length,
	};
	int ret;

	/* A real driver would overrun its buffers here. */
	if (WARN_ON_ONCE(page->offset > 255 || page->offset % 128 + page->length > 128))
		return -EINVAL;

	if (zfsim_nic_ask(port, READ_COMMANDS))
		return -EIO;
	if (write)
		memcpy(transfer.data, page->data, page->length);
	ret = zfsim_firmware_transfer(&transfer);
	if (!write && ret > 0)
		memcpy(page->data, transfer.data, ret);
	return ret;
}

#ifndef ZFSIM_LINUX_5_10
static int zfsim_read_page(struct net_device *dev, const struct ethtool_module_eeprom *page,
			   struct netlink_ext_ack *extack)
{
	return transfer_page(dev, page, false);
}
#endif

#ifdef HAVE_PAGE_WRITE
static int zfsim_write_page(struct net_device *dev, const struct ethtool_module_eeprom *page,
			    struct netlink_ext_ack *extack)
{
	return transfer_page(dev, page, true);
}
#endif

/* Like ice, the flat interface knows only SFP, QSFP+ and QSFP28. */
static int zfsim_get_module_info(struct net_device *dev, struct ethtool_modinfo *info)
{
	u8 identifier = 0;
	struct ethtool_module_eeprom page = {
		.i2c_address = 0x50, .length = 1, .data = &identifier,
	};
	int ret = transfer_page(dev, &page, false);

	if (ret < 0)
		return ret;
	if (identifier == 0x03) {
		info->type = ETH_MODULE_SFF_8472;
		info->eeprom_len = ETH_MODULE_SFF_8472_LEN;
	} else if (identifier == 0x0d || identifier == 0x11) {
		info->type = ETH_MODULE_SFF_8636;
		info->eeprom_len = ETH_MODULE_SFF_8636_MAX_LEN;
	} else {
		return -EINVAL;
	}
	return 0;
}

static int zfsim_get_module_eeprom(struct net_device *dev, struct ethtool_eeprom *eeprom, u8 *data)
{
	u32 at = eeprom->offset, end = at + eeprom->len;
	struct ethtool_modinfo info;
	int ret;

	ret = zfsim_get_module_info(dev, &info);
	while (ret >= 0 && at < end) {
		struct ethtool_module_eeprom page = {
			.i2c_address = 0x50,
			.offset = at,
			.length = min(end - at, 128 - at % 128),
			.data = data + at - eeprom->offset,
		};

		if (at >= 256 && info.type == ETH_MODULE_SFF_8472) {
			page.i2c_address = 0x51;
			page.offset = at - 256;
		} else if (at >= 256) {
			page.page = at / 128 - 1;
			page.offset = 128 + at % 128;
		}
		ret = transfer_page(dev, &page, false);
		at += page.length;
	}
	return min(ret, 0);
}

static const struct ethtool_ops common_ops = {
	.begin = zfsim_begin,
	.get_drvinfo = zfsim_get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = zfsim_get_link_ksettings,
	.set_link_ksettings = zfsim_set_link_ksettings,
	.set_phys_id = zfsim_set_phys_id,
	.get_priv_flags = zfsim_get_priv_flags,
	.set_priv_flags = zfsim_set_priv_flags,
	.get_ringparam = zfsim_get_ringparam,
	.set_ringparam = zfsim_set_ringparam,
#ifdef HAVE_LINK_EXT_STATS
	.get_link_ext_stats = zfsim_get_link_ext_stats,
#endif
	.get_fecparam = zfsim_get_fecparam,
	.get_pauseparam = zfsim_get_pauseparam,
	.get_sset_count = zfsim_get_sset_count,
	.get_strings = zfsim_get_strings,
	.get_ethtool_stats = zfsim_get_ethtool_stats,
};

void zfsim_ethtool_setup(struct zfsim_port *port)
{
	const struct personality *personality = personality_of(port);
	struct ethtool_ops *ops = &port->ethtool_ops;

	*ops = common_ops;
	ops->get_module_info = zfsim_get_module_info;
	ops->get_module_eeprom = zfsim_get_module_eeprom;
	if (personality->reason)
		ops->get_link_ext_state = zfsim_get_link_ext_state;
	if (personality->phy_stats)
		ops->get_pause_stats = zfsim_get_pause_stats;
#ifndef ZFSIM_LINUX_5_10
	ops->cap_link_lanes_supported = true;
	ops->get_fec_stats = zfsim_get_fec_stats;
	if (!personality->flat_only) {
		ops->get_module_info = NULL;
		ops->get_module_eeprom = NULL;
		ops->get_module_eeprom_by_page = zfsim_read_page;
	}
	if (personality->phy_stats) {
		ops->get_eth_phy_stats = zfsim_get_eth_phy_stats;
		ops->get_eth_mac_stats = zfsim_get_eth_mac_stats;
	}
#endif
#ifdef HAVE_PAGE_WRITE
	if (personality->writes)
		ops->set_module_eeprom_by_page = zfsim_write_page;
#endif
#ifdef HAVE_OPS_LOCK
	if (port->cage->personality == ZFSIM_LOCKED) {
		port->dev->request_ops_lock = true;
		/* ethtool_op_get_link() needs rtnl, which such a driver is called without. */
		ops->get_link = NULL;
	}
#endif
	port->dev->ethtool_ops = ops;
}
