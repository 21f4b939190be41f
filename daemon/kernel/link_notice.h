/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The link-state notification of the series in upstream/ethtool. Its numbers are not final, and a
 * later kernel may use them for something else, so nothing here is believed on just any kernel. */
#pragma once

#include "kernel/kernel.h"

struct link_notice {
	uint32_t ifindex, downs;
	int64_t up_us, down_us; /* boot times of the last edges; 0 if there has been none */
	int state, substate;	/* of the last down; -1 without a reason */
};

/* False for any other message, and for one that has not exactly this form. */
bool link_notice_parse(const struct nlmsghdr *message, int64_t now_us, struct link_notice *ret);
/* Whether the kernel's link state has that form too. */
bool link_notice_is_offered(struct kernel *kernel, int64_t now_us);
