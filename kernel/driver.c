// SPDX-License-Identifier: GPL-2.0-only
/* Calls into a driver's ethtool_ops. The core's own wrappers are not exported, so their locking
 * and checks are repeated here. Every call takes and releases the locks by itself.
 */
#include <kunit/visibility.h>
#include <linux/phy.h>
#include <linux/pm_runtime.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "device.h"
#include "zeroflap.h"

struct driver_call {
	struct net_device *dev;
	u64 start_ns;
};

/* The device for which this module holds rtnl, if it does. */
static struct net_device *calling;

/* Whether somebody else holds a lock under which @dev is reconfigured. Safe in any context. */
bool zeroflap_driver_config_locked(struct net_device *dev)
{
	struct net_device *ours = READ_ONCE(calling);

	return (!ours && rtnl_is_locked()) || (ours != dev && zeroflap_dev_ops_locked(dev));
}

static void call_unlock(struct driver_call *call, u64 *held_ns)
{
	if (call->dev->dev.parent)
		pm_runtime_put(call->dev->dev.parent);
	WRITE_ONCE(calling, NULL);
	netdev_unlock_ops(call->dev);
	*held_ns += ktime_get_ns() - call->start_ns;
	rtnl_unlock();
}

/* Newer kernels call some drivers under the instance lock alone: both are right everywhere.
 * rtnl also keeps the device alive, since port->dev is cleared under it.
 */
static int call_begin(struct zeroflap_port *port, struct driver_call *call, u64 *held_ns)
{
	struct net_device *dev;
	int err = 0;

	rtnl_lock();
	dev = port->dev;
	if (!dev) {
		rtnl_unlock();
		return -ENODEV;
	}
	call->dev = dev;
	call->start_ns = ktime_get_ns();
	netdev_lock_ops(dev);
	WRITE_ONCE(calling, dev);

	if (dev->dev.parent)
		pm_runtime_get_sync(dev->dev.parent);
	if (!netif_device_present(dev) || dev->reg_state != NETREG_REGISTERED)
		err = -ENODEV;
	else if (dev->ethtool_ops->begin)
		err = dev->ethtool_ops->begin(dev);

	if (err)
		call_unlock(call, held_ns);
	return err;
}

static void call_end(struct driver_call *call, u64 *held_ns)
{
	if (call->dev->ethtool_ops->complete)
		call->dev->ethtool_ops->complete(call->dev);
	call_unlock(call, held_ns);
}

int zeroflap_driver_reason(struct zeroflap_port *port, struct zeroflap_capture *capture)
{
	struct ethtool_link_ext_state_info info = {};
	const struct ethtool_ops *ops;
	struct driver_call call;
	int err;

	err = call_begin(port, &call, &capture->held_ns);
	if (err)
		return err;

	ops = call.dev->ethtool_ops;
	if ((call.dev->flags & IFF_UP) && ops->get_link_ext_state &&
	    !ops->get_link_ext_state(call.dev, &info)) {
		capture->has_reason = true;
		capture->ext_state = info.link_ext_state;
		capture->ext_substate = info.__link_ext_substate;
	}
	capture->link_down_events = zeroflap_dev_link_down_events(call.dev);

	call_end(&call, &capture->held_ns);
	return 0;
}

/* Drivers trust their caller to have checked this. */
bool zeroflap_range_valid(const struct zeroflap_range *range)
{
	bool upper = range->offset >= ZEROFLAP_HALF_PAGE;

	return range->length && (upper || !range->page) &&
	       range->offset % ZEROFLAP_HALF_PAGE + range->length <= ZEROFLAP_HALF_PAGE;
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_range_valid);

/* @lower holds the first three bytes: an SFF-8024 identifier, a revision and the memory model. */
bool zeroflap_is_paged_cmis(const u8 *lower)
{
	u8 id = lower[0];

	return (id == 0x18 || id == 0x19 || id == 0x1b || (id >= 0x1e && id <= 0x25)) &&
	       !(lower[2] & BIT(7));
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_is_paged_cmis);

static struct ethtool_module_eeprom page_request(const struct zeroflap_range *range, u8 *data)
{
	return (struct ethtool_module_eeprom) {
		.i2c_address = range->i2c_address,
		.bank = range->bank,
		.page = range->page,
		.offset = range->offset,
		.length = range->length,
		.data = data,
	};
}

static int check_access(struct net_device *dev)
{
	if (zeroflap_dev_flashing(dev))
		return -EBUSY;
	/* These cages belong to phylib, on which this module does not want to depend. */
	if (dev->sfp_bus || (dev->phydev && dev->phydev->drv && dev->phydev->drv->module_eeprom))
		return -EOPNOTSUPP;
	return 0;
}

/* For drivers that only offer the first pages, as one flat array. */
static int read_flat(struct net_device *dev, const struct zeroflap_range *range, u8 *data)
{
	struct ethtool_modinfo info = { .cmd = ETHTOOL_GMODULEINFO };
	const struct ethtool_ops *ops = dev->ethtool_ops;
	struct ethtool_eeprom eeprom = {
		.cmd = ETHTOOL_GMODULEEEPROM,
		.offset = range->page * ZEROFLAP_HALF_PAGE + range->offset,
		.len = range->length,
	};
	int err;

	if (!ops->get_module_info || !ops->get_module_eeprom || range->bank)
		return -EOPNOTSUPP;
	err = ops->get_module_info(dev, &info);
	if (err)
		return err;

	if (range->i2c_address == ZEROFLAP_I2C_MONITORS) {
		if (info.type != ETH_MODULE_SFF_8472)
			return -EINVAL;
		eeprom.offset += 2 * ZEROFLAP_HALF_PAGE;
	}
	if (eeprom.offset + eeprom.len > info.eeprom_len)
		return -EINVAL;
	return ops->get_module_eeprom(dev, &eeprom, data);
}

static int read_range(struct net_device *dev, const struct zeroflap_range *range, u8 *data)
{
	struct ethtool_module_eeprom request = page_request(range, data);
	struct netlink_ext_ack ignored = {};
	int ret;

	ret = zeroflap_dev_read_page(dev, &request, &ignored);
	if (ret == -EOPNOTSUPP)
		return read_flat(dev, range, data);
	if (ret < 0)
		return ret;
	/* Some drivers report part of a range, or none of it, as success. */
	return ret == range->length ? 0 : -EIO;
}

static int write_range(struct net_device *dev, const struct zeroflap_range *range, u8 *data)
{
	struct ethtool_module_eeprom request = page_request(range, data);
	struct netlink_ext_ack ignored = {};
	int ret;

	ret = zeroflap_dev_write_page(dev, &request, &ignored);
	return min(ret, 0);
}

static int transfer(struct zeroflap_port *port, const struct zeroflap_range *range, u8 *data,
		    u64 *held_ns, bool write)
{
	struct driver_call call;
	u8 *buffer;
	int err;

	if (WARN_ON_ONCE(!zeroflap_range_valid(range)))
		return -EINVAL;

	/* A driver may use the buffer for DMA, so it must stand alone on the heap. */
	buffer = kzalloc(ZEROFLAP_HALF_PAGE, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	if (write)
		memcpy(buffer, data, range->length);

	err = call_begin(port, &call, held_ns);
	if (err)
		goto out;
	err = check_access(call.dev);
	if (!err)
		err = write ? write_range(call.dev, range, buffer) :
			      read_range(call.dev, range, buffer);
	call_end(&call, held_ns);

	if (!err && !write)
		memcpy(data, buffer, range->length);
out:
	kfree(buffer);
	return err > 0 ? -EIO : err;
}

int zeroflap_driver_read(struct zeroflap_port *port, const struct zeroflap_range *range, u8 *data,
			 u64 *held_ns)
{
	return transfer(port, range, data, held_ns, false);
}
EXPORT_SYMBOL_IF_KUNIT(zeroflap_driver_read);

int zeroflap_driver_write(struct zeroflap_port *port, const struct zeroflap_range *range, u8 *data,
			  u64 *held_ns)
{
	return transfer(port, range, data, held_ns, true);
}

struct zeroflap_capture *zeroflap_capture_alloc(unsigned int pages)
{
	struct zeroflap_capture *capture = kzalloc(struct_size(capture, pages, pages), GFP_KERNEL);

	if (capture)
		capture->link_down_events = ETHTOOL_STAT_NOT_SET;
	return capture;
}

/* Append @range, or the error of reading it, to @capture, which must have room. */
int zeroflap_driver_capture(struct zeroflap_port *port, const struct zeroflap_range *range,
			    struct zeroflap_capture *capture)
{
	struct zeroflap_page *page = &capture->pages[capture->count++];

	page->range = *range;
	page->err = zeroflap_driver_read(port, range, page->data, &capture->held_ns);
	return page->err;
}
