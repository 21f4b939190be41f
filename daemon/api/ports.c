// SPDX-License-Identifier: GPL-2.0-or-later
/* Methods about the ports as they are now. */
#include <math.h>
#include <sys/utsname.h>

#include "api/call.h"
#include "base/text.h"
#include "base/version.h"
#include "model/infiniband.h"
#include "ports/description.h"
#include "ports/timed_edges.h"
#include "sources/far_end.h"
#include "sources/firmware.h"
#include "sources/neighbour.h"
#include "sources/optic.h"
#include "sources/sampler.h"

static int compare_ports(const void *a, const void *b)
{
	const struct port *left = *(struct port *const *)a, *right = *(struct port *const *)b;

	return strverscmp(left->origin.port, right->origin.port)
		       ?: strcmp(left->origin.port_id, right->origin.port_id);
}

void call_fail_port(struct call *call, const char *name)
{
	char known[200] = "";
	size_t count = 0;

	PORTS_EACH(port, call->api->ports)
		if (count++ < 8)
			TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", port->origin.port);
	call_fail(call, -ENOENT, "there is no port \"%.80s\"; zeroflapd watches %s%s", name,
		  known[0] ? known : "none", count > 8 ? " and more" : "");
}

struct port *call_get_port(struct call *call)
{
	const char *name = json_get_text(call->parameters, "port");
	struct port *port = port_by_name(call->api->ports, name);

	if (!port) {
		call_fail_port(call, name);
		return NULL;
	}
	PORTS_EACH(other, port->ports) {
		if (port->link.netns && other != port && other->present &&
		    text_equal(other->origin.port, name) &&
		    !text_equal(port->origin.port_id, name)) {
			call_fail(call, -ENOTUNIQ,
				  "more than one namespace has a port \"%s\"; use an id, such as "
				  "%s or %s",
				  name, port->origin.port_id, other->origin.port_id);
			return NULL;
		}
		if (other != port && other->present && port->facts.rdma &&
		    !text_equal(port->origin.port, name) &&
		    rdma_name_matches(name, other->facts.rdma) &&
		    !text_equal(other->facts.rdma, port->facts.rdma)) {
			call_fail(call, -ENOTUNIQ,
				  "%s has more than one port; name one, such as %s or %s", name,
				  port->origin.port, other->origin.port);
			return NULL;
		}
	}
	return port;
}

json_t *port_status(const struct port *port)
{
	enum rail_setting rail = port_settings(port).rail;
	json_t *object = port_to_json(port);

	json_put_text(object, "port_id", port->origin.port_id);
	engine_describe(port->ports->recorder->engine, &port->origin, object);
	if (rail != RAIL_AUTO)
		json_put(object, "rail", json_boolean(rail == RAIL_YES));
	return object;
}

json_t *host_status(const struct ports *ports,
		    json_t *(*describe)(const struct port *, const void *), const void *context)
{
	json_t *daemon = must(json_object()), *list = must(json_array());
	ARRAY_OF(const struct port *) sorted = {};

	if (ports->config->max_rails_left_out)
		json_put_integer(daemon, "max_rails_left_out", ports->config->max_rails_left_out);
	/* The children of a split that was undone are history. */
	PORTS_EACH(port, ports)
		if (port->present || port->absence.missing || !port->parent_id[0])
			ARRAY_ADD(sorted, port);
	ARRAY_SORT(sorted, compare_ports);
	ARRAY_EACH(port, sorted)
		json_array_append_new(list, describe(*port, context));
	ARRAY_CLEAR(sorted);
	return json_pack(
		"{so so so}", "daemon", daemon, "ports", list, "expectations",
		engine_describe_expectations(ports->recorder->engine, ports->recorder->host.host));
}

static json_t *summarise(const struct port *port, const void *context)
{
	const struct api *api = context;
	const struct merged_reading *merged = sampler_latest(port);
	const struct optic_reads *reads = optic_reads_of(port);
	int64_t sampled_us =
		merged_has(merged, &optic_source) ? reads->last_us : sampler_last_time(port);
	enum timing timing = link_can(&port->link, PORT_NOTIFIES) || port->has_events
				     ? TIMING_NOTICE
				     : TIMING_COUNTER;
	bool is_exact = port->link.kmod_id || (link_can(&port->link, PORT_NOTIFIES) &&
					       timed_edges_are_in_use(api->ports));
	json_t *object = port_status(port);

	json_put_text(object, "timing", code_name(&timing_codes, is_exact ? TIMING_EDGE : timing));
	if (sampled_us && port->present)
		json_put_time(object, "sampled", clock_moment(sampled_us).wall);
	if (reads->interval_us)
		json_put_number(object, "read_interval_s",
				round_significant(reads->interval_us / SECOND, 3));
	if (port->present && link_can(&port->link, PORT_HAS_NETDEV))
		json_put_integer(object, "ifindex", port->link.ifindex);
	if (port->present && port->link.mtu)
		json_put_integer(object, "mtu", port->link.mtu);
	reading_to_json(&merged->latest, object);
	firmware_describe(port, object);
	switch_describe(port, object);
	far_describe(api->far_ends, port, object);
	return object;
}

void method_status(struct call *call)
{
	const struct api *api = call->api;
	const struct config *config = api->ports->config;
	json_t *status = host_status(api->ports, summarise, api);
	json_t *daemon = json_object_get(status, "daemon");
	struct utsname system;

	if (uname(&system) == 0)
		json_put_text(daemon, "kernel", system.release);
	json_put_text(daemon, "version", ZEROFLAP_VERSION);
	json_put_text(daemon, "host", api->ports->recorder->host.host);
	json_put_time(daemon, "time", clock_now().wall);
	json_put_time(daemon, "started", clock_moment(api->schedule->started_us).wall);
	json_put_text(daemon, "mode", config->policy.enforce ? "enforce" : "observe");
	json_put(daemon, "kernel_module", json_boolean(api->ports->kmod_family));
	json_put(daemon, "ethtool_series", json_boolean(timed_edges_are_in_use(api->ports)));
	json_put_number(daemon, "read_budget", config->read_budget);
	json_put_number(daemon, "read_share",
			round_significant(schedule_share_used(api->schedule, clock_boot()), 3));
	json_put_text(daemon, "store_error", api->ports->recorder->trouble.why.message);
	call_reply(call, status);
}

static bool has_feature(const struct port *port, const char *name)
{
	const json_t *features = json_object_get(port_description(port).module->extra, "features");

	for (size_t i = 0; i < json_array_size(features); i++)
		if (text_equal(json_string_value(json_array_get(features, i)), name))
			return true;
	return false;
}

/* Why the optic gives no such reading; `by_command` is the feature that a write would unlock. */
static const char *optic_obstacle(const struct port *port, const char *by_command)
{
	struct port_record description = port_description(port);

	if (!link_can(&port->link, PORT_READS_OPTIC) && !description.module_note)
		return firmware_obstacle(port) ?: "the NIC's firmware does not tell it";
	if (description.module_note || codec_is_empty(&transceiver_schema, description.module))
		return description.module_note ?: "the module has not been read yet";
	if (has_feature(port, by_command) && optic_reads_of(port)->commands_obstacle)
		return optic_reads_of(port)->commands_obstacle;
	return has_feature(port, "vdm") || has_feature(port, by_command)
		       ? "the module has not reported it"
		       : "the module does not measure it";
}

/* The three readings that predict a flap are worth an explanation when they are missing. */
static json_t *explain_missing(const struct port *port, const struct reading *latest)
{
	const char *nic = port->link.netns ? "the NIC is in another namespace" : NULL;
	bool needs_write = has_feature(port, "snr-page") && optic_reads_of(port)->commands_obstacle;
	json_t *missing = must(json_object());

	if (!latest->length[METRIC_MEDIA_SNR])
		json_put(missing, "snr",
			 json_from_format(
				 "%s%s", needs_write ? "page 14h must be selected first, and " : "",
				 optic_obstacle(port, "snr-page")));
	if (!latest->length[METRIC_MEDIA_BER] && !latest->length[METRIC_FEC_BER])
		json_put(missing, "ber",
			 json_from_format("%s; from the optic: %s",
					  nic
						  ?: !latest->length[METRIC_FEC_BITS]
						     ? "the driver does not count corrected bits"
						     : "the NIC's takes a few seconds of link",
					  optic_obstacle(port, NULL)));
	if (!latest->length[METRIC_FEC_BINS])
		json_put(missing, "histogram",
			 json_from_format(
				 "%s; from the optic: %s",
				 nic ?: "the driver gives none (the first do in Linux 6.18)",
				 optic_obstacle(port, "cdb")));
	return missing;
}

void method_show(struct call *call)
{
	if (json_get_text(call->parameters, "at")) {
		method_show_past(call);
		return;
	}

	const struct port *port = call_get_port(call);

	if (!port)
		return;

	const struct merged_reading *merged = sampler_latest(port);
	CLEANUP(json_decref) json_t *summary = summarise(port, call->api);
	/* The summary shares parts of the port's own description. */
	json_t *object = json_deep_copy(summary);

	if (merged_has(merged, &optic_source))
		optic_describe_live(&port->optic->image, json_object_get(object, "module"));
	json_put(object, "unavailable", explain_missing(port, &merged->latest));
	json_put(object, "sources", merged_sources_to_json(merged));
	call_reply(call, json_pack("{so}", "port", object));
}

void method_dump(struct call *call)
{
	const struct port *port = call_get_port(call);

	if (port && port->optic->image.count)
		call_reply(call, json_pack("{so}", "pages", image_to_json(&port->optic->image)));
	else if (port)
		call_fail(call, -ENODATA, "%s: %s", port->origin.port,
			  port->facts.module_note ?: "its module has not been read");
}

static void monitor_record(struct call *call, const struct record *record)
{
	if ((!call->subject[0] || text_equal(call->subject, record->origin.port_id)) &&
	    (!record_is_telemetry(record) || json_get_flag(call->parameters, "samples")))
		call_continue(call, json_pack("{so}", "record", record_to_json(record)));
}

void monitor_follow(struct call *call)
{
	call->on_record = monitor_record;
}

void method_monitor(struct call *call)
{
	if (json_get_text(call->parameters, "port")) {
		const struct port *port = call_get_port(call);

		if (!port)
			return;
		TEXT_COPY(call->subject, port->origin.port_id);
	}
	call_continue(call, json_object());
	call->cursor = MIN(json_get_integer(call->parameters, "after", -1), SEQ_LIMIT);
	if (call->cursor < 0)
		monitor_follow(call);
	else
		monitor_catch_up(call);
}

void method_policy(struct call *call)
{
	call_reply(call, json_pack("{so}", "policy",
				   engine_describe_policy(call->api->ports->recorder->engine)
					   ?: json_object()));
}
