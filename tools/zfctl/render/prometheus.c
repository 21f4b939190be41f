// SPDX-License-Identifier: GPL-2.0-or-later
#include "prometheus.h"

#include "link_ends.h"
#include "model/infiniband.h"
#include "readings.h"

/* Where samples go, and the port that they are of, which is NULL for the daemon's own. */
struct scrape {
	json_t *families;
	const json_t *port;
};

static json_t *copy_labels(json_t *labels, const json_t *from, const char *const *keys)
{
	for (; *keys; keys++)
		json_put_text(labels, *keys, json_get_text(from, *keys));
	return labels;
}

#define COPY_LABELS(labels, from, ...)                                                             \
	copy_labels(labels, from, (const char *const[]){ __VA_ARGS__, NULL })

/* Returns the sample's labels, for more to be added. An unknown value is left out, and gives NULL.
 * A name that ends in _total is a counter. */
static json_t *add(struct scrape scrape, const char *name, const char *help, double value)
{
	if (!isfinite(value))
		return NULL;

	CLEANUP(free) char *full = must_format("zeroflap_%s", name);
	/* Two namespaces can each have an eth0, so the name alone would not do. */
	json_t *labels = COPY_LABELS(must(json_object()), scrape.port, "port", "port_id");

	json_put_text(labels, "rdma_device",
		      rdma_device_of(json_get_text(scrape.port, "rdma")
					     ?: json_get_text(scrape.port, "port"))
			      .text);
	if (!json_object_get(scrape.families, full))
		json_put(scrape.families, full,
			 json_pack("{ss ss s[]}", "type",
				   text_equal(strrchr(full, '_'), "_total") ? "counter" : "gauge",
				   "help", help, "samples"));
	json_array_append_new(
		json_object_get(json_object_get(scrape.families, full), "samples"),
		json_pack("{so so}", "labels", labels, "value", json_from_number(value)));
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
	lane_set own = scope == SCOPE_HOST_LANE	   ? lanes_at(port, "host_lanes")
		       : scope == SCOPE_MEDIA_LANE ? lanes_at(port, "media_lanes")
						   : 0;

	return !own || lanes_have(own, index);
}

static void add_reading(struct scrape scrape, const struct reading *reading, const char *prefix)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct exported exported = export_of(metric, prefix, "");

		for (unsigned i = 0; i < reading->length[metric]; i++) {
			double value = owns_element(scrape.port, metric, i)
					       ? reading_get(reading, metric, i)
					       : NAN;
			json_t *labels =
				add(scrape, exported.name, exported.help, value * exported.scale);

			if (metric_is_array(metric))
				json_put(labels, metric_element_name(metric),
					 json_from_format("%u", metric_element_number(metric, i)));
		}
	}
}

static void add_limits(struct scrape scrape, const json_t *thresholds)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct exported exported = export_of(metric, "", "_limit");

		for (int limit = 0; limit < LIMIT_COUNT; limit++)
			json_put_text(add(scrape, exported.name, exported.help,
					  limit_of(thresholds, metric, limit) * exported.scale),
				      "limit", limit_names[limit]);
	}
}

static void add_loss(struct scrape scrape, unsigned lane, const char *direction, double loss_db)
{
	json_t *labels =
		add(scrape, "fiber_loss_decibels",
		    "Light lost between the two ends, whose lanes are assumed to match.", loss_db);

	json_put(labels, "lane", json_from_format("%u", lane + 1));
	json_put_text(labels, "direction", direction);
}

static void add_readings(struct scrape scrape)
{
	const json_t *port = scrape.port, *far = json_object_get(port, "far");
	CLEANUP(free) struct reading *ours = reading_of(port);
	CLEANUP(free) struct reading *theirs = reading_of(far);
	int64_t sampled = json_get_time(port, "sampled", -1);

	add(scrape, "sample_timestamp_seconds", "When the readings were taken.",
	    sampled < 0 ? NAN : (double)sampled / SECOND);
	add_reading(scrape, ours, "");
	add_limits(scrape, thresholds_of(port));
	COPY_LABELS(add(scrape, "far_age_seconds", "The age of the far end's readings.",
			json_get_number(far, "age_s")),
		    far, "source");
	add_reading(scrape, theirs, "far_");
	if (!far_reading_of(port, ours, theirs))
		return;
	for (unsigned lane = 0; lane < ours->length[METRIC_RX_POWER]; lane++)
		if (owns_element(port, METRIC_RX_POWER, lane)) {
			add_loss(scrape, lane, "in", lane_loss_db(theirs, ours, lane));
			add_loss(scrape, lane, "out", lane_loss_db(ours, theirs, lane));
		}
}

static void add_identities(struct scrape scrape)
{
	const json_t *module = json_object_get(scrape.port, "module"),
		     *neighbour = json_object_get(scrape.port, "neighbour");

	COPY_LABELS(add(scrape, "port_info", "What the port is.", 1), scrape.port, "driver",
		    "nic_firmware", "fec", "parent");
	if (json_get_text(module, "standard"))
		COPY_LABELS(add(scrape, "optic_info", "The optic in the port.", 1), module,
			    "vendor", "part", "serial", "firmware", "standard");

	json_t *labels =
		add(scrape, "neighbour_info", "The far end, by LLDP.", neighbour ? 1 : NAN);

	json_put_text(labels, "neighbour", json_get_text(neighbour, "system"));
	json_put_text(labels, "neighbour_port", json_get_text(neighbour, "port"));
}

static void add_health(struct scrape scrape)
{
	static const enum health states[] = { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL,
					      HEALTH_UNKNOWN };
	const json_t *port = scrape.port, *verdict = json_object_get(port, "verdict"),
		     *outage = json_object_get(port, "outage");

	/* A port that is not in use has no health, so no alert needs to leave it out. */
	for (size_t i = 0; !json_get_flag(port, "unused") && i < ARRAY_SIZE(states); i++)
		json_put_text(add(scrape, "port_health",
				  "1 for the state of a port that is in use.",
				  code_at(port, "state", health) == states[i]),
			      "state", code_name(&health_codes, states[i]));
	add(scrape, "port_held", "Whether zeroflapd has degraded the port or taken it down.",
	    json_get_flag(port, "held"));
	add(scrape, "port_maintenance", "Whether the port's downs count as planned.",
	    json_object_get(port, "maintenance") != NULL);

	json_t *labels = add(scrape, "verdict_info", "The latest verdict on a port that is not ok.",
			     verdict ? 1 : NAN);

	COPY_LABELS(labels, verdict, "side", "cause", "confidence");
	json_put_text(labels, "verdict", json_get_text(verdict, "summary"));
	json_put_text(labels, "candidates",
		      join_texts(json_object_get(verdict, "candidates"), ",").text);
	for (enum side side = SIDE_HOST; side < SIDE_UNKNOWN; side++)
		json_put_text(add(scrape, "verdict_odds",
				  "The chance that the fault is on that side.",
				  json_get_number(json_object_get(verdict, "odds"),
						  code_name(&side_codes, side))),
			      "side", code_name(&side_codes, side));
	add(scrape, "outage_median_seconds", "The likely length of the present outage.",
	    json_get_number(outage, "median_s"));
	add(scrape, "outage_p95_seconds", "The 95th percentile of the present outage's length.",
	    json_get_number(outage, "p95_s"));
	add(scrape, "outage_survival_ratio",
	    "The chance that the outage ends within the job's timeout.",
	    json_get_number(outage, "chance_within_timeout"));
}

/* The parent of a port that we degraded has the capacity of its children. */
static bool is_counted_in_parent(const json_t *port, const json_t *ports)
{
	const char *parent = json_get_text(port, "parent");

	JSON_EACH(other, parent ? ports : NULL)
		if (text_equal(json_get_text(other, "port_id"), parent))
			return !json_get_flag(other, "unused");
	return false;
}

/* What either the NIC or its slot cannot do is no lack. */
static double pcie_share(const json_t *pcie, const char *now, const char *of_nic,
			 const char *of_slot)
{
	return json_get_number(pcie, now) /
	       fmin(json_get_number(pcie, of_nic), json_get_number(pcie, of_slot));
}

static void add_link(struct scrape scrape, const json_t *ports)
{
	const double bytes_per_megabit = 1e6 / 8;
	const json_t *port = scrape.port, *pcie = json_object_get(port, "pcie");
	enum link_state link = code_at(port, "link", link);

	if (link != LINK_ABSENT)
		add(scrape, "link_up", "Whether the link is up.", link == LINK_UP);
	JSON_EACH(name, json_object_get(port, "stuck_counters"))
		json_put_text(
			add(scrape, "counter_stuck", "1 for a counter that is at its top.", 1),
			"counter", json_string_value(name));
	if (code_at(port, "layer", layer) == LAYER_INFINIBAND && link != LINK_ABSENT)
		add(scrape, "awaits_subnet_manager",
		    "Whether the link has trained, but is not active.",
		    code_at(port, "ib_state", ib_condition) == IB_NO_MANAGER);
	add(scrape, "pcie_capacity_ratio",
	    "The share of its possible bandwidth that the NIC's PCIe link has.",
	    pcie_share(pcie, "width", "max_width", "slot_width") *
		    pcie_share(pcie, "speed_gts", "max_speed_gts", "slot_speed_gts"));
	add(scrape, "flaps_total", "Unplanned downs since the daemon started.",
	    json_get_number(port, "flaps_total"));
	if (json_get_flag(port, "unused") || is_counted_in_parent(port, ports))
		return;
	add(scrape, "capacity_bytes_per_second", "What the port can carry now.",
	    json_get_number(port, "capacity_mbps") * bytes_per_megabit);
	add(scrape, "full_capacity_bytes_per_second", "What the port can carry when it is whole.",
	    json_get_number(port, "full_mbps") * bytes_per_megabit);
}

json_t *prometheus_families(const json_t *status)
{
	const json_t *daemon = json_object_get(status, "daemon"),
		     *ports = json_object_get(status, "ports");
	struct scrape scrape = { .families = must(json_object()) };

	add(scrape, "up", "Whether zeroflapd answered.", status != NULL);
	if (!status)
		return scrape.families;
	COPY_LABELS(add(scrape, "daemon_info", "The daemon's version and mode.", 1), daemon,
		    "version", "mode");
	add(scrape, "kernel_module_in_use", "Whether zeroflap.ko times the flaps.",
	    json_get_flag(daemon, "kernel_module"));
	add(scrape, "recording_complete",
	    "Whether all records are being stored, and no damage was found lately.",
	    !json_get_text(daemon, "store_error"));
	JSON_EACH(expected, json_object_get(status, "expectations")) {
		double lacking =
			json_get_number(expected, "ports") - json_get_number(expected, "found");
		json_t *labels =
			add(scrape, "ports_lacking",
			    "How many of the ports that the site expects are not in use, after the "
			    "grace.",
			    code_at(expected, "state", health) == HEALTH_CRITICAL ? lacking : 0);

		COPY_LABELS(labels, expected, "pattern");
		json_put(labels, "expectation", json_from_format("%zu", expected_index + 1));
	}
	JSON_EACH(port, ports) {
		scrape.port = port;
		add_identities(scrape);
		add_link(scrape, ports);
		add_health(scrape);
		add_readings(scrape);
	}
	return scrape.families;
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

void prometheus_print(json_t *families, FILE *out)
{
	const char *name;
	json_t *family;

	json_object_foreach(families, name, family) {
		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, json_get_text(family, "help"),
			name, json_get_text(family, "type"));
		JSON_EACH(sample, json_object_get(family, "samples")) {
			fputs(name, out);
			print_labels(json_object_get(sample, "labels"), out);
			fprintf(out, " %.15g\n", json_get_number(sample, "value"));
		}
	}
}
