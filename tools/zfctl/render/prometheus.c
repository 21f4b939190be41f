// SPDX-License-Identifier: GPL-2.0-or-later
#include "prometheus.h"

#include <math.h>

#include "base/text.h"
#include "zfctl/render/link_ends.h"
#include "zfctl/render/readings.h"

/* Takes over `labels`. What is unknown is left out, and a name that ends in _total is a counter. */
static void add(json_t *families, const char *name, const char *help, json_t *labels, double value)
{
	CLEANUP(free) char *full = must_format("zeroflap_%s", name);

	if (!isfinite(value)) {
		json_decref(labels);
		return;
	}
	if (!json_object_get(families, full))
		json_put(families, full,
			 json_pack("{ss ss s[]}", "type",
				   text_equal(strrchr(full, '_'), "_total") ? "counter" : "gauge",
				   "help", help, "samples"));
	json_array_append_new(json_object_get(json_object_get(families, full), "samples"),
			      json_pack("{so so}", "labels", labels ?: json_object(), "value",
					json_from_number(value)));
}

static json_t *copy_labels(json_t *labels, const json_t *from, const char *const *keys)
{
	for (; *keys; keys++)
		json_put_text(labels, *keys, json_get_text(from, *keys));
	return labels;
}

#define COPY_LABELS(labels, from, ...)                                                             \
	copy_labels(labels, from, (const char *const[]){ __VA_ARGS__, NULL })

/* Two namespaces can each have an eth0, so the name alone would not do. */
static json_t *labels_of(const json_t *port)
{
	return COPY_LABELS(must(json_object()), port, "port", "port_id");
}

static json_t *with_label(json_t *labels, const char *key, const char *value)
{
	json_put_text(labels, key, value);
	return labels;
}

static json_t *with_number(json_t *labels, const char *key, unsigned value)
{
	json_put(labels, key, json_from_format("%u", value));
	return labels;
}

struct exported {
	char name[96], help[96];
	double scale;
};

/* In base units, as Prometheus names them. `infix` goes before the unit. */
static struct exported export_of(enum metric metric, const char *prefix, const char *infix)
{
	static const struct {
		const char *unit, *name;
		double scale;
	} units[] = { { "C", "celsius", 1 },	 { "V", "volts", 1 },	  { "mW", "watts", 1e-3 },
		      { "mA", "amperes", 1e-3 }, { "dB", "decibels", 1 }, { "%", "ratio", 1e-2 } };
	const struct metric_info *info = &metric_table[metric];
	const char *last = strrchr(info->name, '_'), *unit = info->steps == RATIO ? "_ratio" : "";
	struct exported exported = { .scale = 1 };
	int stem = (int)(last - info->name);

	TEXT_APPEND(exported.help, "%s%s%s.", info->label, *prefix ? " at the far end" : "",
		    *infix ? ": the module's limits" : "");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(units[i].unit, info->unit)) {
			TEXT_APPEND(exported.name, "%s%.*s%s_%s", prefix, stem, info->name, infix,
				    units[i].name);
			exported.scale = units[i].scale;
			return exported;
		}
	/* Bits that were corrected are errors, and no amount of data to be given in bytes. */
	if (text_equal(last, "_bits"))
		TEXT_APPEND(exported.name, "%s%.*s_bit_errors_total", prefix, stem, info->name);
	else
		TEXT_APPEND(exported.name, "%s%s%s%s", prefix, info->name, infix,
			    metric_is_counter(metric) ? "_total" : unit);
	return exported;
}

/* The children of a split each hold the whole optic's reading, and export their own lanes. */
static bool owns_element(const json_t *port, enum metric metric, unsigned index)
{
	enum scope scope = metric_table[metric].scope;
	const json_t *lanes =
		json_object_get(port, scope == SCOPE_HOST_LANE ? "host_lanes" : "media_lanes");

	return (scope != SCOPE_MEDIA_LANE && scope != SCOPE_HOST_LANE) || !json_array_size(lanes) ||
	       json_to_lanes(lanes) >> index & 1;
}

static void add_reading(json_t *families, const json_t *port, const struct reading *reading,
			const char *prefix)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct exported exported = export_of(metric, prefix, "");

		for (unsigned i = 0; i < reading->length[metric]; i++) {
			if (!owns_element(port, metric, i))
				continue;

			json_t *labels = labels_of(port);

			if (metric_is_array(metric))
				with_number(labels, metric_element_name(metric),
					    metric_element_number(metric, i));
			add(families, exported.name, exported.help, labels,
			    reading_get(reading, metric, i) * exported.scale);
		}
	}
}

static void add_limits(json_t *families, const json_t *port)
{
	const json_t *thresholds = json_object_get(json_object_get(port, "module"), "thresholds");

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const json_t *limits = json_object_get(thresholds, metric_table[metric].name);
		struct exported exported = export_of(metric, "", "_limit");

		for (int limit = 0; limits && limit < LIMIT_COUNT; limit++)
			add(families, exported.name, exported.help,
			    with_label(labels_of(port), "limit", limit_names[limit]),
			    json_get_number(limits, limit_names[limit]) * exported.scale);
	}
}

static void add_readings(json_t *families, const json_t *port)
{
	static const char loss_help[] =
		"Light lost between the two ends, whose lanes are assumed to match.";
	const json_t *far = json_object_get(port, "far");
	CLEANUP(free) struct reading *ours = reading_of(port);
	CLEANUP(free) struct reading *theirs = reading_of(far);
	int64_t sampled = json_get_time(port, "sampled", -1);

	add(families, "sample_timestamp_seconds", "When the readings were taken.", labels_of(port),
	    sampled < 0 ? NAN : (double)sampled / SECOND);
	add_reading(families, port, ours, "");
	add_limits(families, port);
	add(families, "far_age_seconds", "The age of the far end's readings.",
	    COPY_LABELS(labels_of(port), far, "source"), json_get_number(far, "age_s"));
	add_reading(families, port, theirs, "far_");
	for (unsigned lane = 0; far && lane < ours->length[METRIC_RX_POWER]; lane++)
		for (int out = 0; out < 2 && owns_element(port, METRIC_RX_POWER, lane); out++)
			add(families, "fiber_loss_decibels", loss_help,
			    with_label(with_number(labels_of(port), "lane", lane + 1), "direction",
				       out ? "out" : "in"),
			    out ? lane_loss_db(ours, theirs, lane)
				: lane_loss_db(theirs, ours, lane));
}

static void add_identities(json_t *families, const json_t *port)
{
	const json_t *module = json_object_get(port, "module"),
		     *neighbour = json_object_get(port, "neighbour");

	add(families, "port_info", "What the port is.",
	    COPY_LABELS(labels_of(port), port, "driver", "nic_firmware", "fec", "parent"), 1);
	if (json_get_text(module, "standard"))
		add(families, "optic_info", "The optic in the port.",
		    COPY_LABELS(labels_of(port), module, "vendor", "part", "serial", "firmware",
				"standard"),
		    1);
	if (neighbour)
		add(families, "neighbour_info", "The far end, by LLDP.",
		    with_label(with_label(labels_of(port), "neighbour",
					  json_get_text(neighbour, "system")),
			       "neighbour_port", json_get_text(neighbour, "port")),
		    1);
}

static void add_health(json_t *families, const json_t *port)
{
	static const char *const states[] = { "ok", "warning", "critical", "unknown" };
	const json_t *verdict = json_object_get(port, "verdict"),
		     *outage = json_object_get(port, "outage");

	/* A port that is not in use has no health, so no alert needs to leave it out. */
	for (size_t i = 0; !json_get_flag(port, "unused") && i < ARRAY_SIZE(states); i++)
		add(families, "port_health", "1 for the state of a port that is in use.",
		    with_label(labels_of(port), "state", states[i]),
		    text_equal(json_get_text(port, "state"), states[i]));
	add(families, "port_held", "Whether zeroflapd has degraded the port or taken it down.",
	    labels_of(port), json_get_flag(port, "held"));
	add(families, "port_maintenance", "Whether the port's downs count as planned.",
	    labels_of(port), json_object_get(port, "maintenance") != NULL);
	if (verdict)
		add(families, "verdict_info", "The latest verdict on a port that is not ok.",
		    with_label(COPY_LABELS(labels_of(port), verdict, "side", "cause", "confidence"),
			       "verdict", json_get_text(verdict, "summary")),
		    1);
	add(families, "outage_median_seconds", "The likely length of the present outage.",
	    labels_of(port), json_get_number(outage, "median_s"));
	add(families, "outage_p95_seconds", "The 95th percentile of the present outage's length.",
	    labels_of(port), json_get_number(outage, "p95_s"));
	add(families, "outage_survival_ratio",
	    "The chance that the outage ends within the job's timeout.", labels_of(port),
	    json_get_number(outage, "chance_within_timeout"));
}

/* The parent of a port that we degraded has the capacity of its children. */
static bool is_counted_in_parent(const json_t *port, const json_t *ports)
{
	const char *parent = json_get_text(port, "parent");

	for (size_t i = 0; parent && i < json_array_size(ports); i++)
		if (text_equal(json_get_text(json_array_get(ports, i), "port_id"), parent))
			return !json_get_flag(json_array_get(ports, i), "unused");
	return false;
}

static void add_link(json_t *families, const json_t *port, const json_t *ports)
{
	const double bytes_per_megabit = 1e6 / 8;

	if (!text_equal(json_get_text(port, "link"), "absent"))
		add(families, "link_up", "Whether the link is up.", labels_of(port),
		    text_equal(json_get_text(port, "link"), "up"));
	add(families, "flaps_total", "Unplanned downs since the daemon started.", labels_of(port),
	    json_get_number(port, "flaps_total"));
	if (json_get_flag(port, "unused") || is_counted_in_parent(port, ports))
		return;
	add(families, "capacity_bytes_per_second", "What the port can carry now.", labels_of(port),
	    json_get_number(port, "capacity_mbps") * bytes_per_megabit);
	add(families, "full_capacity_bytes_per_second", "What the port can carry when it is whole.",
	    labels_of(port), json_get_number(port, "full_mbps") * bytes_per_megabit);
}

json_t *exposition_of(const json_t *status)
{
	const json_t *daemon = json_object_get(status, "daemon"),
		     *ports = json_object_get(status, "ports");
	json_t *families = must(json_object());

	add(families, "up", "Whether zeroflapd answered.", NULL, status != NULL);
	if (!status)
		return families;
	add(families, "daemon_info", "The daemon's version and mode.",
	    COPY_LABELS(must(json_object()), daemon, "version", "mode"), 1);
	add(families, "kernel_module_in_use", "Whether zeroflap.ko times the flaps.", NULL,
	    json_get_flag(daemon, "kernel_module"));
	add(families, "recording_complete", "Whether all records are being stored.", NULL,
	    !json_get_text(daemon, "store_error"));
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		add_identities(families, port);
		add_link(families, port, ports);
		add_health(families, port);
		add_readings(families, port);
	}
	return families;
}

static void print_labels(json_t *labels, FILE *out)
{
	char separator = '{', safe[512];
	const char *key;
	json_t *value;

	json_object_foreach(labels, key, value) {
		fprintf(out, "%c%s=\"", separator, key);
		TEXT_COPY(safe, json_string_value(value));
		for (const char *at = safe; *at; at++)
			fprintf(out, strchr("\\\"", *at) ? "\\%c" : "%c", *at);
		fputc('"', out);
		separator = ',';
	}
	if (separator == ',')
		fputc('}', out);
}

void exposition_print(json_t *families, FILE *out)
{
	const char *name;
	json_t *family;

	json_object_foreach(families, name, family) {
		const json_t *samples = json_object_get(family, "samples");

		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, json_get_text(family, "help"),
			name, json_get_text(family, "type"));
		for (size_t i = 0; i < json_array_size(samples); i++) {
			fputs(name, out);
			print_labels(json_object_get(json_array_get(samples, i), "labels"), out);
			fprintf(out, " %.15g\n",
				json_get_number(json_array_get(samples, i), "value"));
		}
	}
}
