// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/kmod.h"

#include <linux/devlink.h>
#include <math.h>
#include <string.h>

#include "core/clock.h"

static bool parse_port(const struct nlattr *nest, struct link_info *link)
{
	struct attributes port = attributes_of_nest(nest);
	uint64_t flavour =
		attribute_number(port.of[ZEROFLAP_A_PORT_FLAVOUR], DEVLINK_PORT_FLAVOUR_PHYSICAL);

	*link = (struct link_info){
		.kmod_id = attribute_number(port.of[ZEROFLAP_A_PORT_ID], 0),
		.ifindex = attribute_number(port.of[ZEROFLAP_A_PORT_IFINDEX], 0),
		.netns = attribute_number(port.of[ZEROFLAP_A_PORT_NETNS], 0),
		.number = attribute_number(port.of[ZEROFLAP_A_PORT_NUMBER], 0),
		.downs = attribute_number(port.of[ZEROFLAP_A_PORT_CARRIER_DOWNS], 0),
		.admin_up = port.of[ZEROFLAP_A_PORT_ADMIN_UP],
		.up = port.of[ZEROFLAP_A_PORT_LINK],
		.physical = port.of[ZEROFLAP_A_PORT_BUS_NAME],
		.role = flavour == DEVLINK_PORT_FLAVOUR_PHYSICAL  ? ROLE_PORT
			: flavour == DEVLINK_PORT_FLAVOUR_VIRTUAL ? ROLE_FUNCTION
								  : ROLE_REPRESENTOR,
	};
	ATTRIBUTE_STRING(link->name, port.of[ZEROFLAP_A_PORT_IFNAME]);
	ATTRIBUTE_STRING(link->bus, port.of[ZEROFLAP_A_PORT_BUS_NAME]);
	ATTRIBUTE_STRING(link->device, port.of[ZEROFLAP_A_PORT_DEV_NAME]);
	ATTRIBUTE_STRING(link->phys_name, port.of[ZEROFLAP_A_PORT_PHYS_NAME]);
	return link->kmod_id && link->name[0];
}

static struct transfer parse_page(const struct nlattr *nest)
{
	struct attributes page = attributes_of_nest(nest);
	const struct nlattr *data = page.of[ZEROFLAP_A_PAGE_DATA];
	struct transfer transfer = {
		.range = {
			.address = attribute_number(page.of[ZEROFLAP_A_PAGE_I2C_ADDRESS], I2C_MAIN),
			.bank = attribute_number(page.of[ZEROFLAP_A_PAGE_BANK], 0),
			.page = attribute_number(page.of[ZEROFLAP_A_PAGE_NUMBER], 0),
			.offset = attribute_number(page.of[ZEROFLAP_A_PAGE_OFFSET], 0),
			.length = attribute_number(page.of[ZEROFLAP_A_PAGE_LENGTH], 0),
		},
	};

	if (data && range_is_valid(transfer.range) &&
	    mnl_attr_get_payload_len(data) == transfer.range.length)
		memcpy(transfer.data, mnl_attr_get_payload(data), transfer.range.length);
	else
		transfer.error =
			-(int)(attribute_number(page.of[ZEROFLAP_A_PAGE_ERROR], 0) % 4096 ?: EIO);
	return transfer;
}

static void add_to_evidence(const struct nlattr *nest, void *context)
{
	struct transfer transfer = parse_page(nest);
	struct down_evidence *evidence = context;

	if (!transfer.error)
		image_put(&evidence->image, transfer.range, transfer.data);
	evidence->error = evidence->error ?: transfer.error;
}

static int64_t microseconds(const struct nlattr *attribute, int64_t fallback)
{
	return attribute ? (int64_t)(attribute_number(attribute, 0) / 1000) : fallback;
}

bool kmod_parse_event(const struct nlmsghdr *message, struct kmod_event *event)
{
	struct attributes attributes = attributes_of_generic(message);
	const struct nlattr *const *of = attributes.of;
	const struct nlattr *downs = of[ZEROFLAP_A_EVENT_LINK_DOWN_EVENTS];

	*event = (struct kmod_event){
		.type = attribute_number(of[ZEROFLAP_A_EVENT_TYPE], 0),
		.epoch = attribute_number(of[ZEROFLAP_A_EVENT_EPOCH], 0),
		.seq = attribute_number(of[ZEROFLAP_A_EVENT_SEQ], 0),
		.lost = attribute_number(of[ZEROFLAP_A_EVENT_LOST], 0),
		.boot_us = microseconds(of[ZEROFLAP_A_EVENT_BOOT_NS], 0),
		.timing = attribute_number(of[ZEROFLAP_A_EVENT_TIMING], 0),
		.count = attribute_number(of[ZEROFLAP_A_EVENT_COUNT], 1),
		.since_us = microseconds(of[ZEROFLAP_A_EVENT_SINCE_NS], 0),
		.down_us = microseconds(of[ZEROFLAP_A_EVENT_DOWN_NS], -1),
		.planned = of[ZEROFLAP_A_EVENT_PLANNED],
		.provisional = of[ZEROFLAP_A_EVENT_PROVISIONAL],
		.held_us = microseconds(of[ZEROFLAP_A_EVENT_HELD_NS], 0),
		.down_seq = attribute_number(of[ZEROFLAP_A_EVENT_DOWN_SEQ], 0),
		.evidence = {
			.detached = of[ZEROFLAP_A_EVENT_DETACHED],
			.state = (int)attribute_number(of[ZEROFLAP_A_EVENT_EXT_STATE], -1),
			.substate = (int)attribute_number(of[ZEROFLAP_A_EVENT_EXT_SUBSTATE], -1),
			.link_down_events = downs ? (double)attribute_number(downs, 0) : NAN,
		},
	};
	if (!event->seq || !parse_port(of[ZEROFLAP_A_EVENT_PORT], &event->link))
		return false;
	attributes_visit(PAYLOAD_OF_GENERIC(message), ZEROFLAP_A_EVENT_PAGE, add_to_evidence,
			 &event->evidence);
	return true;
}

static void on_log(const struct nlmsghdr *message, void *context)
{
	(void)kmod_parse_event(message, context);
}

int kmod_get_log(struct kernel *kernel, uint16_t family, uint64_t *ret_epoch, uint64_t *ret_seq)
{
	struct kmod_event log = {};

	netlink_begin_generic(kernel->generic, family, ZEROFLAP_CMD_LOG_GET, 0);

	int r = netlink_talk(kernel->generic, on_log, &log);

	*ret_epoch = log.epoch;
	*ret_seq = log.seq;
	return r;
}

static void on_port(const struct nlmsghdr *message, void *context)
{
	struct link_info link;

	if (parse_port(attributes_of_generic(message).of[ZEROFLAP_A_EVENT_PORT], &link))
		ARRAY_ADD(*(struct link_list *)context, link);
}

int kmod_dump_ports(struct kernel *kernel, uint16_t family, struct link_list *list)
{
	netlink_begin_generic(kernel->generic, family, ZEROFLAP_CMD_PORT_GET, NLM_F_DUMP);
	return netlink_talk(kernel->generic, on_port, list);
}

static void on_event(const struct nlmsghdr *message, void *context)
{
	struct kmod_event event;

	if (kmod_parse_event(message, &event))
		ARRAY_ADD(*(struct kmod_events *)context, event);
}

int kmod_replay(struct kernel *kernel, uint16_t family, uint64_t from_seq, struct kmod_events *list)
{
	mnl_attr_put_u64(
		netlink_begin_generic(kernel->generic, family, ZEROFLAP_CMD_EVENT_GET, NLM_F_DUMP),
		ZEROFLAP_A_EVENT_SEQ, from_seq);
	return netlink_talk(kernel->generic, on_event, list);
}

int kmod_watch(struct kernel *kernel, uint16_t family, uint32_t ifindex)
{
	mnl_attr_put_u32(netlink_begin_generic(kernel->generic, family, ZEROFLAP_CMD_PORT_WATCH, 0),
			 ZEROFLAP_A_WATCH_IFINDEX, ifindex);
	return netlink_talk(kernel->generic, NULL, NULL);
}

static struct nlmsghdr *begin(struct kernel *kernel, struct kmod_port port, uint8_t command)
{
	struct nlmsghdr *message = netlink_begin_generic(kernel->generic, port.family, command, 0);

	mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_PORT_ID, port.id);
	return message;
}

static void put_range(struct nlmsghdr *message, struct range range)
{
	struct nlattr *nest = mnl_attr_nest_start(message, ZEROFLAP_A_MODULE_RANGE);

	mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_I2C_ADDRESS, range.address);
	mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_BANK, range.bank);
	mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_NUMBER, range.page);
	mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_OFFSET, range.offset);
	mnl_attr_put_u8(message, ZEROFLAP_A_PAGE_LENGTH, range.length);
	mnl_attr_nest_end(message, nest);
}

struct page_reply {
	struct transfer pages[ZEROFLAP_MAX_PAGES];
	size_t count;
	int64_t held_us;
};

static void add_to_reply(const struct nlattr *nest, void *context)
{
	struct page_reply *reply = context;

	if (reply->count < ZEROFLAP_MAX_PAGES)
		reply->pages[reply->count++] = parse_page(nest);
}

static void on_pages(const struct nlmsghdr *message, void *context)
{
	struct page_reply *reply = context;

	reply->held_us =
		microseconds(attributes_of_generic(message).of[ZEROFLAP_A_MODULE_HELD_NS], 0);
	attributes_visit(PAYLOAD_OF_GENERIC(message), ZEROFLAP_A_MODULE_PAGE, add_to_reply, reply);
}

static int talk(struct kernel *kernel, struct page_reply *reply, int64_t *held_us)
{
	int64_t start = clock_boot();
	int r = netlink_talk(kernel->generic, on_pages, reply);

	/* A failure does not say how much of its time it held the lock, so assume all. */
	*held_us += r < 0 ? clock_boot() - start : reply->held_us;
	return r;
}

size_t kmod_read(struct kernel *kernel, struct kmod_port port, struct transfer *transfers,
		 size_t count, int64_t *held_us)
{
	struct nlmsghdr *message = begin(kernel, port, ZEROFLAP_CMD_PAGE_GET);
	struct page_reply reply = {};
	size_t done = 0;

	for (size_t i = 0; i < count && i < ZEROFLAP_MAX_PAGES; i++)
		put_range(message, transfers[i].range);

	int r = talk(kernel, &reply, held_us);

	for (; done < MIN(reply.count, count) &&
	       !memcmp(&reply.pages[done].range, &transfers[done].range, sizeof(struct range));
	     done++)
		transfers[done] = reply.pages[done];
	if (!done)
		transfers[done++].error = r ?: -EPROTO;
	return done;
}

static int talk_for_pages(struct kernel *kernel, struct image *image, int64_t *held_us)
{
	struct page_reply reply = {};
	int r = talk(kernel, &reply, held_us);

	for (size_t i = 0; i < reply.count; i++)
		if (!reply.pages[i].error)
			image_put(image, reply.pages[i].range, reply.pages[i].data);
	return r;
}

int kmod_operate(struct kernel *kernel, struct kmod_port port, enum operation operation,
		 struct image *image, int64_t *held_us)
{
	static const enum zeroflap_operation codes[OPERATION_COUNT] = {
		[OPERATION_VDM_FREEZE] = ZEROFLAP_OPERATION_VDM_FREEZE,
		[OPERATION_SNR_SELECT] = ZEROFLAP_OPERATION_SNR_SELECT,
		[OPERATION_FIRMWARE_INFO] = ZEROFLAP_OPERATION_FIRMWARE_INFO,
		[OPERATION_MONITOR_FEATURES] = ZEROFLAP_OPERATION_MONITOR_FEATURES,
		[OPERATION_HISTOGRAM_START] = ZEROFLAP_OPERATION_HISTOGRAM_START,
		[OPERATION_HISTOGRAM_READ] = ZEROFLAP_OPERATION_HISTOGRAM_READ,
	};

	mnl_attr_put_u32(begin(kernel, port, ZEROFLAP_CMD_MODULE_ACT), ZEROFLAP_A_MODULE_OPERATION,
			 codes[operation]);
	return talk_for_pages(kernel, image, held_us);
}

int kmod_ask_lane(struct kernel *kernel, struct kmod_port port, bool remote, unsigned lane,
		  struct image *image, int64_t *held_us)
{
	struct nlmsghdr *message = begin(kernel, port, ZEROFLAP_CMD_MODULE_ACT);

	mnl_attr_put_u32(message, ZEROFLAP_A_MODULE_OPERATION, ZEROFLAP_OPERATION_CREDO_TELEMETRY);
	mnl_attr_put_u8(message, ZEROFLAP_A_MODULE_LANE, lane + 1);
	if (remote)
		mnl_attr_put(message, ZEROFLAP_A_MODULE_REMOTE, 0, "");
	return talk_for_pages(kernel, image, held_us);
}

int kmod_set_snapshot(struct kernel *kernel, struct kmod_port port, const struct plan *plan)
{
	struct nlmsghdr *message = begin(kernel, port, ZEROFLAP_CMD_SNAPSHOT_SET);

	if (plan)
		mnl_attr_put(message, ZEROFLAP_A_MODULE_CUSTOM, 0, "");
	for (size_t i = 0; plan && i < plan->count && i < ZEROFLAP_MAX_PAGES; i++)
		put_range(message, plan->ranges[i]);
	return netlink_talk(kernel->generic, NULL, NULL);
}
