// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/common/context.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"

bool context_publish(const struct engine_context *context, const struct origin *origin,
		     struct record *record)
{
	record->origin = *origin;
	record->at = context->stamp;
	TEXT_COPY(record->origin.boot_id, context->boot_id);
	if (context->emit)
		context->emit(context->listener, record_copy(record));
	return context->emit;
}

void context_make_id(const struct engine_context *context, const struct origin *origin,
		     const char *kind, char id[ID_SIZE])
{
	CLEANUP(free)
	char *seed = must_format("%s %s %s %" PRId64, kind, origin->host, origin_key(origin),
				 context->stamp.wall);
	uint64_t hash = hash_bytes(0, seed, strlen(seed));

	/* People type the first digits, so let the last byte reach those too. */
	snprintf(id, ID_SIZE, "%016" PRIx64, (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15));
}
