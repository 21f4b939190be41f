/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Growing arrays. They start zeroed. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define ARRAY_OF(type)                                                                             \
	struct {                                                                                   \
		typeof(type) *items;                                                               \
		size_t count;                                                                      \
	}

/* Append, and yield the new item's address. The capacity is the next power of two. */
#define ARRAY_ADD(array, ...)                                                                      \
	({                                                                                         \
		typeof(*(array).items) item_ = __VA_ARGS__;                                        \
		if (((array).count & ((array).count - 1)) == 0)                                    \
			(array).items =                                                            \
				must_resize((array).items, 2 * (array).count, sizeof(item_));      \
		(array).items[(array).count] = item_;                                              \
		&(array).items[(array).count++];                                                   \
	})

/* Takes out the item at an address, and keeps the order of the others. */
#define ARRAY_REMOVE(array, item)                                                                  \
	((void)memmove(item, (item) + 1,                                                           \
		       ((array).items + --(array).count - (item)) * sizeof(*(item))))

#define ARRAY_CLEAR(array) (free(TAKE((array).items)), (void)((array).count = 0))

#define ARRAY_LAST(array) ((array).count ? &(array).items[(array).count - 1] : NULL)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define ARRAY_EACH(item, array)                                                                    \
	for (typeof(*(array).items) *item = (array).items;                                         \
	     item && item < (array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARRAY_SORT(array, compare)                                                                 \
	((array).count > 1 ? qsort((array).items, (array).count, sizeof(*(array).items), compare)  \
			   : (void)0)

/* How many items come first for which a condition on `item` holds. It must hold for no later one.
 */
#define ARRAY_COUNT_WHILE(item, array, condition)                                                  \
	({                                                                                         \
		size_t low_ = 0, high_ = (array).count;                                            \
		while (low_ < high_) {                                                             \
			typeof(*(array).items) *(item) = &(array).items[(low_ + high_) / 2];       \
			if (condition)                                                             \
				low_ = (low_ + high_) / 2 + 1;                                     \
			else                                                                       \
				high_ = (low_ + high_) / 2;                                        \
		}                                                                                  \
		low_;                                                                              \
	})

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
