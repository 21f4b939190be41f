/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests and attributes over libmnl. Every getter checks the attribute's size. */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "base/error.h"

#define NETLINK_BUFFER_SIZE 32768
#define MAX_ATTRIBUTE 160

struct netlink {
	struct mnl_socket *socket;
	uint32_t seq;
	char complaint[128]; /* the kernel's words for why the last request failed, if any */
	char buffer[NETLINK_BUFFER_SIZE] __attribute__((aligned(8)));
};

/* A listener does not block, and has a large buffer. */
int netlink_open(int protocol, bool listener, struct netlink **ret);
void netlink_free(struct netlink *netlink);
DEFINE_CLEANUP(struct netlink *, netlink_free)
int netlink_join(struct netlink *netlink, uint32_t group);

struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags);
struct nlmsghdr *netlink_begin_generic(struct netlink *netlink, uint16_t family, uint8_t command,
				       uint16_t flags);

typedef void (*netlink_handler)(const struct nlmsghdr *message, void *context);

/* Send what was begun, and pass each reply to the handler, which may be NULL. */
int netlink_talk(struct netlink *netlink, netlink_handler handler, void *context);
/* Pass on one waiting datagram. -EAGAIN if there is none, and -ENOBUFS if some were lost. */
int netlink_receive(struct netlink *netlink, netlink_handler handler, void *context);

struct attributes {
	const struct nlattr *of[MAX_ATTRIBUTE + 1];
};

struct attributes attributes_of_message(const struct nlmsghdr *message, size_t header_size);
struct attributes attributes_of_generic(const struct nlmsghdr *message);
struct attributes attributes_of_nest(const struct nlattr *nest);
/* Call `visit` for each attribute of a type that may repeat. */
void attributes_visit(const void *payload, size_t size, uint16_t type,
		      void (*visit)(const struct nlattr *attribute, void *context), void *context);
#define PAYLOAD_OF_NEST(nest) mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest)
#define PAYLOAD_OF_GENERIC(message)                                                                \
	mnl_nlmsg_get_payload_offset(message, GENL_HDRLEN),                                        \
		MAX(mnl_nlmsg_get_payload_len(message), GENL_HDRLEN) - GENL_HDRLEN

/* An unsigned integer of any width. */
uint64_t attribute_number(const struct nlattr *attribute, uint64_t fallback);
/* The bytes as they are, which need not be text. */
void attribute_string(const struct nlattr *attribute, char *out, size_t size);
#define ATTRIBUTE_STRING(array, attribute) attribute_string(attribute, array, sizeof(array))

/* 0 if the message is too short to have one. */
uint8_t generic_command(const struct nlmsghdr *message);
