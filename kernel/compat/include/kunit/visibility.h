/* SPDX-License-Identifier: GPL-2.0-only */
/* Found only if the kernel has no such header of its own. */
#define EXPORT_SYMBOL_IF_KUNIT(symbol)
