/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The devices that a job could choose from, by the names that it knows them by. */
#pragma once

#include "base/array.h"
#include "model/infiniband.h"

struct job_device {
	struct rdma_device_name name;
	long number;   /* of the RDMA device's port; 0 for a network device, as TCP uses */
	bool critical; /* it is to be left out */
	bool usable;   /* it is known to work, and this process can see it */
	int64_t rank;  /* as port_rank() gives it */
};

typedef ARRAY_OF(struct job_device) job_device_list;

/* The ports of Status, and the RDMA devices of sysfs that the daemon does not watch. */
job_device_list job_devices_of(const json_t *status);
