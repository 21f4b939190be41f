// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/kernel.h"

#include <linux/devlink.h>
#include <linux/ethtool_netlink.h>
#include <linux/zeroflap.h>
#include <netlink/netlink.h>

#include "base/text.h"

DEFINE_CLEANUP(struct kernel *, kernel_free)

int kernel_open(struct kernel **ret)
{
	CLEANUP(kernel_free) struct kernel *kernel = must_calloc(1, sizeof(*kernel));
	int r = netlink_open(NETLINK_GENERIC, false, &kernel->generic)
			?: netlink_open(NETLINK_ROUTE, false, &kernel->route);

	if (r < 0)
		return r;
	kernel->libnl = must(nl_socket_alloc());
	if (nl_connect(kernel->libnl, NETLINK_ROUTE) < 0)
		return negative_errno();
	*ret = TAKE(kernel);
	return 0;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	netlink_free(kernel->generic);
	netlink_free(kernel->route);
	nl_socket_free(kernel->libnl);
	free(kernel);
}

struct families {
	struct family zeroflap, ethtool, devlink;
};

static void on_family(const struct nlmsghdr *message, void *context)
{
	struct attributes family = attributes_of_generic(message);
	struct attributes first_group =
		attributes_of_nest(attributes_of_nest(family.of[CTRL_ATTR_MCAST_GROUPS]).of[1]);
	struct family found = { attribute_number(family.of[CTRL_ATTR_FAMILY_ID], 0),
				attribute_number(first_group.of[CTRL_ATTR_MCAST_GRP_ID], 0) };
	struct families *families = context;
	char name[GENL_NAMSIZ];

	ATTRIBUTE_STRING(name, family.of[CTRL_ATTR_FAMILY_NAME]);
	if (text_equal(name, ZEROFLAP_FAMILY_NAME))
		families->zeroflap = found;
	else if (text_equal(name, ETHTOOL_GENL_NAME))
		families->ethtool = found;
	else if (text_equal(name, DEVLINK_GENL_NAME))
		families->devlink = found;
}

int kernel_find_families(struct kernel *kernel, struct family *ret_zeroflap)
{
	struct families families = {};

	netlink_begin_generic(kernel->generic, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_DUMP);

	int r = netlink_talk(kernel->generic, on_family, &families);

	if (r < 0)
		return r;
	kernel->ethtool = families.ethtool;
	kernel->devlink = families.devlink;
	*ret_zeroflap = families.zeroflap;
	return 0;
}
