// SPDX-License-Identifier: GPL-2.0-or-later
#include "actions/steps.h"

#include "base/text.h"
#include "core/hook.h"
#include "core/log.h"

#define POLL_INTERVAL (200 * MILLISECOND)
#define UDEV_PATIENCE (5 * SECOND)
#define MAX_RETRY_DELAY HOUR

static void on_step_stored(void *context);

void degrade_free(struct degrade *degrade)
{
	map_remove(&degrade->all->by_port_id, degrade->txn.origin.port_id);
	timer_clear(&degrade->timer);
	json_decref(degrade->txn.context);
	free(degrade);
}

static void save(struct degrade *degrade, json_t *stolen)
{
	CLEANUP(free)
	char *key = must_format(TRANSACTION_KEY_PREFIX "%s", degrade->txn.origin.port_id);

	recorder_save(degrade->context->ports->recorder, key, stolen);
}

struct port_config degrade_settings(const struct degrade *degrade)
{
	const struct transaction *txn = &degrade->txn;
	const struct port *port = port_by_id(degrade->context->ports, txn->origin.port_id);

	return config_for_rdma_port(degrade->context->ports->config,
				    (const char *const[]){ txn->origin.port_id, txn->origin.port,
							   txn->first_name, NULL },
				    port ? port->facts.rdma : NULL);
}

static void job_done(void *data)
{
	struct degrade_job *job = data;

	if (!job->loop->stopping)
		job->done(job->degrade, job);
	preflight_cleanup(&job->preflight);
	json_decref(job->routing);
}

void degrade_submit(struct degrade *degrade, job_run_fn run,
		    void (*done)(struct degrade *degrade, struct degrade_job *job))
{
	const struct action_context *context = degrade->context;
	struct degrade_job *job = NEW(struct degrade_job, degrade, context->loop, context->host,
				      degrade->txn, .done = done);
	const struct port *port = port_by_id(context->ports, degrade->txn.origin.port_id);

	job->txn.context = NULL;
	job->may_read_optic =
		port && !port->share.parts && degrade_settings(degrade).module_reads != READS_OFF;
	job->patient = clock_boot() < degrade->step_began_us + UDEV_PATIENCE;
	worker_submit_urgent(context->worker, run, job_done, job);
}

void steps_go_to(struct degrade *degrade, enum step step)
{
	degrade->txn.step = step;
	degrade->txn.switched |= step == STEP_SWITCH;
	degrade->step_began_us = clock_boot();
	if (!degrade->txn.far_end_only)
		TEXT_COPY(degrade->txn.origin.boot_id,
			  degrade->context->ports->recorder->host.boot_id);
	port_set_changing(degrade->context->ports, degrade->txn.origin.port_id, true);
	save(degrade, transaction_to_json(&degrade->txn));
	recorder_then(degrade->context->ports->recorder, on_step_stored, degrade);
}

/* The outcome and what remains of the change are stored together. */
void steps_finish(struct degrade *degrade, enum result result, const char *why, bool held)
{
	struct transaction *txn = &degrade->txn;
	struct action_record outcome = {};

	codec_copy(&action_schema, &outcome,
		   &(struct action_record){ .id = txn->id, .result = result, .why = why });
	if (result == RESULT_DONE && !txn->far_end_only)
		transaction_describe_result(txn, &degrade->layout, &outcome);
	port_set_changing(degrade->context->ports, txn->origin.port_id, false);
	action_answer_with(degrade->context, &txn->origin, &outcome);
	codec_clear(&action_schema, &outcome);
	if (held) {
		txn->step = STEP_HELD;
		degrade->busy = false;
		save(degrade, transaction_to_json(txn));
		timer_set(&degrade->timer,
			  clock_boot() + MAX(degrade->retry_delay_us, REVIEW_INTERVAL));
	} else {
		save(degrade, json_null());
		degrade_free(degrade);
	}
}

static void back_off(struct degrade *degrade)
{
	degrade->retry_delay_us =
		CLAMP(2 * degrade->retry_delay_us, REVIEW_INTERVAL, MAX_RETRY_DELAY);
}

void steps_roll_back(struct degrade *degrade, const char *why)
{
	log_warning("%s: rolling back: %s", degrade->txn.origin.port, why);
	TEXT_COPY(degrade->txn.why.message, why);
	degrade->txn.rolling_back = true;
	steps_go_to(degrade, STEP_FAR_END);
}

void steps_finish_rollback(struct degrade *degrade, const char *missing)
{
	struct transaction *txn = &degrade->txn;
	const char *trouble = txn->rollback_trouble.message;
	struct short_text mode = breakout_mode(&txn->breakout, transaction_degrades(txn));
	struct error why = txn->why;

	if (degrade->driver_refused && !trouble[0]) {
		degrade_prepare(degrade);
		return;
	}
	if (trouble[0])
		TEXT_APPEND(why.message, "; while going back to %s, %s", mode.text, trouble);
	else
		TEXT_APPEND(why.message, "; both ends were put back to %s", mode.text);
	if (missing)
		TEXT_APPEND(why.message, "; the link is down%s",
			    trouble[0] ? ", so that will be tried again" : "");
	txn->unsettled = missing && trouble[0];
	if (txn->unsettled) {
		txn->switched &= txn->half_back;
		txn->half_back = degrade->driver_refused = false;
		back_off(degrade);
	}
	steps_finish(degrade, txn->unsettled ? RESULT_FAILED : RESULT_ROLLED_BACK, why.message,
		     txn->restoring || txn->unsettled);
}

/* `failure` is NULL if the step worked. A rollback goes on whatever happens. */
static void end_step(struct degrade *degrade, const char *failure)
{
	struct transaction *txn = &degrade->txn;

	if (txn->far_end_only) {
		back_off(degrade);
		steps_finish(degrade, failure ? RESULT_FAILED : RESULT_DONE,
			     failure ?: "the port was found whole, so the far end was put back",
			     failure);
	} else if (failure && !txn->rolling_back) {
		degrade->driver_refused = txn->step == STEP_SWITCH && degrade->requested &&
					  txn->breakout.way == WAY_SPLIT;
		steps_roll_back(degrade, failure);
	} else if (txn->step == STEP_AWAIT_LINKS && txn->rolling_back) {
		steps_finish_rollback(degrade, failure);
	} else if (txn->step == STEP_AWAIT_LINKS) {
		txn->has_children = !degrade->layout.whole;
		steps_finish(degrade, RESULT_DONE, NULL, !txn->restoring);
	} else {
		txn->half_back |= failure && txn->step != STEP_FAR_END;
		if (failure && !txn->rollback_trouble.message[0])
			TEXT_COPY(txn->rollback_trouble.message, failure);
		steps_go_to(degrade,
			    txn->rolling_back && !txn->switched ? STEP_AWAIT_LINKS : txn->step + 1);
	}
}

static void on_hook_done(void *context, const struct hook_result *result)
{
	if (result->error != -ECANCELED)
		end_step(context, result->error ? result->why.message : NULL);
}

/* A reload may have taken the setting `key` away since the change began. */
static void run_hook(struct degrade *degrade, const char *key, const char *command,
		     const struct link_layout *layout)
{
	if (!command[0]) {
		CLEANUP(free) char *why = must_format("no %s is set", key);

		end_step(degrade, why);
		return;
	}

	CLEANUP(json_decref) json_t *input = transaction_describe_for_hook(&degrade->txn, layout);

	hook_run(degrade->context->loop, command, input, degrade_settings(degrade).hook_timeout_us,
		 0, on_hook_done, degrade);
}

/* A device that was never replaced has lost nothing, and what people did to it stands. */
static bool is_replaced(const struct transaction *txn, const struct link_layout *layout)
{
	return layout->links[0].host.info.ifindex != txn->first_ifindex;
}

/* A driver that takes no number of lanes may make the slower link out of all of them. */
static int check_lanes(struct degrade_job *step, struct kernel *kernel)
{
	const struct transaction *txn = &step->txn;
	unsigned wanted = txn->breakout.host_lanes / txn->breakout.parts;

	if (!step->layout.whole || txn->restoring || txn->rolling_back)
		return 0;

	unsigned lanes = step->host->count_lanes(kernel, step->layout.links[0].host.info.ifindex,
						 step->may_read_optic);

	return lanes > wanted
		       ? error_set(&step->error, -ERANGE,
				   "the slower link came up on %u lanes and not on %u, so it "
				   "may still use the bad one",
				   lanes, wanted)
		       : 0;
}

/* -EAGAIN asks for another try, until the deadline. */
static void step_run(void *job, void *kernel)
{
	struct degrade_job *step = job;
	const struct transaction *txn = &step->txn;

	if (txn->step == STEP_SWITCH) {
		step->result = step->host->switch_mode(kernel, &txn->saved, &txn->breakout,
						       transaction_degrades(txn), &step->error);
	} else if (step->host->read_layout(kernel, &txn->saved, &step->layout, &step->error) < 0) {
		step->result = -EAGAIN;
	} else if (txn->step == STEP_AWAIT_LINKS) {
		step->result = transaction_has_arrived(txn, &step->layout, &step->error)
				       ? check_lanes(step, kernel)
				       : -EAGAIN;
	} else if (!step->layout.count ||
		   (step->patient && step->host->awaits_udev(&step->layout))) {
		step->result =
			error_set(&step->error, -EAGAIN, "the port's devices did not appear");
	} else if (txn->step == STEP_CONFIGURE && is_replaced(txn, &step->layout)) {
		step->result = step->host->configure_links(kernel, &txn->saved, &txn->breakout,
							   &step->layout, &step->error);
	}
}

static void step_done(struct degrade *degrade, struct degrade_job *step)
{
	const struct transaction *txn = &degrade->txn;
	struct port_config settings = degrade_settings(degrade);
	/* A link that was down before has no reason to be up after a rollback. */
	bool hopeless = txn->rolling_back && !txn->restoring && !txn->saved.link.up &&
			txn->step == STEP_AWAIT_LINKS;

	degrade->layout = step->layout;
	if (step->result == -EAGAIN && !hopeless &&
	    clock_boot() < degrade->step_began_us + settings.degrade_deadline_us) {
		timer_set(&degrade->timer, clock_boot() + POLL_INTERVAL);
	} else if (step->result == 0 && txn->step == STEP_ADDRESSES &&
		   is_replaced(txn, &step->layout)) {
		run_hook(degrade, "address_hook", settings.address_hook, &degrade->layout);
	} else {
		if (step->result == -EAGAIN)
			TEXT_APPEND(step->error.message, " within %s",
				    duration_format(settings.degrade_deadline_us).text);
		end_step(degrade, step->result < 0 ? step->error.message : NULL);
	}
}

void steps_take(struct degrade *degrade)
{
	const struct transaction *txn = &degrade->txn;
	struct port_config settings = degrade_settings(degrade);

	if (txn->step == STEP_FAR_END)
		run_hook(degrade, "far_end_hook", settings.far_end_hook, NULL);
	else if (txn->step == STEP_SWITCH && txn->breakout.way == WAY_COMMAND)
		run_hook(degrade, "degrade_command", settings.degrade_command, NULL);
	else if (txn->step == STEP_ADDRESSES &&
		 (!settings.address_hook[0] || txn->breakout.way == WAY_SLOWER_LINK))
		end_step(degrade, NULL);
	else
		degrade_submit(degrade, step_run, step_done);
}

static void on_step_stored(void *context)
{
	struct degrade *degrade = context;
	const struct transaction *txn = &degrade->txn;
	const struct store_trouble *trouble = &degrade->context->ports->recorder->trouble;
	struct error why;

	if (degrade->context->loop->stopping)
		return;
	/* Once either end has changed, stopping would do more harm than going on. */
	if (degrade->requested && txn->step == STEP_FAR_END && !txn->rolling_back &&
	    trouble->with_ledger) {
		error_describe(&why, "its steps cannot be stored: %s", trouble->why.message);
		steps_finish(degrade, RESULT_REFUSED, why.message, false);
		return;
	}
	log_info("%s: going %sto %s, step %s", txn->origin.port, txn->rolling_back ? "back " : "",
		 breakout_mode(&txn->breakout, transaction_degrades(txn)).text,
		 transaction_step_name(txn));
	steps_take(degrade);
}

void steps_begin(struct degrade *degrade, bool restoring)
{
	struct transaction *txn = &degrade->txn;

	txn->restoring = restoring;
	txn->rolling_back = txn->switched = txn->half_back = txn->unsettled = false;
	txn->why.message[0] = txn->rollback_trouble.message[0] = '\0';
	degrade->driver_refused = false;
	steps_go_to(degrade, STEP_FAR_END);
}
