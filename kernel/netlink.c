// SPDX-License-Identifier: GPL-2.0-only
/* Handlers of the requests in Documentation/netlink/specs/zeroflap.yaml. */
#include <linux/slab.h>

#include "netlink_gen.h"
#include "zeroflap.h"

#define BATCH_NS	(100 * NSEC_PER_MSEC)

static void *dump_header(struct sk_buff *skb, struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
			   &zeroflap_nl_family, NLM_F_MULTI, command);
}

int zeroflap_nl_port_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	unsigned long id = cb->args[0];
	struct zeroflap_port *port;

	/* Ids only grow, so resuming by id neither skips nor repeats a port. */
	mutex_lock(&zeroflap_lock);
	for (; (port = zeroflap_port_next(&id)); cb->args[0] = ++id) {
		void *header = dump_header(skb, cb, ZEROFLAP_CMD_PORT_GET);

		if (!header || zeroflap_message_state(skb, port)) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
	}
	mutex_unlock(&zeroflap_lock);
	return skb->len;
}

int zeroflap_nl_port_watch_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *ifindex = info->attrs[ZEROFLAP_A_WATCH_IFINDEX];
	int err;

	if (GENL_REQ_ATTR_CHECK(info, ZEROFLAP_A_WATCH_IFINDEX))
		return -EINVAL;

	err = zeroflap_port_watch(nla_get_u32(ifindex));
	if (err == -ENODEV)
		NL_SET_ERR_MSG_ATTR(info->extack, ifindex, "no such device");
	return err;
}

static struct sk_buff *reply_new(struct genl_info *info, const struct zeroflap_capture *capture,
				 void **header)
{
	struct sk_buff *reply = genlmsg_new(zeroflap_message_size(capture), GFP_KERNEL);

	if (reply)
		*header = genlmsg_put_reply(reply, info, &zeroflap_nl_family, 0,
					    info->genlhdr->cmd);
	return reply;
}

static int reply_send(struct genl_info *info, struct sk_buff *reply, void *header, bool too_big)
{
	if (too_big) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

int zeroflap_nl_log_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply;
	void *header;
	bool too_big;
	u64 seq;

	mutex_lock(&zeroflap_lock);
	seq = zeroflap_event_latest();
	mutex_unlock(&zeroflap_lock);

	reply = reply_new(info, NULL, &header);
	if (!reply)
		return -ENOMEM;
	too_big = !header ||
		  nla_put_u64_64bit(reply, ZEROFLAP_A_EVENT_EPOCH, zeroflap_epoch,
				    ZEROFLAP_A_EVENT_PAD) ||
		  nla_put_u64_64bit(reply, ZEROFLAP_A_EVENT_SEQ, seq, ZEROFLAP_A_EVENT_PAD);
	return reply_send(info, reply, header, too_big);
}

struct replay {
	u64 next;
	u64 last;	/* fixed at the start, so that a storm cannot keep the dump going */
};

int zeroflap_nl_event_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct replay *replay = (struct replay *)cb->ctx;
	const struct zeroflap_event *event;

	BUILD_BUG_ON(sizeof(*replay) > sizeof(cb->ctx));

	mutex_lock(&zeroflap_lock);
	if (!replay->next) {
		struct nlattr *from = genl_info_dump(cb)->attrs[ZEROFLAP_A_EVENT_SEQ];

		replay->next = max_t(u64, from ? nla_get_u64(from) : 0, 1);
		replay->last = zeroflap_event_latest();
	}
	while (replay->next <= replay->last && (event = zeroflap_event_from(replay->next))) {
		void *header = dump_header(skb, cb, ZEROFLAP_CMD_EVENT_GET);
		u64 lost = event->seq - replay->next;

		if (!header || zeroflap_message_event(skb, event) ||
		    (lost && nla_put_u64_64bit(skb, ZEROFLAP_A_EVENT_LOST, lost,
					       ZEROFLAP_A_EVENT_PAD))) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
		replay->next = event->seq + 1;
	}
	mutex_unlock(&zeroflap_lock);
	return skb->len;
}

static int parse_range(const struct nlattr *nest, struct zeroflap_range *range,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *tb[ARRAY_SIZE(zeroflap_range_nl_policy)];
	int err;

	err = nla_parse_nested(tb, ARRAY_SIZE(tb) - 1, nest, zeroflap_range_nl_policy, extack);
	if (err)
		return err;
	if (NL_REQ_ATTR_CHECK(extack, nest, tb, ZEROFLAP_A_PAGE_NUMBER) ||
	    NL_REQ_ATTR_CHECK(extack, nest, tb, ZEROFLAP_A_PAGE_OFFSET) ||
	    NL_REQ_ATTR_CHECK(extack, nest, tb, ZEROFLAP_A_PAGE_LENGTH))
		return -EINVAL;

	*range = (struct zeroflap_range) {
		.i2c_address = ZEROFLAP_I2C_MAIN,
		.page = nla_get_u8(tb[ZEROFLAP_A_PAGE_NUMBER]),
		.offset = nla_get_u8(tb[ZEROFLAP_A_PAGE_OFFSET]),
		.length = nla_get_u8(tb[ZEROFLAP_A_PAGE_LENGTH]),
	};
	if (tb[ZEROFLAP_A_PAGE_I2C_ADDRESS])
		range->i2c_address = nla_get_u8(tb[ZEROFLAP_A_PAGE_I2C_ADDRESS]);
	if (tb[ZEROFLAP_A_PAGE_BANK])
		range->bank = nla_get_u8(tb[ZEROFLAP_A_PAGE_BANK]);

	if (!zeroflap_range_valid(range)) {
		NL_SET_ERR_MSG_ATTR(extack, nest,
				    "range must lie in one half page, and only page 0 has a lower half");
		return -EINVAL;
	}
	return 0;
}

static int parse_plan(struct genl_info *info, struct zeroflap_plan *plan)
{
	const struct nlattr *attr;
	int remaining, err;

	plan->count = 0;
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining) {
		if (nla_type(attr) != ZEROFLAP_A_MODULE_RANGE)
			continue;
		if (plan->count == ZEROFLAP_MAX_PAGES) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr, "too many ranges");
			return -E2BIG;
		}
		err = parse_range(attr, &plan->ranges[plan->count++], info->extack);
		if (err)
			return err;
	}
	return 0;
}

static struct zeroflap_port *requested_port(struct genl_info *info, int type)
{
	struct nlattr *id = info->attrs[type];
	struct zeroflap_port *port;

	if (GENL_REQ_ATTR_CHECK(info, type))
		return ERR_PTR(-EINVAL);

	port = zeroflap_port_get(nla_get_u32(id));
	if (!port) {
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no such port");
		return ERR_PTR(-ENODEV);
	}
	return port;
}

typedef int (*capture_fn)(struct zeroflap_port *port, struct genl_info *info,
			  struct zeroflap_capture *capture);

static int capture_and_reply(struct genl_info *info, capture_fn fill)
{
	struct zeroflap_capture *capture;
	struct zeroflap_port *port;
	struct sk_buff *reply;
	void *header;
	bool too_big;
	int err;

	port = requested_port(info, ZEROFLAP_A_MODULE_PORT_ID);
	if (IS_ERR(port))
		return PTR_ERR(port);

	capture = zeroflap_capture_alloc(ZEROFLAP_MAX_PAGES);
	err = capture ? fill(port, info, capture) : -ENOMEM;
	if (err)
		goto out;

	reply = reply_new(info, capture, &header);
	if (!reply) {
		err = -ENOMEM;
		goto out;
	}
	too_big = !header ||
		  zeroflap_message_pages(reply, ZEROFLAP_A_MODULE_PAGE, capture) ||
		  nla_put_u64_64bit(reply, ZEROFLAP_A_MODULE_HELD_NS, capture->held_ns,
				    ZEROFLAP_A_MODULE_PAD);
	err = reply_send(info, reply, header, too_big);
out:
	kfree(capture);
	zeroflap_port_put(port);
	return err;
}

static int read_ranges(struct zeroflap_port *port, struct genl_info *info,
		       struct zeroflap_capture *capture)
{
	u64 deadline = ktime_get_ns() + BATCH_NS;
	struct zeroflap_plan plan;
	unsigned int i;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, ZEROFLAP_A_MODULE_RANGE))
		return -EINVAL;
	err = parse_plan(info, &plan);
	if (err)
		return err;

	for (i = 0; i < plan.count; i++)
		if (zeroflap_driver_capture(port, &plan.ranges[i], capture) ||
		    ktime_get_ns() > deadline)
			break;
	return 0;
}

int zeroflap_nl_page_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return capture_and_reply(info, read_ranges);
}

static int run_operation(struct zeroflap_port *port, struct genl_info *info,
			 struct zeroflap_capture *capture)
{
	struct zeroflap_order order = { .data_path = 1, .lane = 1 };
	struct nlattr **attrs = info->attrs;

	if (GENL_REQ_ATTR_CHECK(info, ZEROFLAP_A_MODULE_OPERATION))
		return -EINVAL;
	order.operation = nla_get_u32(attrs[ZEROFLAP_A_MODULE_OPERATION]);
	order.remote = nla_get_flag(attrs[ZEROFLAP_A_MODULE_REMOTE]);
	if (attrs[ZEROFLAP_A_MODULE_DATA_PATH])
		order.data_path = nla_get_u8(attrs[ZEROFLAP_A_MODULE_DATA_PATH]);
	if (attrs[ZEROFLAP_A_MODULE_LANE])
		order.lane = nla_get_u8(attrs[ZEROFLAP_A_MODULE_LANE]);

	return zeroflap_operation_run(port, &order, capture);
}

int zeroflap_nl_module_act_doit(struct sk_buff *skb, struct genl_info *info)
{
	return capture_and_reply(info, run_operation);
}

int zeroflap_nl_snapshot_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	bool custom = info->attrs[ZEROFLAP_A_MODULE_CUSTOM];
	struct zeroflap_plan plan = {};
	struct zeroflap_port *port;
	int err;

	err = parse_plan(info, &plan);
	if (err)
		return err;
	if (plan.count && GENL_REQ_ATTR_CHECK(info, ZEROFLAP_A_MODULE_CUSTOM))
		return -EINVAL;

	port = requested_port(info, ZEROFLAP_A_MODULE_PORT_ID);
	if (IS_ERR(port))
		return PTR_ERR(port);

	mutex_lock(&zeroflap_lock);
	port->plan = plan;
	port->custom_plan = custom;
	mutex_unlock(&zeroflap_lock);
	zeroflap_port_put(port);
	return 0;
}

int zeroflap_nl_health_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct zeroflap_health health;
	struct zeroflap_port *port;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, ZEROFLAP_A_PUBLISH_HEALTH))
		return -EINVAL;
	err = zeroflap_health_parse(info->attrs[ZEROFLAP_A_PUBLISH_HEALTH], &health, info->extack);
	if (err)
		return err;

	port = requested_port(info, ZEROFLAP_A_PUBLISH_PORT_ID);
	if (IS_ERR(port))
		return PTR_ERR(port);

	err = zeroflap_health_set(port, &health, info->snd_portid);
	if (err == -EBUSY)
		NL_SET_ERR_MSG(info->extack, "another socket publishes this port's health");
	zeroflap_port_put(port);
	return err;
}
