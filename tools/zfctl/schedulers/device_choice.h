/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of NCCL_IB_HCA and UCX_NET_DEVICES, and how to take critical devices out of them. */
#pragma once

#include "job_devices.h"

enum library {
	NCCL,
	UCX,
	LIBRARY_COUNT
};

/* Whether a shell and Slurm both take the text as it stands, in "export NAME=text". */
bool choice_is_plain(const char *text);

/* `value` is NULL if it is not set. Returns 1 with a plain value in `ret`, 0 if the value chooses
 * no critical device, or -ENODEV if the job cannot do without one. */
int choice_steer(enum library library, const char *value, const job_device_list *devices,
		 char **ret);
