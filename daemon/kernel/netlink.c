// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel/netlink.h"

#include <string.h>
#include <sys/socket.h>

#define LISTENER_BUFFER (4 << 20)

int netlink_open(int protocol, bool listener, struct netlink **ret)
{
	CLEANUP(netlink_free) struct netlink *netlink = must_calloc(1, sizeof(*netlink));
	int size = LISTENER_BUFFER;

	netlink->socket = mnl_socket_open2(protocol, SOCK_CLOEXEC | (listener ? SOCK_NONBLOCK : 0));
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID) < 0)
		return negative_errno();

	int fd = mnl_socket_get_fd(netlink->socket);

	(void)mnl_socket_setsockopt(netlink->socket, NETLINK_EXT_ACK, &(int){ 1 }, sizeof(int));
	(void)mnl_socket_setsockopt(netlink->socket, NETLINK_CAP_ACK, &(int){ 1 }, sizeof(int));
	if (listener && setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0)
		(void)setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	*ret = TAKE(netlink);
	return 0;
}

void netlink_free(struct netlink *netlink)
{
	if (netlink && netlink->socket)
		mnl_socket_close(netlink->socket);
	free(netlink);
}

int netlink_join(struct netlink *netlink, uint32_t group)
{
	return mnl_socket_setsockopt(netlink->socket, NETLINK_ADD_MEMBERSHIP, &group,
				     sizeof(group)) < 0
		       ? negative_errno()
		       : 0;
}

struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(netlink->buffer);

	netlink->complaint[0] = '\0';
	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | (flags ?: NLM_F_ACK);
	message->nlmsg_seq = ++netlink->seq;
	return message;
}

struct nlmsghdr *netlink_begin_generic(struct netlink *netlink, uint16_t family, uint8_t command,
				       uint16_t flags)
{
	struct nlmsghdr *message = netlink_begin(netlink, family, flags);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->cmd = command;
	header->version = 1;
	return message;
}

/* A process with CAP_NET_ADMIN can send to our socket too, so check that it was the kernel. */
static int receive(struct netlink *netlink)
{
	for (;;) {
		struct sockaddr_nl sender = {};
		socklen_t sender_size = sizeof(sender);
		ssize_t size = recvfrom(mnl_socket_get_fd(netlink->socket), netlink->buffer,
					sizeof(netlink->buffer), MSG_TRUNC,
					(struct sockaddr *)&sender, &sender_size);

		if (size < 0 && errno != EINTR)
			return negative_errno();
		if (size >= 0 && !sender.nl_pid)
			return size > NETLINK_BUFFER_SIZE ? -ENOBUFS : (int)size;
	}
}

#define FOR_EACH_MESSAGE(message, netlink, size)                                                   \
	for (const struct nlmsghdr *(message) = (const void *)(netlink)->buffer;                   \
	     mnl_nlmsg_ok(message, size); (message) = mnl_nlmsg_next(message, &(size)))

int netlink_talk(struct netlink *netlink, netlink_handler handler, void *context)
{
	const struct nlmsghdr *request = (const void *)netlink->buffer;
	bool interrupted = false;

	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return negative_errno();
	for (;;) {
		int size = receive(netlink);

		if (size < 0)
			return size;
		FOR_EACH_MESSAGE(message, netlink, size)
		{
			if (message->nlmsg_seq != netlink->seq)
				continue;
			interrupted |= message->nlmsg_flags & NLM_F_DUMP_INTR;
			if (message->nlmsg_type >= NLMSG_MIN_TYPE) {
				if (handler)
					handler(message, context);
				continue;
			}

			/* The end of a dump and an acknowledgement both begin with the result. */
			int result = mnl_nlmsg_get_payload_len(message) >= sizeof(int)
					     ? *(const int *)mnl_nlmsg_get_payload(message)
					     : 0;

			if (result < 0 && message->nlmsg_type == NLMSG_ERROR)
				ATTRIBUTE_STRING(
					netlink->complaint,
					attributes_of_message(message, sizeof(struct nlmsgerr))
						.of[NLMSGERR_ATTR_MSG]);
			return result < 0 ? result : interrupted ? -EINTR : 0;
		}
	}
}

int netlink_receive(struct netlink *netlink, netlink_handler handler, void *context)
{
	int size = receive(netlink);

	if (size < 0)
		return size;
	FOR_EACH_MESSAGE(message, netlink, size)
	if (handler && message->nlmsg_type >= NLMSG_MIN_TYPE)
		handler(message, context);
	return 0;
}

static int keep_attribute(const struct nlattr *attribute, void *context)
{
	struct attributes *attributes = context;

	if (mnl_attr_get_type(attribute) <= MAX_ATTRIBUTE)
		attributes->of[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

struct attributes attributes_of_message(const struct nlmsghdr *message, size_t header_size)
{
	struct attributes attributes = {};

	(void)mnl_attr_parse(message, header_size, keep_attribute, &attributes);
	return attributes;
}

struct attributes attributes_of_generic(const struct nlmsghdr *message)
{
	return attributes_of_message(message, GENL_HDRLEN);
}

struct attributes attributes_of_nest(const struct nlattr *nest)
{
	struct attributes attributes = {};

	if (nest)
		(void)mnl_attr_parse_nested(nest, keep_attribute, &attributes);
	return attributes;
}

void attributes_visit(const void *payload, size_t size, uint16_t type,
		      void (*visit)(const struct nlattr *attribute, void *context), void *context)
{
	const char *end = (const char *)payload + size;

	for (const struct nlattr *attribute = payload;
	     mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
	     attribute = mnl_attr_next(attribute))
		if (mnl_attr_get_type(attribute) == type)
			visit(attribute, context);
}

uint64_t attribute_number(const struct nlattr *attribute, uint64_t fallback)
{
	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case 1:
		return mnl_attr_get_u8(attribute);
	case 2:
		return mnl_attr_get_u16(attribute);
	case 4:
		return mnl_attr_get_u32(attribute);
	case 8:
		return mnl_attr_get_u64(attribute);
	default:
		return fallback;
	}
}

void attribute_string(const struct nlattr *attribute, char *out, size_t size)
{
	snprintf(out, size, "%.*s", attribute ? mnl_attr_get_payload_len(attribute) : 0,
		 attribute ? (const char *)mnl_attr_get_payload(attribute) : "");
}

uint8_t generic_command(const struct nlmsghdr *message)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);

	return mnl_nlmsg_get_payload_len(message) >= sizeof(*header) ? header->cmd : 0;
}
