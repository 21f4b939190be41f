// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/link_notice.h"

#include "kernel/uapi.h"

#define LINKSTATE_NTF 55
#define LOOPBACK_IFINDEX 1

enum {
	CARRIER_UP_COUNT = ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT + 1,
	CARRIER_DOWN_COUNT,
	CARRIER_UP_TIME,
	CARRIER_DOWN_TIME,
	LAST_DOWN_STATE,
	LAST_DOWN_SUBSTATE,
};

static size_t size_of(const struct nlattr *attribute)
{
	return attribute ? mnl_attr_get_payload_len(attribute) : 0;
}

/* A count has its time as soon as it has moved, and that is in the past. */
static bool read_time(const struct nlattr *count, const struct nlattr *time, int64_t now_us,
		      int64_t *ret_us)
{
	*ret_us = (int64_t)(attribute_number(time, 0) / 1000);
	return size_of(count) == 4 && *ret_us <= now_us &&
	       (time ? *ret_us > 0 : !attribute_number(count, 0));
}

static bool parse(const struct nlmsghdr *message, int64_t now_us, struct link_notice *ret)
{
	struct attributes attributes = attributes_of_generic(message);
	const struct nlattr *const *of = attributes.of;

	for (int type = LAST_DOWN_STATE; type <= MAX_ATTRIBUTE; type++)
		if (of[type] && (type > LAST_DOWN_SUBSTATE || size_of(of[type]) != 1))
			return false;
	*ret = (struct link_notice){
		attribute_number(attributes_of_nest(of[ETHTOOL_A_LINKSTATE_HEADER])
					 .of[ETHTOOL_A_HEADER_DEV_INDEX],
				 0),
		attribute_number(of[CARRIER_DOWN_COUNT], 0),
		.state = (int)attribute_number(of[LAST_DOWN_STATE], -1),
		.substate = (int)attribute_number(of[LAST_DOWN_SUBSTATE], -1),
	};
	return ret->ifindex && size_of(of[ETHTOOL_A_LINKSTATE_LINK]) == 1 &&
	       read_time(of[CARRIER_UP_COUNT], of[CARRIER_UP_TIME], now_us, &ret->up_us) &&
	       read_time(of[CARRIER_DOWN_COUNT], of[CARRIER_DOWN_TIME], now_us, &ret->down_us);
}

bool link_notice_parse(const struct nlmsghdr *message, int64_t now_us, struct link_notice *ret)
{
	return generic_command(message) == LINKSTATE_NTF && parse(message, now_us, ret);
}

struct probe {
	int64_t now_us;
	bool is_offered;
};

static void on_state(const struct nlmsghdr *message, void *context)
{
	struct probe *probe = context;
	struct link_notice ignored;

	probe->is_offered = parse(message, probe->now_us, &ignored);
}

bool link_notice_is_offered(struct kernel *kernel, int64_t now_us)
{
	struct nlmsghdr *message = netlink_begin_generic(kernel->generic, kernel->ethtool.id,
							 ETHTOOL_MSG_LINKSTATE_GET, 0);
	struct nlattr *header = mnl_attr_nest_start(message, ETHTOOL_A_LINKSTATE_HEADER);
	struct probe probe = { now_us, false };

	mnl_attr_put_u32(message, ETHTOOL_A_HEADER_DEV_INDEX, LOOPBACK_IFINDEX);
	mnl_attr_nest_end(message, header);
	return kernel->ethtool.id && netlink_talk(kernel->generic, on_state, &probe) == 0 &&
	       probe.is_offered;
}
