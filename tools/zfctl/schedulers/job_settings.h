/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What NCCL and UCX would find in their files, if this process were the job. */
#pragma once

#include "device_choice.h"

/* The value that the files give a variable, which is to be freed; or NULL. */
char *setting_in_files(enum library library, const char *name);
/* False if UCX_TLS rules out the transports that use RDMA. */
bool ucx_uses_rdma(void);
