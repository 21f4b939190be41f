/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a NIC tells through ethtool's standard netlink messages. */
#pragma once

#include "kernel/kmod.h"
#include "model/codes.h"

/* A set of up to 256 link modes, in hexadecimal. */
#define MODES_TEXT_SIZE 65

struct link_mode {
	uint32_t speed_mbps, lanes; /* 0 if unknown */
	int fec_bit;		    /* a link mode bit, or 0 */
	bool autoneg;
	char advertised[MODES_TEXT_SIZE]; /* empty if there is none */
};

int ethtool_read_mode(struct kernel *kernel, uint32_t ifindex, struct link_mode *mode);
/* With `autoneg`, the port offers the `advertised` modes, or without any, all that it has. */
int ethtool_set_mode(struct kernel *kernel, uint32_t ifindex, const struct link_mode *mode);
int ethtool_read_fec(struct kernel *kernel, uint32_t ifindex, struct link_mode *mode,
		     struct reading *reading);
int ethtool_read_pauses(struct kernel *kernel, uint32_t ifindex, struct reading *reading);
int ethtool_read_errors(struct kernel *kernel, uint32_t ifindex, struct reading *reading);
int ethtool_read_state(struct kernel *kernel, uint32_t ifindex, struct down_evidence *evidence);
void ethtool_read_page(struct kernel *kernel, uint32_t ifindex, struct transfer *transfer);

enum fec ethtool_fec(const struct link_mode *mode);
/* The driver's reason for a down. The words add its substate, and are empty if it gave none. */
enum down_reason ethtool_reason(const struct down_evidence *evidence);
bool ethtool_is_remote_fault(const struct down_evidence *evidence);
struct error ethtool_reason_words(const struct down_evidence *evidence);

/* A notice that a port's settings changed in a way that can make its driver drop the link. */
struct reconfiguration {
	uint32_t ifindex;
	const char *what;
	bool always_bounces;
	bool bounces_later; /* the firmware does it, after the notice */
};

bool ethtool_parse_notice(const struct nlmsghdr *message, struct reconfiguration *ret);
