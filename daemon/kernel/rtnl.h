/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Links through rtnetlink. */
#pragma once

#include "kernel/kernel.h"
#include "model/reading.h"

#define MAC_TEXT_SIZE 18

/* False if the message is not about a link itself. */
bool rtnl_parse_link(const struct nlmsghdr *message, struct link_info *link);
int rtnl_visit_links(struct kernel *kernel, netlink_handler handler, void *context);
int rtnl_dump_links(struct kernel *kernel, struct link_list *list);
int rtnl_read_link(struct kernel *kernel, uint32_t ifindex, struct link_info *ret);

/* Open or close the port, and check that this had its effect. */
int rtnl_set_admin(struct kernel *kernel, const struct link_info *link, bool up);

/* Zero and NULL leave a setting as it is. */
struct link_change {
	uint32_t mtu, master;
	const char *mac;
};

int rtnl_change(struct kernel *kernel, const struct link_info *link,
		const struct link_change *change);
/* Why a change failed, in words. */
const char *rtnl_explain(int result);

int rtnl_read_crc_errors(struct kernel *kernel, uint32_t ifindex, struct reading *reading);
int rtnl_read_pfc(struct kernel *kernel, const char *name, struct reading *reading);
