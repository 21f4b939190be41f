// SPDX-License-Identifier: GPL-2.0-or-later
#include "zffleet/why/suspects.h"

#include "cli/words.h"
#include "engine/diagnosis/signature.h"
#include "timeline/port_traits.h"
#include "timeline/slowness.h"

#define MOST_SUSPECTS 20

void suspect_list_cleanup(suspect_list *suspects)
{
	ARRAY_EACH(suspect, *suspects)
		json_decref(suspect->evidence);
	ARRAY_CLEAR(*suspects);
}

static struct suspect *suspect_new(suspect_list *suspects)
{
	return ARRAY_ADD(*suspects, { .evidence = must(json_array()) });
}

struct suspect *suspect_named(suspect_list *suspects, const char *host, const char *device)
{
	struct suspect *found = NULL;

	ARRAY_EACH(suspect, *suspects)
		if (!found && text_equal(suspect->host, host) &&
		    (!*device || !suspect->device[0] || suspect->device_is_assumed ||
		     text_equal(suspect->device, device)))
			found = suspect;
	found = found ?: suspect_new(suspects);
	TEXT_COPY(found->host, host);
	if (*device) {
		TEXT_COPY(found->device, device);
		found->device_is_assumed = false;
	}
	return found;
}

static struct port_traits traits_at(const struct fleet_link *link, int64_t time)
{
	return port_traits_parse(link_traits_at(&link->strain, time));
}

void suspect_bind(struct suspect *suspect, const struct fleet_link *link, int64_t time)
{
	struct port_traits traits = traits_at(link, time);

	if (traits.rdma[0] || !suspect->device[0])
		TEXT_COPY(suspect->device, traits.rdma[0] ? traits.rdma : link->name ?: link->id);
	TEXT_COPY(suspect->host, link->host);
	suspect->host_is_address = suspect->device_is_assumed = false;
	suspect->link = link;
}

struct suspect *suspect_of_link(suspect_list *suspects, const struct fleet_link *link, int64_t time)
{
	ARRAY_EACH(suspect, *suspects)
		if (suspect->link == link)
			return suspect;

	struct suspect *suspect = suspect_new(suspects);

	suspect_bind(suspect, link, time);
	return suspect;
}

void suspects_remove(suspect_list *suspects, struct suspect *suspect)
{
	json_decref(suspect->evidence);
	ARRAY_REMOVE(*suspects, suspect);
}

struct safe_text suspect_words(const struct suspect *suspect)
{
	return safe_format("%s%s%s", suspect->host[0] ? suspect->host : "a host that is not named",
			   suspect->device[0] ? " " : "", suspect->device);
}

static int compare_suspects(const void *a, const void *b)
{
	const struct suspect *left = a, *right = b;

	return COMPARE(right->score, left->score)
		       ?: strverscmp(left->host, right->host) ?: strverscmp(left->device, right->device);
}

json_t *suspects_rank(suspect_list *suspects)
{
	json_t *array = must(json_array());

	ARRAY_SORT(*suspects, compare_suspects);
	for (size_t i = 0; i < MIN(suspects->count, MOST_SUSPECTS); i++) {
		const struct suspect *suspect = &suspects->items[i];
		json_t *object = suspect->link ? link_to_json(suspect->link) : must(json_object());

		json_put_text(object, "host", suspect->host);
		json_put_text(object, "device", suspect->device);
		json_put_text(object, "gid", suspect->gid);
		json_put_flag(object, "host_is_address", suspect->host_is_address);
		json_put_flag(object, "device_is_assumed", suspect->device_is_assumed);
		json_put(object, "evidence", json_incref(suspect->evidence));
		json_array_append_new(array, object);
	}
	return array;
}

/* The second port of an HCA has its number after the name. */
static bool is_called(const char *name, const char *device)
{
	size_t length = strlen(device);

	return name && length && !strncmp(name, device, length) && strchr(":/", name[length]);
}

bool link_has_device(const struct fleet_link *link, const char *device, int64_t time)
{
	return is_called(traits_at(link, time).rdma, device) || is_called(link->name, device);
}

struct safe_text likeliest_words(const struct record *incident)
{
	for (int cause = 0; incident && cause < CAUSE_COUNT; cause++)
		if (text_equal(signatures[cause].name, incident->incident.cause))
			return safe_format("; likeliest cause: %s", signatures[cause].words);
	return safe_format("%s%s", incident && incident->incident.summary ? "; " : "",
			   incident ? incident->incident.summary ?: "" : "");
}
