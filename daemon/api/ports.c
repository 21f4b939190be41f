// SPDX-License-Identifier: GPL-2.0-or-later
/* Methods about the ports as they are now. */
#include <math.h>
#include <sys/utsname.h>

#include "api/call.h"
#include "base/text.h"
#include "base/version.h"
#include "clock.h"
#include "collect/schedule.h"
#include "collect/watch.h"
#include "far/far.h"
#include "recorder.h"

static int compare_ports(const void *a, const void *b)
{
	const struct port *left = *(struct port *const *)a, *right = *(struct port *const *)b;

	return strverscmp(left->origin.port, right->origin.port)
		       ?: strcmp(left->origin.port_id, right->origin.port_id);
}

void call_fail_port(struct call *call, const char *name)
{
	const struct manager *manager = call->manager;
	char known[200] = "";

	for (size_t i = 0; i < manager->port_count && i < 8; i++)
		TEXT_APPEND(known, "%s%s", i ? ", " : "", manager->ports[i]->origin.port);
	call_fail(call, -ENOENT, "there is no port \"%.80s\"; zeroflapd watches %s%s", name,
		  known[0] ? known : "none", manager->port_count > 8 ? " and more" : "");
}

struct port *call_get_port(struct call *call)
{
	const char *name = json_get_text(call->parameters, "port");
	struct port *port = port_by_name(call->manager, name);

	if (!port) {
		call_fail_port(call, name);
		return NULL;
	}
	for (size_t i = 0; port->link.netns && i < call->manager->port_count; i++) {
		const struct port *other = call->manager->ports[i];

		if (other != port && other->present && text_equal(other->origin.port, name) &&
		    !text_equal(port->origin.port_id, name)) {
			call_fail(call, -ENOTUNIQ,
				  "more than one namespace has a port \"%s\"; use an id, such as "
				  "%s or %s",
				  name, port->origin.port_id, other->origin.port_id);
			return NULL;
		}
	}
	return port;
}

static json_t *summarise(const struct manager *manager, const struct port *port)
{
	json_t *object = port_to_json(port);
	int64_t sampled_us =
		reading_has_optic(&port->latest) ? port->optic_read_us : port->sampled_us;

	json_put_text(object, "port_id", port->origin.port_id);
	engine_describe(manager->engine, &port->origin, object);
	json_put_text(object, "timing",
		      port->link.module_id ? "edge"
		      : port->link.ifindex ? "notice"
					   : "counter");
	if (sampled_us && port->present)
		json_put_time(object, "sampled", clock_moment(sampled_us).wall);
	if (port->optic_interval_us)
		json_put_number(object, "read_interval_s",
				round_significant(port->optic_interval_us / SECOND, 3));
	if (port->present && port->link.ifindex)
		json_put_integer(object, "ifindex", port->link.ifindex);
	if (port->present && port->link.mtu)
		json_put_integer(object, "mtu", port->link.mtu);
	reading_to_json(&port->latest, object);
	far_describe(manager, port, object);
	return object;
}

void method_status(struct call *call)
{
	struct manager *manager = call->manager;
	json_t *daemon = must(json_object()), *ports = must(json_array());
	struct utsname system;

	if (uname(&system) == 0)
		json_put_text(daemon, "kernel", system.release);
	json_put_text(daemon, "version", ZEROFLAP_VERSION);
	json_put_text(daemon, "host", manager->host.host);
	json_put_time(daemon, "time", clock_now().wall);
	json_put_time(daemon, "started", clock_moment(manager->started_boot_us).wall);
	json_put_text(daemon, "mode", manager->config.policy.enforce ? "enforce" : "observe");
	json_put(daemon, "kernel_module", json_boolean(watch_module_family(manager->watch)));
	json_put_number(daemon, "read_budget", manager->config.read_budget);
	json_put_number(daemon, "read_share", round_significant(schedule_share_used(manager), 3));
	json_put_text(daemon, "store_error", recorder_trouble(manager->recorder));

	if (manager->port_count)
		qsort(manager->ports, manager->port_count, sizeof(struct port *), compare_ports);
	/* The children of a split that was undone are history. */
	for (size_t i = 0; i < manager->port_count; i++)
		if (manager->ports[i]->present || !manager->ports[i]->parent_id[0])
			json_array_append_new(ports, summarise(manager, manager->ports[i]));
	call_reply(call, json_pack("{so so}", "daemon", daemon, "ports", ports));
}

static bool has_feature(const json_t *module, const char *name)
{
	const json_t *features = json_object_get(module, "features");

	for (size_t i = 0; i < json_array_size(features); i++)
		if (text_equal(json_string_value(json_array_get(features, i)), name))
			return true;
	return false;
}

/* Why the optic gives no such reading; `by_command` is the feature that a write would unlock. */
static const char *optic_obstacle(const struct port *port, const json_t *object,
				  const char *by_command)
{
	const json_t *module = json_object_get(object, "module");

	if (!json_object_size(module) || json_object_get(object, "module_note"))
		return json_get_text(object, "module_note")
			       ?: port->link.ifindex ? "the module has not been read yet"
						     : "InfiniBand modules cannot be read";
	if (by_command && has_feature(module, by_command) && port->commands_obstacle)
		return port->commands_obstacle;
	return has_feature(module, "vdm") || (by_command && has_feature(module, by_command))
		       ? "the module has not reported it"
		       : "the module does not measure it";
}

/* The three readings that predict a flap are worth an explanation when they are missing. */
static json_t *explain_missing(const struct port *port, const json_t *object)
{
	const struct reading *latest = &port->latest;
	const char *nic = port->link.netns ? "the NIC is in another namespace" : NULL;
	bool needs_write = has_feature(json_object_get(object, "module"), "snr-page") &&
			   port->commands_obstacle;
	json_t *missing = must(json_object());

	if (!latest->length[METRIC_MEDIA_SNR])
		json_put(missing, "snr",
			 json_from_format(
				 "%s%s", needs_write ? "page 14h must be selected first, and " : "",
				 optic_obstacle(port, object, "snr-page")));
	if (!latest->length[METRIC_MEDIA_BER] && !latest->length[METRIC_FEC_BER])
		json_put(missing, "ber",
			 json_from_format("%s; from the optic: %s",
					  nic
						  ?: !latest->length[METRIC_FEC_BITS]
						     ? "the driver does not count corrected bits"
						     : "the NIC's takes a few seconds of link",
					  optic_obstacle(port, object, NULL)));
	if (!latest->length[METRIC_FEC_BINS])
		json_put(missing, "histogram",
			 json_from_format(
				 "%s; from the optic: %s",
				 nic ?: "the driver gives none (the first do in Linux 6.18)",
				 optic_obstacle(port, object, "cdb")));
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

	json_t *object = summarise(call->manager, port);

	if (reading_has_optic(&port->latest))
		optic_describe_live(&port->image, json_object_get(object, "module"));
	json_put(object, "unavailable", explain_missing(port, object));
	call_reply(call, json_pack("{so}", "port", object));
}

void method_dump(struct call *call)
{
	const struct port *port = call_get_port(call);

	if (port && port->image.count)
		call_reply(call, json_pack("{so}", "pages", image_to_json(&port->image)));
	else if (port)
		call_fail(call, -ENODATA, "%s: %s", port->origin.port,
			  json_get_text(port->optic_facts, "module_note")
				  ?: "its module has not been read");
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
				   engine_describe_policy(call->manager->engine) ?: json_object()));
}
