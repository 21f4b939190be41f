// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/rtnl.h"

#include <linux/dcbnl.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <netlink/route/link.h>

#include "base/text.h"
#include "kernel/device.h"
#include "kernel/sysfs.h"
#include "kernel/uapi.h"

DEFINE_CLEANUP(struct rtnl_link *, rtnl_link_put)
DEFINE_CLEANUP(struct nl_addr *, nl_addr_put)

/* libnl 3.7 keeps neither the carrier counters nor the parent device, so these are read here. */
bool rtnl_parse_link(const struct nlmsghdr *message, struct link_info *link)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);

	if ((message->nlmsg_type != RTM_NEWLINK && message->nlmsg_type != RTM_DELLINK) ||
	    mnl_nlmsg_get_payload_len(message) < sizeof(*header) || header->ifi_family != AF_UNSPEC)
		return false;

	struct attributes attributes = attributes_of_message(message, sizeof(*header));

	*link = (struct link_info){
		.ifindex = header->ifi_index,
		.mtu = attribute_number(attributes.of[IFLA_MTU], 0),
		.downs = attribute_number(attributes.of[IFLA_CARRIER_DOWN_COUNT], 0),
		.admin_up = header->ifi_flags & IFF_UP,
		.up = header->ifi_flags & IFF_UP && header->ifi_flags & IFF_LOWER_UP,
	};
	ATTRIBUTE_STRING(link->name, attributes.of[IFLA_IFNAME]);
	ATTRIBUTE_STRING(link->bus, attributes.of[IFLA_PARENT_DEV_BUS_NAME]);
	ATTRIBUTE_STRING(link->device, attributes.of[IFLA_PARENT_DEV_NAME]);
	ATTRIBUTE_STRING(link->phys_name, attributes.of[IFLA_PHYS_PORT_NAME]);
	/* Linux names the parent only from 5.14 on. A link that has a kind is virtual. */
	if (!link->bus[0] && header->ifi_type == ARPHRD_ETHER &&
	    !attributes_of_nest(attributes.of[IFLA_LINKINFO]).of[IFLA_INFO_KIND])
		device_find_parent(link);
	link->physical = link->bus[0] && header->ifi_type == ARPHRD_ETHER;
	if (link->bus[0])
		link->number = MAX(sysfs_number("/sys/class/net/%s/dev_port", link->name), 0);
	/* Wireless events come as links without counters. */
	return attributes.of[IFLA_CARRIER_DOWN_COUNT];
}

static void on_link(const struct nlmsghdr *message, void *context)
{
	struct link_info link;

	if (rtnl_parse_link(message, &link))
		ARRAY_ADD(*(struct link_list *)context, link);
}

int rtnl_visit_links(struct kernel *kernel, netlink_handler handler, void *context)
{
	struct nlmsghdr *message = netlink_begin(kernel->route, RTM_GETLINK, NLM_F_DUMP);

	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	mnl_attr_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return netlink_talk(kernel->route, handler, context);
}

int rtnl_dump_links(struct kernel *kernel, struct link_list *list)
{
	return rtnl_visit_links(kernel, on_link, list);
}

static void on_one_link(const struct nlmsghdr *message, void *context)
{
	(void)rtnl_parse_link(message, context);
}

int rtnl_read_link(struct kernel *kernel, uint32_t ifindex, struct link_info *ret)
{
	struct nlmsghdr *message = netlink_begin(kernel->route, RTM_GETLINK, 0);
	struct ifinfomsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->ifi_index = (int)ifindex;
	mnl_attr_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return netlink_talk(kernel->route, on_one_link, ret);
}

static int errno_of(int libnl_error)
{
	switch (-libnl_error) {
	case 0:
		return 0;
	case NLE_PERM:
	case NLE_NOACCESS:
		return -EPERM;
	case NLE_NODEV:
	case NLE_OBJ_NOTFOUND:
		return -ENODEV;
	case NLE_BUSY:
		return -EBUSY;
	case NLE_INVAL:
		return -EINVAL;
	default:
		return -EIO;
	}
}

const char *rtnl_explain(int result)
{
	if (result == -EPERM)
		return "zeroflapd lacks CAP_NET_ADMIN";
	return result == -EAGAIN ? "it had no effect" : strerror(-result);
}

static int apply(struct kernel *kernel, const struct link_info *link, struct rtnl_link *change)
{
	CLEANUP(rtnl_link_put) struct rtnl_link *before = NULL;
	int r = rtnl_link_get_kernel(kernel->libnl, (int)link->ifindex, NULL, &before);

	if (r < 0)
		return errno_of(r);
	/* The index may have passed to another device since the request was made. */
	if (!text_equal(rtnl_link_get_name(before), link->name))
		return -ENODEV;
	return errno_of(rtnl_link_change(kernel->libnl, before, change, 0));
}

int rtnl_set_admin(struct kernel *kernel, const struct link_info *link, bool up)
{
	CLEANUP(rtnl_link_put) struct rtnl_link *change = must(rtnl_link_alloc());
	CLEANUP(rtnl_link_put) struct rtnl_link *after = NULL;

	(up ? rtnl_link_set_flags : rtnl_link_unset_flags)(change, IFF_UP);

	int r = apply(kernel, link, change)
			?: errno_of(rtnl_link_get_kernel(kernel->libnl, (int)link->ifindex, NULL,
							 &after));

	if (r < 0)
		return r;
	return !!(rtnl_link_get_flags(after) & IFF_UP) == up ? 0 : -EAGAIN;
}

int rtnl_change(struct kernel *kernel, const struct link_info *link,
		const struct link_change *change)
{
	CLEANUP(rtnl_link_put) struct rtnl_link *request = must(rtnl_link_alloc());
	CLEANUP(nl_addr_put) struct nl_addr *mac = NULL;

	if (change->mtu)
		rtnl_link_set_mtu(request, change->mtu);
	if (change->master)
		rtnl_link_set_master(request, (int)change->master);
	if (change->mac && change->mac[0] && nl_addr_parse(change->mac, AF_LLC, &mac) == 0)
		rtnl_link_set_addr(request, mac);
	return apply(kernel, link, request);
}

int rtnl_read_crc_errors(struct kernel *kernel, uint32_t ifindex, struct reading *reading)
{
	CLEANUP(rtnl_link_put) struct rtnl_link *link = NULL;
	int r = rtnl_link_get_kernel(kernel->libnl, (int)ifindex, NULL, &link);

	if (r < 0)
		return errno_of(r);
	reading_set(reading, METRIC_CRC_ERRORS, 0,
		    (double)rtnl_link_get_stat(link, RTNL_LINK_RX_CRC_ERR));
	return 0;
}

static void on_dcb(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *attribute =
		attributes_of_nest(
			attributes_of_message(message, sizeof(struct dcbmsg)).of[DCB_ATTR_IEEE])
			.of[DCB_ATTR_IEEE_PFC];
	double received = 0, sent = 0;
	struct ieee_pfc pfc;

	if (!attribute || mnl_attr_get_payload_len(attribute) < sizeof(pfc))
		return;
	memcpy(&pfc, mnl_attr_get_payload(attribute), sizeof(pfc));
	for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; priority++) {
		received += (double)pfc.indications[priority];
		sent += (double)pfc.requests[priority];
	}
	reading_set(context, METRIC_PFC_RX, 0, received);
	reading_set(context, METRIC_PFC_TX, 0, sent);
}

int rtnl_read_pfc(struct kernel *kernel, const char *name, struct reading *reading)
{
	struct nlmsghdr *message = netlink_begin(kernel->route, RTM_GETDCB, 0);
	struct dcbmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, name);
	return netlink_talk(kernel->route, on_dcb, reading);
}
