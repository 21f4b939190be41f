/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ethtool's older interface, for what the running kernel has no netlink message for. */
#pragma once

#include "kernel/kmod.h"

int ethtool_ioctl(struct kernel *kernel, const char *name, void *command);

/* These two stand in for messages of Linux 5.13. The first gives a link mode bit, or 0. */
int ethtool_ioctl_read_fec(struct kernel *kernel, uint32_t ifindex, int *ret_fec_bit);
/* It reaches only the first pages of an optic, so none of CMIS's readings for each lane. */
int ethtool_ioctl_read_page(struct kernel *kernel, uint32_t ifindex, struct transfer *transfer);
