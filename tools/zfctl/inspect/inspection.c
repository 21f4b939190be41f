// SPDX-License-Identifier: GPL-2.0-or-later
/* One host after the other, and then what can be said of them together. */
#include "inspection.h"

#include "cli/terminal.h"
#include "model/far_lanes.h"
#include "zfctl/render/readings.h"

#define NAMED_HOSTS 8

struct host_list {
	size_t count;
	char names[320];
};

struct census {
	struct host_list silent, cut_short;
	ARRAY_OF(struct counted_host {
		const char *name;
		size_t ports;
	})
	hosts; /* that were collected whole */
};

static void host_list_add(struct host_list *list, const char *name)
{
	if (list->count++ < NAMED_HOSTS)
		TEXT_APPEND(list->names, "%s%s", list->names[0] ? ", " : "", name);
	else if (list->count == NAMED_HOSTS + 1)
		TEXT_APPEND(list->names, ", and more");
}

static void warn_of_hosts(json_t *warnings, const struct host_list *list, const char *what)
{
	if (list->count)
		json_add_text(warnings, "%zu host%s (%s): %s", list->count,
			      text_plural((double)list->count), list->names, what);
}

static bool is_wanted(const struct inspection *inspection, const struct captured_host *host,
		      const struct captured_port *port)
{
	const char *name = inspection->only_port;
	size_t length = strlen(host->paste->name);

	return !name || port_is_called(port, name) || text_equal(name, host->paste->name) ||
	       (length && !strncmp(name, host->paste->name, length) && name[length] == ':' &&
		port_is_called(port, name + length + 1));
}

/* Both ends of a cable have one serial number. */
static bool is_same_optic(const json_t *ours, const json_t *theirs)
{
	return !medium_is_cable(code_at(ours, "kind", medium)) &&
	       text_equal(json_get_text(ours, "serial"), json_get_text(theirs, "serial"));
}

static int face_far_end(struct inspection *inspection, const struct captured_port *port,
			struct reading *reading, struct far_capture *far, struct error *error)
{
	CLEANUP(capture_free) struct capture *ours = port_latest(port);
	int64_t subport = json_get_integer(inspection->far, "subport", 0);
	unsigned theirs = far_lanes_count(reading), size = far_lanes_count(&ours->reading);

	*far = (struct far_capture){ port, reading, json_object_get(inspection->far, "module"),
				     inspection->far_lanes };
	if (!theirs)
		json_add_text(inspection->warnings,
			      "the far end's capture has no readings of any lane");
	if (is_same_optic(ours->module, far->module))
		json_add_text(inspection->warnings, "the two ends have one serial number: is the "
						    "far capture of our own optic?");
	if (!far->lanes && subport > 0 && size && size < theirs && subport <= theirs / size)
		far->lanes = lanes_first(size) << (subport - 1) * size;
	if (far->lanes & ~lanes_first(theirs))
		return error_set(error, -ERANGE, "the far optic has no %s",
				 text_lanes(far->lanes & ~lanes_first(theirs)).text);
	if (far->lanes)
		far_lanes_select(reading, far->lanes);
	return 0;
}

static void print_records(const struct record_list *records)
{
	ARRAY_EACH(record, *records)
		write_record(*record, stdout);
}

static void keep_wanted(struct inspection *inspection, const struct captured_host *host,
			size_t first)
{
	size_t kept = first;

	for (size_t i = 0; i < host->ports.count; i++) {
		struct inspected_port *port = &inspection->ports.items[first + i];

		if (is_wanted(inspection, host, host->ports.items[i])) {
			inspection->ports.items[kept++] = *port;
		} else {
			free(port->json);
			free(port->why);
		}
	}
	inspection->ports.count = kept;
}

static int inspect_host(struct inspection *inspection, const struct captured_host *host,
			int64_t now, struct error *error)
{
	CLEANUP(free)
	struct reading *reading = inspection->far ? reading_of(inspection->far) : NULL;
	CLEANUP(record_list) struct record_list records = {};
	size_t first = inspection->ports.count, before = inspection->port_count;
	struct far_capture far = {};

	ARRAY_EACH(port, host->ports) {
		if (!is_wanted(inspection, host, *port))
			continue;
		if (inspection->port_count++ && inspection->far)
			return error_set(
				error, -ENOTUNIQ,
				"--far is the other end of one port, and the files have several; "
				"--port says which, as in \"--port %s\"",
				(*port)->name);

		int r = inspection->far ? face_far_end(inspection, *port, reading, &far, error) : 0;

		if (r < 0)
			return r;
	}
	if (inspection->port_count == before)
		return 0;
	inspection->host_count += host->paste->name[0] != '\0';
	host_to_records(host, &far, now, &records);
	if (inspection->prints_records) {
		print_records(&records);
		return 0;
	}
	/* A port is held against all others of its host, wanted or not. */
	inspection_judge(inspection, host, &records, now);
	keep_wanted(inspection, host, first);
	return 0;
}

static void count_host(struct census *census, const struct captured_host *host)
{
	const char *name = host->paste->name[0] ? host->paste->name : "unnamed";

	if (host->is_cut_short)
		host_list_add(&census->cut_short, name);
	else if (host->is_collected)
		ARRAY_ADD(census->hosts, { name, host->ports.count });
	if (!host->ports.count && host->paste->name[0] && host->paste->is_prefixed)
		host_list_add(&census->silent, name);
}

static int compare_counts(const void *a, const void *b)
{
	const struct counted_host *left = a, *right = b;

	return COMPARE(left->ports, right->ports) ?: strverscmp(left->name, right->name);
}

/* A NIC that has fallen off its bus prints nothing. */
static void warn_of_census(struct inspection *inspection, struct census *census)
{
	struct host_list fewer = {};

	ARRAY_SORT(census->hosts, compare_counts);

	size_t usual = census->hosts.count ? census->hosts.items[census->hosts.count / 2].ports : 0;

	ARRAY_EACH(host, census->hosts)
		if (host->ports < usual)
			host_list_add(&fewer, host->name);
	warn_of_hosts(
		inspection->warnings, &fewer,
		safe_format("fewer ports than the %zu of most hosts; a NIC may be missing", usual)
			.text);
	warn_of_hosts(inspection->warnings, &census->cut_short,
		      "the output of zeroflap-collect is cut off, so ports may be missing");
	warn_of_hosts(inspection->warnings, &census->silent, "nothing was understood of any port");
}

static int compare_ports(const void *a, const void *b)
{
	static const int urgency[] = {
		[HEALTH_OK] = 0, [HEALTH_UNKNOWN] = 1, [HEALTH_WARNING] = 2, [HEALTH_CRITICAL] = 3
	};
	const struct inspected_port *left = a, *right = b;

	return COMPARE(urgency[right->state], urgency[left->state])
		       ?: strverscmp(left->host, right->host) ?: COMPARE(left->order, right->order);
}

int inspection_run(struct inspection *inspection, struct pastes *pastes, struct error *error)
{
	struct census census = {};
	int r = 0;

	inspection->warnings = must(json_array());
	pastes_conclude(pastes);
	for (struct map_entry *entry = pastes->hosts.all.first; entry && r == 0;
	     entry = entry->next) {
		CLEANUP(captured_host) struct captured_host host = {};

		r = host_read(pastes, entry->value, &host, error)
			    ?: inspect_host(inspection, &host, pastes->now, error);
		count_host(&census, &host);
	}
	pastes_warn(pastes, inspection->warnings);
	warn_of_census(inspection, &census);
	ARRAY_CLEAR(census.hosts);
	ARRAY_SORT(inspection->ports, compare_ports);
	return r;
}

void inspection_cleanup(struct inspection *inspection)
{
	ARRAY_EACH(port, inspection->ports) {
		free(port->json);
		free(port->why);
	}
	ARRAY_CLEAR(inspection->ports);
	json_decref(inspection->warnings);
	json_decref(inspection->priors);
	json_decref(inspection->far);
}
