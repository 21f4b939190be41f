// SPDX-License-Identifier: GPL-2.0-or-later
/* What a scheduler needs from zeroflap.ko: each port's link and health, now and as they change.
 * Needs CAP_NET_ADMIN. Documentation/netlink.rst explains the messages.
 *
 *   cc -Iinclude/uapi -o zeroflap-listen contrib/netlink/zeroflap-listen.c -lmnl
 */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/zeroflap.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TYPE 32

static char buffer[32768] __attribute__((aligned(8)));
static uint16_t family;
static uint32_t group;

/* Attributes that a later release adds are passed over. */
static int keep(const struct nlattr *attribute, void *table)
{
	if (mnl_attr_get_type(attribute) < MAX_TYPE)
		((const struct nlattr **)table)[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static void parse_nest(const struct nlattr *nest, const struct nlattr **table)
{
	if (nest)
		(void)mnl_attr_parse_nested(nest, keep, table);
}

static void print_number(const char *name, const struct nlattr *attribute)
{
	if (attribute)
		printf(" %s=%u", name, mnl_attr_get_u32(attribute));
}

static void print_health(const struct nlattr *nest)
{
	static const char *const states[] = { "unknown", "ok", "warning", "critical" };
	const struct nlattr *health[MAX_TYPE] = {};

	parse_nest(nest, health);
	if (!health[ZEROFLAP_A_HEALTH_STATE])
		return;

	uint32_t state = mnl_attr_get_u32(health[ZEROFLAP_A_HEALTH_STATE]);

	printf(" health=%s", states[state < MNL_ARRAY_SIZE(states) ? state : 0]);
	print_number("capacity_mbps", health[ZEROFLAP_A_HEALTH_CAPACITY_MBPS]);
	print_number("outage_median_ms", health[ZEROFLAP_A_HEALTH_OUTAGE_MEDIAN_MS]);
	print_number("outage_p95_ms", health[ZEROFLAP_A_HEALTH_OUTAGE_P95_MS]);
}

static int on_port(const struct nlmsghdr *message, void *unused)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *event[MAX_TYPE] = {}, *port[MAX_TYPE] = {};
	const char *what = header->cmd == ZEROFLAP_CMD_LINK_DOWN    ? "down"
			   : header->cmd == ZEROFLAP_CMD_LINK_UP    ? "up"
			   : header->cmd == ZEROFLAP_CMD_HEALTH_NTF ? "health"
								    : "port";

	(void)mnl_attr_parse(message, GENL_HDRLEN, keep, event);
	parse_nest(event[ZEROFLAP_A_EVENT_PORT], port);
	if (!port[ZEROFLAP_A_PORT_IFNAME])
		return MNL_CB_OK;
	if (event[ZEROFLAP_A_EVENT_TYPE] &&
	    mnl_attr_get_u32(event[ZEROFLAP_A_EVENT_TYPE]) == ZEROFLAP_EVENT_TYPE_PORT_DEL)
		what = "gone";

	printf("%s %s link=%s", what, mnl_attr_get_str(port[ZEROFLAP_A_PORT_IFNAME]),
	       port[ZEROFLAP_A_PORT_LINK] ? "up" : "down");
	print_number("downs", port[ZEROFLAP_A_PORT_CARRIER_DOWNS]);
	print_health(event[ZEROFLAP_A_EVENT_HEALTH]);
	puts(event[ZEROFLAP_A_EVENT_PLANNED] ? " planned" : "");
	return MNL_CB_OK;
}

static int on_group(const struct nlattr *nest, void *unused)
{
	const struct nlattr *of[MAX_TYPE] = {};

	parse_nest(nest, of);
	if (!strcmp(mnl_attr_get_str(of[CTRL_ATTR_MCAST_GRP_NAME]), ZEROFLAP_MCGRP_HEALTH))
		group = mnl_attr_get_u32(of[CTRL_ATTR_MCAST_GRP_ID]);
	return MNL_CB_OK;
}

static int on_family(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *of[MAX_TYPE] = {};

	(void)mnl_attr_parse(message, GENL_HDRLEN, keep, of);
	family = mnl_attr_get_u16(of[CTRL_ATTR_FAMILY_ID]);
	return mnl_attr_parse_nested(of[CTRL_ATTR_MCAST_GROUPS], on_group, NULL);
}

/* The family's removal is the only sign that no more events will come. */
static int on_notification(const struct nlmsghdr *message, void *unused)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *of[MAX_TYPE] = {};

	if (message->nlmsg_type == family)
		return on_port(message, NULL);
	(void)mnl_attr_parse(message, GENL_HDRLEN, keep, of);
	if (header->cmd != CTRL_CMD_DELFAMILY ||
	    mnl_attr_get_u16(of[CTRL_ATTR_FAMILY_ID]) != family)
		return MNL_CB_OK;
	errno = ENOENT;
	return MNL_CB_ERROR;
}

static int check(ssize_t result, const char *what)
{
	if (result >= 0)
		return (int)result;
	fprintf(stderr, "%s: %s\n", what,
		errno == ENOENT ? "zeroflap.ko is not loaded" : strerror(errno));
	exit(EXIT_FAILURE);
}

static struct mnl_socket *open_socket(void)
{
	struct mnl_socket *socket = mnl_socket_open(NETLINK_GENERIC);

	check(socket ? mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) : -1, "cannot open netlink");
	return socket;
}

static void join(struct mnl_socket *socket, uint32_t id)
{
	check(mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &id, sizeof(id)),
	      "cannot subscribe");
}

static struct nlmsghdr *begin(uint16_t type, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = command;
	header->version = 1;
	return message;
}

static void talk(struct mnl_socket *socket, const struct nlmsghdr *request, mnl_cb_t handler)
{
	int size;

	check(mnl_socket_sendto(socket, request, request->nlmsg_len), "cannot ask");
	do
		size = check(mnl_socket_recvfrom(socket, buffer, sizeof(buffer)), "no answer");
	while (check(mnl_cb_run(buffer, size, 0, 0, handler, NULL), "cannot ask") == MNL_CB_OK);
}

/* What still waits in the socket is older than the dump, so it goes first. Whatever changes from
 * then on is in the dump, in the socket, or in both. */
static void synchronise(struct mnl_socket *requests, struct mnl_socket *events)
{
	struct pollfd waiting = { .fd = mnl_socket_get_fd(events), .events = POLLIN };

	while (poll(&waiting, 1, 0) > 0)
		(void)mnl_socket_recvfrom(events, buffer, sizeof(buffer));
	talk(requests, begin(family, ZEROFLAP_CMD_PORT_GET, NLM_F_DUMP), on_port);
	puts("synchronised");
}

int main(void)
{
	struct mnl_socket *requests = open_socket(), *events = open_socket();
	struct nlmsghdr *lookup = begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	setlinebuf(stdout);
	mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, ZEROFLAP_FAMILY_NAME);
	talk(requests, lookup, on_family);
	join(events, GENL_ID_CTRL);
	join(events, group);
	synchronise(requests, events);

	for (;;) {
		ssize_t size = mnl_socket_recvfrom(events, buffer, sizeof(buffer));

		if (size < 0 && errno == ENOBUFS) {
			puts("overrun");
			synchronise(requests, events);
		} else {
			check(size < 0 ? size
				       : mnl_cb_run(buffer, size, 0, 0, on_notification, NULL),
			      "cannot listen");
		}
	}
}
