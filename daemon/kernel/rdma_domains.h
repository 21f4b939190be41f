/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs that use each RDMA device, by their protection domains. Every queue pair is in one,
 * also those of DEVX that the kernel does not list, whereas a program that has only opened the
 * device has none. Listing them asks nothing of the NIC, and does not take rtnl. */
#pragma once

#include "kernel/kernel.h"

struct rdma_domain {
	char device[64];
	uint32_t device_index, number;
	int64_t context; /* the number of the device context that it is in; -1 if unknown */
	pid_t thread;	 /* that made it; 0 once that has ended */
};

typedef ARRAY_OF(struct rdma_domain) rdma_domain_list;

/* A host without RDMA has none. */
int rdma_domains_list(rdma_domain_list *domains);
/* Another thread of its program: the one that opened the device, or that made one of its queue
 * pairs; or else 0. The second costs a firmware command for each queue pair of the device. */
pid_t rdma_domain_other_thread(const struct rdma_domain *domain);
