// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes ports down and brings them back. Only a site's hook can do that to an InfiniBand port. */
#include "actions/executor.h"
#include "actions/guard.h"
#include "base/text.h"
#include "core/hook.h"
#include "core/log.h"
#include "kernel/device.h"
#include "ports/description.h"
#include "ports/ib_link.h"

/* Some drivers refresh their counters only about once a second. */
#define SETTLE_TIME (3 * SECOND)
#define WATCH_TIME MINUTE
#define LIT_MW 0.05
#define LIT_SAMPLES 3

struct admin_job {
	struct action_context *context;
	struct record *request;
	struct link_info link;
	bool up;

	struct preflight preflight;
	bool checked;
	enum result result;
	struct error why;
};

/* Closing a port does not always drop the wire. Then the far end goes on sending into it, so a
 * port that we closed is watched through its next samples. */
struct closing {
	char id[ACTION_ID_SIZE]; /* of the admin-down whose effect is watched, or empty */
	int64_t at_us;
	double corrected;     /* FEC's count once it had settled, or -1 */
	unsigned lit_samples; /* in a row */
};

static const struct state_type closing_type = { .size = sizeof(struct closing) };

static void admin_run(void *job, void *kernel)
{
	struct admin_job *admin = job;
	const struct action_record *request = &admin->request->action;
	int r = admin->up ? 0 : preflight_take_guards(&admin->preflight, kernel, NULL);

	admin->checked = !admin->up && r == 0;
	if (admin->checked &&
	    !preflight_admit(&admin->preflight, &admin->link,
			     (struct waivers){ request->force, request->ignore_rdma },
			     &admin->why)) {
		admin->result = RESULT_REFUSED;
	} else {
		if (link_can(&admin->link, PORT_HAS_NETDEV))
			r = r ?: rtnl_set_admin(kernel, &admin->link, admin->up);
		admin->result = r < 0 ? RESULT_FAILED : RESULT_DONE;
		TEXT_COPY(admin->why.message, r < 0 ? rtnl_explain(r) : "");
	}
	/* Only the guard records need this, so the port does not wait for it. */
	if (admin->checked)
		(void)devlink_list(kernel, &admin->preflight.devlink);
}

static void on_hook_done(void *context, const struct hook_result *result)
{
	CLEANUP(free) struct admin_job *admin = context;
	struct ports *ports = admin->context->ports;
	struct port *port = port_by_id(ports, admin->request->origin.port_id);
	enum result failure = result->error == -ECANCELED ? RESULT_INTERRUPTED : RESULT_FAILED;

	if (port && port->present && !result->error)
		ib_link_on_hook(port, admin->up, clock_boot());
	port_set_changing(ports, admin->request->origin.port_id, false);
	action_answer(admin->context, admin->request, result->error ? failure : RESULT_DONE,
		      result->error ? result->why.message : NULL);
	record_free(admin->request);
}

/* It takes over the request. */
static void run_hook(const struct admin_job *admin, const struct port *port)
{
	struct port_config settings = port_settings(port);
	CLEANUP(json_decref) json_t *input = record_to_json(admin->request);

	port_set_changing(port->ports, port->origin.port_id, true);
	hook_run(admin->context->loop, settings.admin_hook, input, settings.hook_timeout_us, 0,
		 on_hook_done,
		 NEW(struct admin_job, admin->context, admin->request, .up = admin->up));
}

static void admin_done(void *job)
{
	struct admin_job *admin = job;
	const struct port *port = port_by_id(admin->context->ports, admin->request->origin.port_id);

	/* First, so that the engine knows the obstacle when it turns to the rule's next action. */
	if (admin->checked)
		guards_record(admin->context->ports, &admin->preflight);
	preflight_cleanup(&admin->preflight);
	if (port && !link_can(&admin->link, PORT_HAS_NETDEV) && admin->result == RESULT_DONE) {
		run_hook(admin, port);
		return;
	}
	if (port && !admin->up && admin->result == RESULT_DONE) {
		struct closing *closing = port_state(port, &closing_type);

		*closing = (struct closing){ .at_us = clock_boot(), .corrected = -1 };
		TEXT_COPY(closing->id, admin->request->action.id);
	}
	action_answer(admin->context, admin->request, admin->result, admin->why.message);
	record_free(admin->request);
}

static void set_admin(void *self, const struct record *request)
{
	struct action_context *context = self;
	const struct port *port = port_by_id(context->ports, request->origin.port_id);
	bool is_native = port && port->present && !link_can(&port->link, PORT_HAS_NETDEV);

	if (is_native && !port_settings(port).admin_hook[0]) {
		action_answer(context, request, RESULT_REFUSED, NO_ADMIN_HOOK);
		return;
	}
	if (!is_native && (!port || !port_has_netdev_here(port))) {
		action_answer(context, request, RESULT_FAILED, NO_NETDEV_HERE);
		return;
	}

	struct admin_job *admin = NEW(struct admin_job, context, record_copy(request), port->link,
				      .up = request->action.action == ACTION_RESTORE);

	if (is_native)
		ARRAY_ADD(admin->preflight.natives, (struct host_link){ .info = port->link });
	worker_submit_urgent(context->worker, admin_run, admin_done, admin);
}

/* FEC decodes only while both ends hold the link. -1 if the NIC does not count that. */
static double decoded_in(const struct reading *reading)
{
	static const enum metric counters[] = { METRIC_FEC_BINS, METRIC_FEC_BITS,
						METRIC_FEC_BLOCKS };

	for (size_t i = 0; reading && i < ARRAY_SIZE(counters); i++)
		if (reading_get(reading, counters[i], 0) >= 0)
			return reading_get(reading, counters[i], 0);
	return -1;
}

/* bnxt stops counting once it is closed. But an optic whose NIC has let go of the link has no
 * signal to send, and one whose partner has let go has none to lock to. */
static bool is_lit(const struct reading *reading, lane_set lanes)
{
	static const enum flag alarms[] = { FLAG_TX_LOS, FLAG_TX_LOL, FLAG_TX_DISABLED, FLAG_RX_LOS,
					    FLAG_RX_LOL };
	unsigned first = lanes ? __builtin_ctzll(lanes) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(alarms); i++)
		if (lanes_have(reading->flags[alarms[i]], first))
			return false;
	return reading->flag_read[FLAG_RX_LOS] &&
	       reading_get(reading, METRIC_TX_POWER, first) > LIT_MW &&
	       reading_get(reading, METRIC_RX_POWER, first) > LIT_MW;
}

static void watch_closing(void *self, const struct record *sample)
{
	struct action_context *context = self;
	const struct port *port = sample->type == RECORD_SAMPLE
					  ? port_by_id(context->ports, sample->origin.port_id)
					  : NULL;
	struct closing *closing = port ? port_state(port, &closing_type) : NULL;

	if (!closing || !closing->id[0] || sample->at.boot < closing->at_us + SETTLE_TIME)
		return;

	const struct reading *reading = sample->parts[PART_LOCAL];
	double decoded = decoded_in(reading);

	/* mlx5 goes on counting, which is the better sign: a laser may stay on without a link. */
	if (reading && reading_has_optic(reading) && !device_is_mlx5(port->facts.driver))
		closing->lit_samples = is_lit(reading, port_description(port).media_lanes)
					       ? closing->lit_samples + 1
					       : 0;
	if (port->link.admin_up || sample->at.boot > closing->at_us + WATCH_TIME) {
		closing->id[0] = '\0';
	} else if (closing->corrected < 0 && closing->lit_samples < LIT_SAMPLES) {
		closing->corrected = decoded;
	} else if (decoded > closing->corrected || closing->lit_samples >= LIT_SAMPLES) {
		const char *note =
			port->facts.vfs
				? "the wire is still up, so the far end may go on sending: virtual "
				  "functions can hold it up; shut the far port"
				: "the wire is still up, so the far end may go on sending: "
				  "shut the far port, or set the NIC to drop the link on close";

		log_warning("%s: %s", port->origin.port, note);
		action_answer_with(context, &port->origin,
				   &(struct action_record){ .id = closing->id,
							    .result = RESULT_DONE,
							    .note = note });
		closing->id[0] = '\0';
	}
}

const struct executor admin_down_executor = {
	.begin = set_admin,
	.undo = set_admin,
	.on_stored = watch_closing,
};
