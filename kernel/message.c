// SPDX-License-Identifier: GPL-2.0-only
/* Netlink encoding of ports, pages and events. What is unknown is left out. */
#include "netlink_gen.h"
#include "zeroflap.h"

static int put_text(struct sk_buff *skb, int type, const char *text)
{
	return text[0] ? nla_put_string(skb, type, text) : 0;
}

static int put_flag(struct sk_buff *skb, int type, bool set)
{
	return set ? nla_put_flag(skb, type) : 0;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, ZEROFLAP_A_EVENT_PAD);
}

static int put_port(struct sk_buff *skb, const struct zeroflap_event *event)
{
	const struct zeroflap_place *place = &event->place;
	const struct zeroflap_port *port = event->port;
	struct nlattr *nest;

	nest = nla_nest_start(skb, ZEROFLAP_A_EVENT_PORT);
	if (!nest ||
	    nla_put_u32(skb, ZEROFLAP_A_PORT_ID, port->id) ||
	    nla_put_u32(skb, ZEROFLAP_A_PORT_IFINDEX, place->ifindex) ||
	    nla_put_string(skb, ZEROFLAP_A_PORT_IFNAME, place->ifname) ||
	    (place->netns && nla_put_u32(skb, ZEROFLAP_A_PORT_NETNS, place->netns)) ||
	    put_text(skb, ZEROFLAP_A_PORT_BUS_NAME, port->bus_name) ||
	    put_text(skb, ZEROFLAP_A_PORT_DEV_NAME, port->dev_name) ||
	    nla_put_u32(skb, ZEROFLAP_A_PORT_NUMBER, port->number) ||
	    put_text(skb, ZEROFLAP_A_PORT_PHYS_NAME, port->phys_name) ||
	    (port->flavour >= 0 && nla_put_u32(skb, ZEROFLAP_A_PORT_FLAVOUR, port->flavour)) ||
	    put_flag(skb, ZEROFLAP_A_PORT_ADMIN_UP, event->running) ||
	    put_flag(skb, ZEROFLAP_A_PORT_LINK, event->edge.up) ||
	    nla_put_u32(skb, ZEROFLAP_A_PORT_CARRIER_DOWNS, event->edge.downs) ||
	    nla_put_u32(skb, ZEROFLAP_A_PORT_CARRIER_UPS, event->edge.ups))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

int zeroflap_message_state(struct sk_buff *skb, struct zeroflap_port *port)
{
	struct zeroflap_event now = zeroflap_event_describe(port);

	return put_u64(skb, ZEROFLAP_A_EVENT_BOOT_NS, now.edge.boot_ns) ?: put_port(skb, &now) ?:
	       zeroflap_health_put(skb, &port->health);
}

int zeroflap_message_pages(struct sk_buff *skb, int type, const struct zeroflap_capture *capture)
{
	unsigned int i;

	for (i = 0; i < capture->count; i++) {
		const struct zeroflap_page *page = &capture->pages[i];
		const struct zeroflap_range *range = &page->range;
		struct nlattr *nest = nla_nest_start(skb, type);

		if (!nest ||
		    nla_put_u8(skb, ZEROFLAP_A_PAGE_I2C_ADDRESS, range->i2c_address) ||
		    nla_put_u8(skb, ZEROFLAP_A_PAGE_BANK, range->bank) ||
		    nla_put_u8(skb, ZEROFLAP_A_PAGE_NUMBER, range->page) ||
		    nla_put_u8(skb, ZEROFLAP_A_PAGE_OFFSET, range->offset) ||
		    nla_put_u8(skb, ZEROFLAP_A_PAGE_LENGTH, range->length) ||
		    (page->err ? nla_put_u32(skb, ZEROFLAP_A_PAGE_ERROR, -page->err) :
				 nla_put(skb, ZEROFLAP_A_PAGE_DATA, range->length, page->data)))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

static int put_edge(struct sk_buff *skb, const struct zeroflap_edge *edge)
{
	if (edge->timing == ZEROFLAP_TIMING_COUNTER &&
	    (nla_put_u32(skb, ZEROFLAP_A_EVENT_COUNT, edge->count) ||
	     put_u64(skb, ZEROFLAP_A_EVENT_SINCE_NS, edge->since_ns)))
		return -EMSGSIZE;

	if (nla_put_u32(skb, ZEROFLAP_A_EVENT_TIMING, edge->timing) ||
	    (edge->outage_ns && put_u64(skb, ZEROFLAP_A_EVENT_DOWN_NS, edge->outage_ns)) ||
	    put_flag(skb, ZEROFLAP_A_EVENT_PLANNED, edge->planned) ||
	    put_flag(skb, ZEROFLAP_A_EVENT_PROVISIONAL, edge->provisional))
		return -EMSGSIZE;
	return 0;
}

static int put_snapshot(struct sk_buff *skb, const struct zeroflap_capture *capture)
{
	if (capture->has_reason &&
	    (nla_put_u8(skb, ZEROFLAP_A_EVENT_EXT_STATE, capture->ext_state) ||
	     nla_put_u8(skb, ZEROFLAP_A_EVENT_EXT_SUBSTATE, capture->ext_substate)))
		return -EMSGSIZE;

	if (capture->link_down_events != ETHTOOL_STAT_NOT_SET &&
	    put_u64(skb, ZEROFLAP_A_EVENT_LINK_DOWN_EVENTS, capture->link_down_events))
		return -EMSGSIZE;

	if (put_u64(skb, ZEROFLAP_A_EVENT_DOWN_SEQ, capture->down_seq) ||
	    put_flag(skb, ZEROFLAP_A_EVENT_DETACHED, capture->detached) ||
	    put_u64(skb, ZEROFLAP_A_EVENT_HELD_NS, capture->held_ns))
		return -EMSGSIZE;
	return zeroflap_message_pages(skb, ZEROFLAP_A_EVENT_PAGE, capture);
}

int zeroflap_message_event(struct sk_buff *skb, const struct zeroflap_event *event)
{
	if (nla_put_u32(skb, ZEROFLAP_A_EVENT_TYPE, event->type) ||
	    put_u64(skb, ZEROFLAP_A_EVENT_EPOCH, zeroflap_epoch) ||
	    put_u64(skb, ZEROFLAP_A_EVENT_SEQ, event->seq) ||
	    put_u64(skb, ZEROFLAP_A_EVENT_BOOT_NS, event->edge.boot_ns) ||
	    put_port(skb, event))
		return -EMSGSIZE;

	if (event->capture)
		return put_snapshot(skb, event->capture);
	return event->edge.timing ? put_edge(skb, &event->edge) : 0;
}

/* Room for any event or reply with these pages, of which there may be none. */
size_t zeroflap_message_size(const struct zeroflap_capture *capture)
{
	size_t port = nla_total_size(0) +		/* nest */
		      7 * nla_total_size(sizeof(u32)) +	/* id, indexes, counters, flavour */
		      2 * nla_total_size(0) +		/* admin-up, link */
		      3 * nla_total_size(IFNAMSIZ) +	/* ifname, bus-name, phys-name */
		      nla_total_size(ZEROFLAP_NAME_LEN);
	size_t page = nla_total_size(0) +		/* nest */
		      5 * nla_total_size(sizeof(u8)) +	/* range */
		      nla_total_size(ZEROFLAP_HALF_PAGE);
	size_t head = 3 * nla_total_size(sizeof(u32)) +	/* type; timing and count, or reason */
		      2 * nla_total_size(0) +		/* planned, provisional; or detached */
		      6 * nla_total_size_64bit(sizeof(u64)); /* epoch, seq, time, three more */

	return head + port + (capture ? capture->count * page : 0);
}

static u8 command_of(enum zeroflap_event_type type)
{
	switch (type) {
	case ZEROFLAP_EVENT_TYPE_LINK_DOWN:
		return ZEROFLAP_CMD_LINK_DOWN;
	case ZEROFLAP_EVENT_TYPE_LINK_UP:
		return ZEROFLAP_CMD_LINK_UP;
	case ZEROFLAP_EVENT_TYPE_SNAPSHOT:
		return ZEROFLAP_CMD_SNAPSHOT;
	default:
		return ZEROFLAP_CMD_PORT_NTF;
	}
}

/* Without @event, the port's present state is sent. */
static void multicast(unsigned int group, struct zeroflap_port *port,
		      const struct zeroflap_event *event)
{
	u8 command = event ? command_of(event->type) : ZEROFLAP_CMD_HEALTH_NTF;
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&zeroflap_nl_family, &init_net, group))
		return;

	skb = genlmsg_new(event ? zeroflap_message_size(event->capture) :
				  zeroflap_message_size(NULL) + zeroflap_health_size(), GFP_KERNEL);
	if (!skb)
		goto err_lost;
	header = genlmsg_put(skb, 0, 0, &zeroflap_nl_family, 0, command);
	if (WARN_ON_ONCE(!header || (event ? zeroflap_message_event(skb, event) :
					     zeroflap_message_state(skb, port))))
		goto err_free;

	genlmsg_end(skb, header);
	genlmsg_multicast(&zeroflap_nl_family, skb, 0, group, GFP_KERNEL);
	return;

err_free:
	nlmsg_free(skb);
err_lost:
	/* Listeners take it for an overrun, and catch up from the log or a dump. */
	genl_set_err(&zeroflap_nl_family, &init_net, 0, group, -ENOBUFS);
}

void zeroflap_message_announce(const struct zeroflap_event *event)
{
	/* Schedulers first, so that the daemon's reaction cannot delay them. */
	if (event->type != ZEROFLAP_EVENT_TYPE_SNAPSHOT)
		multicast(ZEROFLAP_NLGRP_HEALTH, event->port, event);
	multicast(ZEROFLAP_NLGRP_LINK, event->port, event);
}

void zeroflap_message_announce_health(struct zeroflap_port *port)
{
	multicast(ZEROFLAP_NLGRP_HEALTH, port, NULL);
}
