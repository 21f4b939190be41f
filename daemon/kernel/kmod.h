/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The generic netlink family of zeroflap.ko. */
#pragma once

#include <linux/zeroflap.h>

#include "kernel/rtnl.h"
#include "optics/bus.h"
#include "optics/optic.h"

/* What the driver and the transceiver said after a down. */
struct down_evidence {
	int state, substate; /* -1 without a reason */
	double link_down_events;
	bool detached; /* the driver has taken the device out of service */
	struct image image;
	int error; /* of the first range that could not be read */
};

struct kmod_event {
	enum zeroflap_event_type type;
	uint64_t epoch, seq, lost;
	int64_t boot_us;
	struct link_info link;

	enum zeroflap_timing timing;
	uint32_t count;
	int64_t since_us, down_us; /* the outage's length is -1 if unknown */
	bool planned, provisional;

	struct down_evidence evidence; /* its image is the receiver's to clear */
	uint64_t down_seq;	       /* of the latest down as the snapshot began */
	int64_t held_us;
};

struct kmod_events {
	struct kmod_event *items;
	size_t count;
};

bool kmod_parse_event(const struct nlmsghdr *message, struct kmod_event *event);

int kmod_get_log(struct kernel *kernel, uint16_t family, uint64_t *ret_epoch, uint64_t *ret_seq);
int kmod_dump_ports(struct kernel *kernel, uint16_t family, struct link_list *list);
int kmod_replay(struct kernel *kernel, uint16_t family, uint64_t from_seq,
		struct kmod_events *list);
int kmod_watch(struct kernel *kernel, uint16_t family, uint32_t ifindex);

/* One port of one load of the kernel module. The calls add the time for which they held rtnl. */
struct kmod_port {
	uint16_t family;
	uint32_t id;
};

/* As struct bus does. */
size_t kmod_read(struct kernel *kernel, struct kmod_port port, struct transfer *transfers,
		 size_t count, int64_t *held_us);
int kmod_operate(struct kernel *kernel, struct kmod_port port, enum operation operation,
		 struct image *image, int64_t *held_us);
int kmod_ask_lane(struct kernel *kernel, struct kmod_port port, bool remote, unsigned lane,
		  struct image *image, int64_t *held_us);
/* NULL for the kernel module's own choice. */
int kmod_set_snapshot(struct kernel *kernel, struct kmod_port port, const struct plan *plan);
