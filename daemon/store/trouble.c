// SPDX-License-Identifier: GPL-2.0-or-later
/* What is wrong with the store, and what damage it has found. */
#include <stdarg.h>
#include <time.h>

#include "store/internal.h"
#include "store/seal.h"

int64_t store_wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return CLAMP(now.tv_sec * SECOND + now.tv_nsec / 1000, 1, SEQ_LIMIT - 1);
}

/* The first is shown, since those that follow it at once mostly have the same cause. */
void store_note_damage(struct store *store, const char *format, ...)
{
	char message[sizeof(store->damage.message)];
	va_list arguments;

	if (store->damage.message[0] && !store->damage_seq)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	error_describe(&store->damage, "%s", message);
	store->damage_seq = 0;
}

bool ledger_has_failed(const struct store *store)
{
	return seal_counts.faults != store->file.faults;
}

bool store_takes_events(const struct store *store)
{
	return !store->trouble.message[0] && !store->homeless.message[0];
}

const char *store_trouble(const struct store *store)
{
	if (store->homeless.message[0])
		return store->homeless.message;
	if (store->trouble.message[0])
		return store->trouble.message;
	MAP_EACH(entry, store->slots) {
		const struct ring_slot *slot = entry->value;

		if (slot->trouble.message[0])
			return slot->trouble.message;
	}
	return store->damage.message[0] ? store->damage.message : NULL;
}
