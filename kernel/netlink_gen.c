// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/zeroflap.yaml */
/* YNL-GEN kernel source */
/* To regenerate run: tools/net/ynl/ynl-regen.sh */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "netlink_gen.h"

#include <uapi/linux/zeroflap.h>

/* Common nested types */
const struct nla_policy zeroflap_health_nl_policy[ZEROFLAP_A_HEALTH_OUTAGE_TIMEOUT_MS + 1] = {
	[ZEROFLAP_A_HEALTH_STATE] = NLA_POLICY_MAX(NLA_U32, 3),
	[ZEROFLAP_A_HEALTH_REASON] = { .type = NLA_NUL_STRING, .len = ZEROFLAP_MAX_REASON_LEN, },
	[ZEROFLAP_A_HEALTH_CAPACITY_MBPS] = { .type = NLA_U32, },
	[ZEROFLAP_A_HEALTH_FULL_MBPS] = { .type = NLA_U32, },
	[ZEROFLAP_A_HEALTH_UNUSED] = { .type = NLA_FLAG, },
	[ZEROFLAP_A_HEALTH_MAINTENANCE] = { .type = NLA_FLAG, },
	[ZEROFLAP_A_HEALTH_OUTAGE_CAUSE] = { .type = NLA_NUL_STRING, .len = 31, },
	[ZEROFLAP_A_HEALTH_OUTAGE_MEDIAN_MS] = { .type = NLA_U32, },
	[ZEROFLAP_A_HEALTH_OUTAGE_P95_MS] = { .type = NLA_U32, },
	[ZEROFLAP_A_HEALTH_OUTAGE_CHANCE_PERMILLE] = NLA_POLICY_MAX(NLA_U32, 1000),
	[ZEROFLAP_A_HEALTH_OUTAGE_TIMEOUT_MS] = { .type = NLA_U32, },
};

const struct nla_policy zeroflap_range_nl_policy[ZEROFLAP_A_PAGE_LENGTH + 1] = {
	[ZEROFLAP_A_PAGE_I2C_ADDRESS] = NLA_POLICY_RANGE(NLA_U8, 80, 81),
	[ZEROFLAP_A_PAGE_BANK] = NLA_POLICY_MAX(NLA_U8, 31),
	[ZEROFLAP_A_PAGE_NUMBER] = { .type = NLA_U8, },
	[ZEROFLAP_A_PAGE_OFFSET] = { .type = NLA_U8, },
	[ZEROFLAP_A_PAGE_LENGTH] = NLA_POLICY_RANGE(NLA_U8, 1, 128),
};

/* ZEROFLAP_CMD_PORT_WATCH - do */
static const struct nla_policy zeroflap_port_watch_nl_policy[ZEROFLAP_A_WATCH_IFINDEX + 1] = {
	[ZEROFLAP_A_WATCH_IFINDEX] = NLA_POLICY_MIN(NLA_U32, 1),
};

/* ZEROFLAP_CMD_EVENT_GET - dump */
static const struct nla_policy zeroflap_event_get_nl_policy[ZEROFLAP_A_EVENT_SEQ + 1] = {
	[ZEROFLAP_A_EVENT_SEQ] = { .type = NLA_U64, },
};

/* ZEROFLAP_CMD_PAGE_GET - do */
static const struct nla_policy zeroflap_page_get_nl_policy[ZEROFLAP_A_MODULE_RANGE + 1] = {
	[ZEROFLAP_A_MODULE_PORT_ID] = { .type = NLA_U32, },
	[ZEROFLAP_A_MODULE_RANGE] = NLA_POLICY_NESTED(zeroflap_range_nl_policy),
};

/* ZEROFLAP_CMD_SNAPSHOT_SET - do */
static const struct nla_policy zeroflap_snapshot_set_nl_policy[ZEROFLAP_A_MODULE_CUSTOM + 1] = {
	[ZEROFLAP_A_MODULE_PORT_ID] = { .type = NLA_U32, },
	[ZEROFLAP_A_MODULE_CUSTOM] = { .type = NLA_FLAG, },
	[ZEROFLAP_A_MODULE_RANGE] = NLA_POLICY_NESTED(zeroflap_range_nl_policy),
};

/* ZEROFLAP_CMD_MODULE_ACT - do */
static const struct nla_policy zeroflap_module_act_nl_policy[ZEROFLAP_A_MODULE_REMOTE + 1] = {
	[ZEROFLAP_A_MODULE_PORT_ID] = { .type = NLA_U32, },
	[ZEROFLAP_A_MODULE_OPERATION] = NLA_POLICY_RANGE(NLA_U32, 1, 7),
	[ZEROFLAP_A_MODULE_DATA_PATH] = NLA_POLICY_RANGE(NLA_U8, 1, 8),
	[ZEROFLAP_A_MODULE_LANE] = NLA_POLICY_RANGE(NLA_U8, 1, 16),
	[ZEROFLAP_A_MODULE_REMOTE] = { .type = NLA_FLAG, },
};

/* ZEROFLAP_CMD_HEALTH_SET - do */
static const struct nla_policy zeroflap_health_set_nl_policy[ZEROFLAP_A_PUBLISH_HEALTH + 1] = {
	[ZEROFLAP_A_PUBLISH_PORT_ID] = { .type = NLA_U32, },
	[ZEROFLAP_A_PUBLISH_HEALTH] = NLA_POLICY_NESTED(zeroflap_health_nl_policy),
};

/* Ops table for zeroflap */
static const struct genl_split_ops zeroflap_nl_ops[] = {
	{
		.cmd	= ZEROFLAP_CMD_PORT_GET,
		.dumpit	= zeroflap_nl_port_get_dumpit,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= ZEROFLAP_CMD_PORT_WATCH,
		.doit		= zeroflap_nl_port_watch_doit,
		.policy		= zeroflap_port_watch_nl_policy,
		.maxattr	= ZEROFLAP_A_WATCH_IFINDEX,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= ZEROFLAP_CMD_LOG_GET,
		.doit	= zeroflap_nl_log_get_doit,
		.flags	= GENL_CMD_CAP_DO,
	},
	{
		.cmd		= ZEROFLAP_CMD_EVENT_GET,
		.dumpit		= zeroflap_nl_event_get_dumpit,
		.policy		= zeroflap_event_get_nl_policy,
		.maxattr	= ZEROFLAP_A_EVENT_SEQ,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= ZEROFLAP_CMD_PAGE_GET,
		.doit		= zeroflap_nl_page_get_doit,
		.policy		= zeroflap_page_get_nl_policy,
		.maxattr	= ZEROFLAP_A_MODULE_RANGE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= ZEROFLAP_CMD_SNAPSHOT_SET,
		.doit		= zeroflap_nl_snapshot_set_doit,
		.policy		= zeroflap_snapshot_set_nl_policy,
		.maxattr	= ZEROFLAP_A_MODULE_CUSTOM,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= ZEROFLAP_CMD_MODULE_ACT,
		.doit		= zeroflap_nl_module_act_doit,
		.policy		= zeroflap_module_act_nl_policy,
		.maxattr	= ZEROFLAP_A_MODULE_REMOTE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= ZEROFLAP_CMD_HEALTH_SET,
		.doit		= zeroflap_nl_health_set_doit,
		.policy		= zeroflap_health_set_nl_policy,
		.maxattr	= ZEROFLAP_A_PUBLISH_HEALTH,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
};

static const struct genl_multicast_group zeroflap_nl_mcgrps[] = {
	[ZEROFLAP_NLGRP_LINK] = { "link", GENL_MCAST_CAP_NET_ADMIN },
	[ZEROFLAP_NLGRP_HEALTH] = { "health", GENL_MCAST_CAP_NET_ADMIN },
};

struct genl_family zeroflap_nl_family __ro_after_init = {
	.name		= ZEROFLAP_FAMILY_NAME,
	.version	= ZEROFLAP_FAMILY_VERSION,
	.netnsok	= true,
	.parallel_ops	= true,
	.module		= THIS_MODULE,
	.split_ops	= zeroflap_nl_ops,
	.n_split_ops	= ARRAY_SIZE(zeroflap_nl_ops),
	.mcgrps		= zeroflap_nl_mcgrps,
	.n_mcgrps	= ARRAY_SIZE(zeroflap_nl_mcgrps),
};
