// SPDX-License-Identifier: GPL-2.0-or-later
/* far_end_command: the site's own way to ask the switch. */
#include "capture/single.h"
#include "core/hook.h"
#include "core/log.h"
#include "sources/far_private.h"

/* A switch that reboots opens an incident on every port at once. */
#define MAX_RUNNING 4
/* The least time between two runs for one optic, whatever happens to its link. */
#define MIN_SPACING (10 * SECOND)
/* Its text is parsed on the loop. A listing of every page of a module is a tenth of this. */
#define MAX_OUTPUT (512 * KIB)

static const struct port *port_on(const struct far_end *end)
{
	PORTS_EACH(port, end->all->ports)
		if (port->present && (text_equal(port->origin.port_id, end->id) ||
				      text_equal(port->parent_id, end->id)))
			return port;
	return NULL;
}

static int take_output(struct far_end *end, const struct port *port,
		       const struct hook_result *result, struct error *error)
{
	CLEANUP(json_decref) json_t *decoded = NULL;

	if (result->error)
		return error_set(error, result->error, "far_end_command failed: %s",
				 result->why.message);
	if (!result->output_size)
		return error_set(error, -ENODATA, "far_end_command printed nothing");

	/* A switch may print all of its ports. */
	struct optic_choice choice = { json_get_text(far_neighbour(end->all, port), "port"),
				       .or_reading = true };
	int r = capture_decode_optic(result->output, result->output_size, choice, &decoded, error)
			?: far_take(end->all, port, FAR_COMMAND, decoded, end->command_us, error);

	return r < 0 ? error_set(error, r, "far_end_command printed no reading: %s", error->message)
		     : 0;
}

static void on_done(void *context, const struct hook_result *result)
{
	struct far_end *end = context;
	const struct port *port = port_on(end);
	struct error error = {};

	end->command_running = false;
	end->all->commands_running--;
	if (result->error == -ECANCELED || !port)
		return;
	if (take_output(end, port, result, &error) == 0)
		error.message[0] = '\0';

	if (error.message[0] && !end->command_note.message[0])
		log_warning("%s: %s", port->origin.port, error.message);
	else if (!error.message[0] && end->command_note.message[0])
		log_info("%s: far_end_command works again", port->origin.port);
	end->command_note = error;
}

static void run(struct far_ends *far_ends, const struct port *port, struct far_end *end,
		const struct port_config *settings, int64_t now_us)
{
	CLEANUP(json_decref) json_t *input = must(json_object());

	json_put_text(input, "host", port->origin.host);
	json_put_text(input, "port", port->origin.port);
	json_put_text(input, "port_id", port->origin.port_id);
	json_put_text(input, "reason", end->wanted_us > end->command_us ? "incident" : "interval");
	json_put(input, "neighbour", json_deep_copy(far_neighbour(far_ends, port)));

	end->command_running = true;
	end->command_due = false;
	end->command_us = now_us;
	far_ends->commands_running++;
	hook_run(far_ends->loop, settings->far_end_command, input, settings->hook_timeout_us,
		 MAX_OUTPUT, on_done, end);
}

/* How long it has been due, or a negative time. */
static int64_t overdue(const struct port *port, const struct far_end *end, int64_t interval_us,
		       int64_t now_us)
{
	int64_t since_us = end->command_us ? now_us - end->command_us : interval_us;

	if (end->command_running || (!port->link.admin_up && !end->command_due))
		return -1;
	if (end->command_due && since_us >= MIN(MIN_SPACING, interval_us))
		return DAY + since_us;
	return since_us - interval_us;
}

/* Incidents first, and then the longest wait, so that commands that hang starve no port. */
static bool run_next(struct far_ends *far_ends, int64_t now_us)
{
	const struct port *next = NULL;
	int64_t longest_us = -1;

	PORTS_EACH(port, far_ends->ports) {
		struct port_config settings = port_settings(port);
		struct far_end *end = far_end_of_fiber(far_ends, port);

		if (!port->present)
			continue;
		if (!settings.far_end_command[0]) {
			end->command_note.message[0] = '\0';
			continue;
		}

		int64_t late_us = overdue(port, end, settings.far_end_interval_us, now_us);

		if (late_us > longest_us) {
			longest_us = late_us;
			next = port;
		}
	}
	if (!next)
		return false;

	struct port_config settings = port_settings(next);

	run(far_ends, next, far_end_of_fiber(far_ends, next), &settings, now_us);
	return true;
}

void far_poll_commands(struct far_ends *far_ends, int64_t now_us)
{
	/* The command is given the neighbour's names, so lldpd has the first word. */
	while (far_ends->lldp_asked && far_ends->commands_running < MAX_RUNNING &&
	       run_next(far_ends, now_us))
		continue;
}
