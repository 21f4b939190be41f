// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/single.h"

#include <time.h>

#include "base/text.h"
#include "capture/host.h"
#include "optics/dump.h"

#define NAMED_PORTS 6

struct choice {
	const char *name;
	bool needs_optic, insists;
	struct capture *found;
	size_t count; /* of those that would do */
	bool is_named, is_another;
	char names[256];
};

static bool has_optic(const struct capture *capture)
{
	/* A copper cable has nothing to read. */
	return reading_has_optic(&capture->reading) || capture->tools & TOOL(DUMP) ||
	       medium_is_cable(code_by_name(&medium_codes, json_get_text(capture->module, "kind")));
}

static void consider(struct choice *choice, const struct captured_port *port)
{
	CLEANUP(capture_free) struct capture *latest = port_latest(port);
	bool is_named = choice->name && port_is_called(port, choice->name);

	if (!port->captures.count || (choice->needs_optic && !has_optic(latest)))
		return;
	if (choice->count++ < NAMED_PORTS)
		TEXT_APPEND(choice->names, "%s%.32s", choice->names[0] ? ", " : "", port->name);
	if (choice->found && !is_named)
		return;
	choice->is_named = is_named;
	choice->is_another = choice->name && !is_named && !names_are_empty(&port->names);
	capture_free(choice->found);
	choice->found = TAKE(latest);
}

static int choose_in(struct pastes *pastes, struct choice *choice, struct error *error)
{
	pastes_conclude(pastes);
	MAP_EACH(entry, pastes->hosts.all) {
		CLEANUP(captured_host) struct captured_host host = {};
		int r = host_read(pastes, entry->value, &host, error);

		if (r < 0)
			return r;
		ARRAY_EACH(port, host.ports)
			consider(choice, *port);
	}
	if (!choice->found)
		return error_set(error, -ENODATA, "%s",
				 pastes->files.items[0].complaint[0]
					 ? pastes->files.items[0].complaint
					 : "it holds no readings of a port");
	if (choice->count > 1 ? !choice->is_named : choice->insists && choice->is_another)
		return error_set(error, -ENOTUNIQ, "it has %zu port%s (%s%s)%s%.72s", choice->count,
				 text_plural((double)choice->count), choice->names,
				 choice->count > NAMED_PORTS ? ", and more" : "",
				 choice->name ? ", and none is called " : "", choice->name ?: "");
	return 0;
}

static int choose(const void *bytes, size_t size, struct choice *choice, struct capture **ret,
		  struct error *error)
{
	CLEANUP(pastes) struct pastes pastes = { .now = time(NULL) * SECOND };

	if (!size || size > DUMP_MAX_BYTES)
		return size ? error_set(error, -EFBIG, "it is over 4 MiB")
			    : error_set(error, -ENODATA, "it is empty");

	CLEANUP(fclose) FILE *file = must(fmemopen((void *)bytes, size, "r"));
	int r = pastes_read(&pastes, file, "the text", error) ?: choose_in(&pastes, choice, error);
	CLEANUP(capture_free) struct capture *found = choice->found;

	if (r < 0)
		return r;
	if (pastes.files.items[0].unread)
		capture_warn(found, "not understood: %s%s", pastes.files.items[0].first_unread,
			     pastes.files.items[0].unread > 3 ? ", and more" : "");
	*ret = TAKE(found);
	return 0;
}

int capture_parse(const void *bytes, size_t size, struct capture **ret, struct error *error)
{
	return choose(bytes, size, &(struct choice){}, ret, error);
}

/* Only what is of the optic, so that a switch's counters are not taken for ours. */
static json_t *optic_to_json(struct capture *capture)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (!metric_is_from_optic(metric))
			capture->reading.length[metric] = 0;
	return capture_to_json(capture);
}

int capture_decode_optic(const void *bytes, size_t size, struct optic_choice wanted, json_t **ret,
			 struct error *error)
{
	struct choice choice = { .name = wanted.port,
				 .needs_optic = true,
				 .insists = wanted.insists };
	CLEANUP(capture_free) struct capture *capture = NULL;
	CLEANUP(json_decref) json_t *dump = NULL;
	struct error why;
	int as_dump =
		(wanted.or_reading ? dump_decode : dump_decode_memory)(bytes, size, &dump, error);
	int as_text = choose(bytes, size, &choice, &capture, &why);

	/* A dump alone reads as it always has, with whatever is around it. */
	if (as_dump == 0 && choice.count <= 1) {
		*ret = TAKE(dump);
		return 0;
	}
	if (as_text == -ENOTUNIQ)
		return error_set(error, as_text, "%s", why.message);
	if (as_text < 0 || (capture->tools == TOOL(DUMP) && !choice.is_named))
		return as_dump ?: error_set(error, as_text, "%s", why.message);
	*ret = optic_to_json(capture);
	return 0;
}

int capture_read_optic(FILE *file, struct optic_choice choice, json_t **ret, struct error *error)
{
	CLEANUP(free) char *bytes = must_calloc(DUMP_MAX_BYTES + 1, 1);
	size_t size = fread(bytes, 1, DUMP_MAX_BYTES + 1, file);

	if (ferror(file))
		return error_set(error, negative_errno(), "%m");
	return capture_decode_optic(bytes, size, choice, ret, error);
}
