/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/zeroflap.yaml */
/* YNL-GEN kernel header */
/* To regenerate run: tools/net/ynl/ynl-regen.sh */

#ifndef _LINUX_ZEROFLAP_GEN_H
#define _LINUX_ZEROFLAP_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/linux/zeroflap.h>

/* Common nested types */
extern const struct nla_policy zeroflap_health_nl_policy[ZEROFLAP_A_HEALTH_OUTAGE_TIMEOUT_MS + 1];
extern const struct nla_policy zeroflap_range_nl_policy[ZEROFLAP_A_PAGE_LENGTH + 1];

int zeroflap_nl_port_get_dumpit(struct sk_buff *skb,
				struct netlink_callback *cb);
int zeroflap_nl_port_watch_doit(struct sk_buff *skb, struct genl_info *info);
int zeroflap_nl_log_get_doit(struct sk_buff *skb, struct genl_info *info);
int zeroflap_nl_event_get_dumpit(struct sk_buff *skb,
				 struct netlink_callback *cb);
int zeroflap_nl_page_get_doit(struct sk_buff *skb, struct genl_info *info);
int zeroflap_nl_snapshot_set_doit(struct sk_buff *skb, struct genl_info *info);
int zeroflap_nl_module_act_doit(struct sk_buff *skb, struct genl_info *info);
int zeroflap_nl_health_set_doit(struct sk_buff *skb, struct genl_info *info);

enum {
	ZEROFLAP_NLGRP_LINK,
	ZEROFLAP_NLGRP_HEALTH,
};

extern struct genl_family zeroflap_nl_family;

#endif /* _LINUX_ZEROFLAP_GEN_H */
