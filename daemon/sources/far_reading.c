// SPDX-License-Identifier: GPL-2.0-or-later
/* What the far optic reads, from whichever source, and when an incident wants to know. */
#include "base/hash.h"
#include "model/far_lanes.h"
#include "ports/description.h"
#include "sources/far_private.h"

/* Twice the longest far_end_interval. An older reading is still shown, but is in no sample. */
#define MAX_SAMPLE_AGE (2 * HOUR)
#define IN_BAND_INTERVAL (30 * SECOND)
#define IN_BAND_SUSPECT_INTERVAL (10 * SECOND)
#define IN_BAND_WANTED_INTERVAL (2 * SECOND)
/* A far end that is silent for so long has nothing more to say about the incident. */
#define PATIENCE (5 * MINUTE)
#define MAX_TEXT 128
#define MAX_WARNINGS 16
#define MAX_THRESHOLDS_BYTES 4096

void far_forget_reading(struct far_end *end)
{
	free(TAKE(end->reading));
	json_decref(TAKE(end->module));
	json_decref(TAKE(end->raw));
	json_decref(TAKE(end->warnings));
}

/* In whole milliseconds, so that time less age is the same in every sample. */
static struct far_stamp stamp_at(const struct far_end *end, int64_t boot_us)
{
	int64_t age_ms = MAX(boot_us / MILLISECOND - end->read_us / MILLISECOND, 0);

	return (struct far_stamp){ .source = end->source, .age_s = KNOWN((double)age_ms / 1000) };
}

static void record_reading(const struct port *port, const struct far_end *end)
{
	struct transceiver *module = codec_from_json(&transceiver_schema, end->module);
	int64_t now = clock_boot();

	PORT_SUBMIT(port, RECORD_FAR_END, now,
		    .far_end = { .module = module, .lanes = end->lanes, .lanes_assumed = true },
		    .far = stamp_at(end, now), .parts[PART_FAR] = end->reading);
	codec_free(&transceiver_schema, module);
}

static bool is_wanted(const struct far_end *end)
{
	return end->wanted_us && clock_boot() - end->wanted_us < PATIENCE;
}

static json_t *short_text(const json_t *value)
{
	char text[MAX_TEXT];

	text_copy(text, sizeof(text), json_string_value(value));
	return text[0] ? json_string(text) : NULL;
}

/* Only what is known to be small, since a command or a client may send anything. */
static json_t *identity_of(const json_t *module)
{
	static const char *const texts[] = { "standard", "form",   "kind",     "vendor", "part",
					     "revision", "serial", "firmware", "state" };
	static const char *const numbers[] = { "media_lane_count", "host_lane_count" };
	const json_t *thresholds = json_object_get(module, "thresholds");
	json_t *identity = must(json_object());

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		json_put(identity, texts[i], short_text(json_object_get(module, texts[i])));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_put_number(identity, numbers[i], json_get_number(module, numbers[i]));
	if (json_is_object(thresholds) &&
	    json_dumpb(thresholds, NULL, 0, JSON_LINE) <= MAX_THRESHOLDS_BYTES)
		json_put(identity, "thresholds", json_deep_copy(thresholds));
	return identity;
}

static json_t *warnings_of(const json_t *decoded)
{
	const json_t *given = json_object_get(decoded, "warnings");
	json_t *warnings = json_array_size(given) ? must(json_array()) : NULL;

	for (size_t i = 0; i < json_array_size(given) && i < MAX_WARNINGS; i++)
		json_array_append_new(warnings, short_text(json_array_get(given, i)));
	return warnings;
}

static void follow_serial(struct far_ends *far_ends, const struct port *port, struct far_end *end,
			  const char *serial)
{
	char kept[sizeof(end->serial)];

	TEXT_COPY(kept, serial);
	if (!kept[0] || text_equal(kept, end->serial))
		return;
	if (end->serial[0]) {
		CLEANUP(free)
		char *words = must_format("the far optic was serial %s, and is now %s", end->serial,
					  kept);

		far_recabled(far_ends, port, words, kept);
	}
	TEXT_COPY(end->serial, kept);
	far_save(end);
}

/* Both ends of a cable have one serial number. */
static bool is_our_own(const struct transceiver *ours, const json_t *module)
{
	return !medium_is_cable(ours->kind) && text_equal(ours->serial, json_get_text(module, "serial")) &&
	       text_equal(ours->vendor ?: "", json_get_text(module, "vendor") ?: ours->vendor ?: "");
}

/* A dump that lacks its page 11h has only a temperature and a supply. */
static bool tells_of_lanes(const struct reading *reading, const json_t *module)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (reading->length[metric] && metric_is_array(metric))
			return true;
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (reading->flags[flag] && flag_table[flag].scope != SCOPE_MODULE)
			return true;
	return medium_is_cable(code_by_name(&medium_codes, json_get_text(module, "kind")));
}

/* Which lanes of the far optic are this fiber's, if anybody says. */
static int choose_lanes(const struct port *port, const struct port_record *ours,
			const json_t *decoded, const struct reading *reading, lane_set *ret,
			struct error *error)
{
	unsigned theirs = far_lanes_count(reading) ?: MAX_LANES;
	int64_t subport = json_get_integer(decoded, "subport", 0);
	int64_t size = port->parent_id[0] || !ours->media_lanes ? ours->module->media_lane_count
								: lanes_count(ours->media_lanes);

	*ret = json_to_lanes(json_object_get(decoded, "lanes")) ?: port_settings(port).far_lanes;
	if (!*ret && subport > 0 && size > 0 && size < theirs && subport <= theirs / size)
		*ret = lanes_first(size) << (subport - 1) * size;
	if (*ret & ~lanes_first(theirs))
		return error_set(error, -ERANGE, "the far optic has no %s",
				 text_lanes(*ret & ~lanes_first(theirs)).text);
	return 0;
}

static int check_source(const struct port *port, const json_t *decoded, const json_t *module,
			struct reading *reading, lane_set *ret_lanes, struct error *error)
{
	struct port_record ours = port_description(port);

	if (is_our_own(ours.module, module))
		return error_set(error, -EINVAL,
				 "this is a dump of the optic in %s itself (serial %s), and not of "
				 "the far one",
				 port->origin.port, ours.module->serial);
	if (!tells_of_lanes(reading, module))
		return error_set(error, -ENODATA,
				 "it has no Tx power; a dump of a CMIS optic needs its page 11h");

	int r = choose_lanes(port, &ours, decoded, reading, ret_lanes, error);

	if (r == 0 && *ret_lanes)
		far_lanes_select(reading, *ret_lanes);
	return r;
}

int far_take(struct far_ends *far_ends, const struct port *port, enum far_source source,
	     const json_t *decoded, int64_t read_us, struct error *error)
{
	CLEANUP(free) struct reading *reading = must_calloc(1, sizeof(*reading));
	CLEANUP(json_decref) json_t *module = identity_of(json_object_get(decoded, "module"));
	struct far_end *end = far_end_of_fiber(far_ends, port);
	const char *serial = json_get_text(module, "serial");
	int r = reading_from_json(reading, decoded, error);
	lane_set lanes = 0;

	if (r < 0)
		return r;
	reading_prune(reading);
	if (reading_is_empty(reading))
		return error_set(error, -ENODATA,
				 "it holds no reading of an optic, such as tx_power_mw");
	r = source == FAR_IN_BAND ? 0 : check_source(port, decoded, module, reading, &lanes, error);
	if (r < 0 || (end->reading && read_us < end->read_us))
		return r;

	/* A person may paste the wrong port's dump, which says nothing about the cable. */
	if (source != FAR_PASTED)
		follow_serial(far_ends, port, end, serial);
	/* One source may know more about the same optic than another. */
	if (text_equal(serial, json_get_text(end->module, "serial")))
		json_object_update_missing(module, end->module);

	far_forget_reading(end);
	end->reading = TAKE(reading);
	end->module = TAKE(module);
	end->raw = source == FAR_IN_BAND ? json_deep_copy(json_object_get(decoded, "raw")) : NULL;
	end->warnings = warnings_of(decoded);
	end->lanes = lanes;
	end->source = source;
	end->read_us = read_us;

	if (source == FAR_PASTED) {
		record_reading(port, end);
	} else if (is_wanted(end) && read_us >= end->wanted_us) {
		end->wanted_us = 0;
		record_reading(port_by_id(far_ends->ports, end->asker) ?: port, end);
	}
	return 0;
}

/* A reading revises the incident, and that revision must not ask for another. */
void far_on_incident(struct far_ends *far_ends, const struct port *port,
		     const struct incident_record *incident)
{
	const char *id = incident->id ?: "";
	uint64_t hash = hash_bytes(incident->flaps.value, id, strlen(id));
	struct far_end *own = far_end_of(far_ends, port->origin.port_id);
	struct far_end *end = far_end_of_fiber(far_ends, port);

	if (hash == own->incident || incident->closed)
		return;
	own->incident = hash;
	/* Under a storm, a later time would make every reading too old. */
	if (!is_wanted(end))
		end->wanted_us = clock_boot();
	TEXT_COPY(end->asker, port->origin.port_id);
	end->command_due = true;
}

json_t *far_reading_to_json(const struct far_end *end, int64_t now_us)
{
	if (!end->reading)
		return NULL;

	struct far_stamp stamp = stamp_at(end, now_us);
	json_t *far = codec_to_json(&far_stamp_schema, &stamp);

	reading_to_json(end->reading, far);
	json_put(far, "module", json_deep_copy(end->module));
	json_put(far, "raw", json_deep_copy(end->raw));
	json_put(far, "warnings", json_deep_copy(end->warnings));
	json_put(far, "lanes", end->lanes ? json_from_lanes(end->lanes) : NULL);
	json_put_flag(far, "lanes_assumed", true);
	return far;
}

static void far_prepare(struct visit *visit, void *state)
{
	const struct port *port = visit->turn.port;
	int64_t interval_us = IN_BAND_INTERVAL;

	if (is_wanted(far_end_of_fiber(visit->far_ends, port)))
		interval_us = IN_BAND_WANTED_INTERVAL;
	else if (engine_suspects(port->ports->recorder->engine, &port->origin))
		interval_us = IN_BAND_SUSPECT_INTERVAL;
	visit->in_band_interval_us = MIN(interval_us, visit->settings.far_end_interval_us);
}

/* Takes what the optic has heard from its partner, and gives the sample the latest reading. */
static void far_finish(struct visit *visit, void *state, struct partial *partial)
{
	struct far_end *end = far_end_of_fiber(visit->far_ends, visit->turn.port);
	const struct in_band_news *news = &visit->in_band;
	struct error ignored;

	if (news->far || news->far_silent)
		end->in_band_note = news->far_silent;
	if (news->far)
		(void)far_take(visit->far_ends, visit->turn.port, FAR_IN_BAND, news->far,
			       news->read_us, &ignored);
	if (news->local) {
		json_decref(end->local_telemetry);
		end->local_telemetry = json_incref(news->local);
	}

	if (end->reading && end->read_us / MILLISECOND <= visit->sample_us / MILLISECOND &&
	    visit->sample_us - end->read_us < MAX_SAMPLE_AGE) {
		visit->far = end->reading;
		visit->far_stamp = stamp_at(end, visit->sample_us);
	}
}

const struct sample_source far_end_source = {
	.name = "far-end",
	.in_snapshots = true,
	.prepare = far_prepare,
	.finish = far_finish,
};
