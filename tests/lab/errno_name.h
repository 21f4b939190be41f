/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of the errors that zeroflap.ko gives. glibc has strerrorname_np() only from 2.32 on. */
#pragma once

#include <errno.h>
#include <string.h>

static inline const char *errno_name(int error)
{
#define NAMED(code) [code] = #code
	static const char *const names[] = {
		NAMED(E2BIG),	   NAMED(EBUSY),  NAMED(EINVAL), NAMED(EIO),
		NAMED(EMSGSIZE),   NAMED(ENODEV), NAMED(ENOENT), NAMED(ENOMEM),
		NAMED(EOPNOTSUPP), NAMED(EPERM),  NAMED(ERANGE), NAMED(ETIMEDOUT),
	};
#undef NAMED

	return (size_t)error < sizeof(names) / sizeof(*names) && names[error] ? names[error]
									      : strerror(error);
}
