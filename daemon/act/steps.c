// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/steps.h"

#include "act/act.h"
#include "base/text.h"
#include "clock.h"
#include "hook.h"
#include "log.h"
#include "recorder.h"

#define POLL_INTERVAL (200 * MILLISECOND)
#define UDEV_PATIENCE (5 * SECOND)
#define MAX_RETRY_DELAY HOUR

static void on_step_stored(struct manager *manager, void *context);

void degrade_free(struct degrade *degrade)
{
	struct degrade **link = &degrade->manager->degrades;

	while (*link != degrade)
		link = &(*link)->next;
	*link = degrade->next;
	sd_event_source_disable_unref(degrade->timer);
	json_decref(degrade->change.context);
	json_decref(degrade->request);
	free(degrade);
}

static void save(struct degrade *degrade, json_t *stolen)
{
	CLEANUP(free)
	char *key = must_format(CHANGE_KEY_PREFIX "%s", degrade->change.origin.port_id);

	recorder_save(degrade->manager, key, stolen);
}

struct port_config degrade_settings(const struct degrade *degrade)
{
	const struct change *change = &degrade->change;

	return config_for_port(&degrade->manager->config,
			       (const char *const[]){ change->origin.port_id, change->origin.port,
						      change->first_name, NULL });
}

void degrade_submit(struct degrade *degrade, void (*run)(struct job *), void (*done)(struct job *))
{
	struct degrade_job *job = must_calloc(1, sizeof(*job));

	job->job = (struct job){ .run = run, .done = done, .manager = degrade->manager };
	job->degrade = degrade;
	job->change = degrade->change;
	job->change.context = NULL;
	job->patient = clock_boot() < degrade->step_began_us + UDEV_PATIENCE;
	worker_submit_urgent(degrade->manager->kernel_worker, &job->job);
}

void degrade_job_free(struct degrade_job *job)
{
	survey_cleanup(&job->survey);
	json_decref(job->routing);
	free(job);
}

void steps_go_to(struct degrade *degrade, enum step step)
{
	degrade->change.step = step;
	degrade->change.switched |= step == STEP_SWITCH;
	degrade->step_began_us = clock_boot();
	if (!degrade->change.far_end_only)
		TEXT_COPY(degrade->change.origin.boot_id, degrade->manager->host.boot_id);
	port_set_changing(degrade->manager, degrade->change.origin.port_id, true);
	save(degrade, change_to_json(&degrade->change));
	recorder_then(degrade->manager, on_step_stored, degrade);
}

/* The outcome and what remains of the change are stored together. */
void steps_finish(struct degrade *degrade, const char *result, const char *why, bool held)
{
	struct change *change = &degrade->change;
	struct manager *manager = degrade->manager;
	struct record *outcome = act_outcome(manager, &change->origin, change->id, result, why);

	if (text_equal(result, "done") && !change->far_end_only)
		change_describe_result(change, &degrade->shape, outcome->body);
	port_set_changing(manager, change->origin.port_id, false);
	if (held) {
		change->step = STEP_HELD;
		degrade->busy = false;
		save(degrade, change_to_json(change));
		timer_set(degrade->timer,
			  clock_boot() + MAX(degrade->retry_delay_us, REVIEW_INTERVAL));
	} else {
		save(degrade, json_null());
		degrade_free(degrade);
	}
	act_finish(manager, outcome);
}

static void back_off(struct degrade *degrade)
{
	degrade->retry_delay_us =
		CLAMP(2 * degrade->retry_delay_us, REVIEW_INTERVAL, MAX_RETRY_DELAY);
}

void steps_roll_back(struct degrade *degrade, const char *why)
{
	log_warning("%s: rolling back: %s", degrade->change.origin.port, why);
	TEXT_COPY(degrade->change.why.message, why);
	degrade->change.rolling_back = true;
	steps_go_to(degrade, STEP_FAR_END);
}

void steps_finish_rollback(struct degrade *degrade, const char *missing)
{
	struct change *change = &degrade->change;
	const char *trouble = change->rollback_trouble.message;
	struct short_text mode = breakout_mode(&change->breakout, change_degrades(change));
	struct error why = change->why;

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
	change->unsettled = missing && trouble[0];
	if (change->unsettled) {
		change->switched &= change->half_back;
		change->half_back = degrade->driver_refused = false;
		back_off(degrade);
	}
	steps_finish(degrade, change->unsettled ? "failed" : "rolled-back", why.message,
		     change->restoring || change->unsettled);
}

/* `failure` is NULL if the step worked. A rollback goes on whatever happens. */
static void end_step(struct degrade *degrade, const char *failure)
{
	struct change *change = &degrade->change;

	if (change->far_end_only) {
		back_off(degrade);
		steps_finish(degrade, failure ? "failed" : "done",
			     failure ?: "the port was found whole, so the far end was put back",
			     failure);
	} else if (failure && !change->rolling_back) {
		degrade->driver_refused = change->step == STEP_SWITCH && degrade->request &&
					  change->breakout.way == WAY_SPLIT;
		steps_roll_back(degrade, failure);
	} else if (change->step == STEP_AWAIT_LINKS && change->rolling_back) {
		steps_finish_rollback(degrade, failure);
	} else if (change->step == STEP_AWAIT_LINKS) {
		change->has_children = !degrade->shape.whole;
		steps_finish(degrade, "done", NULL, !change->restoring);
	} else {
		change->half_back |= failure && change->step != STEP_FAR_END;
		if (failure && !change->rollback_trouble.message[0])
			TEXT_COPY(change->rollback_trouble.message, failure);
		steps_go_to(degrade, change->rolling_back && !change->switched ? STEP_AWAIT_LINKS
									       : change->step + 1);
	}
}

static void on_hook_done(void *context, const struct hook_result *result)
{
	if (result->error != -ECANCELED)
		end_step(context, result->error ? result->why.message : NULL);
}

/* A reload may have taken the setting `key` away since the change began. */
static void run_hook(struct degrade *degrade, const char *key, const char *command,
		     const struct shape *shape)
{
	if (!command[0]) {
		CLEANUP(free) char *why = must_format("no %s is set", key);

		end_step(degrade, why);
		return;
	}

	CLEANUP(json_decref) json_t *input = change_describe_for_hook(&degrade->change, shape);

	hook_run(degrade->manager, command, input, degrade_settings(degrade).hook_timeout_us, 0,
		 on_hook_done, degrade);
}

/* A device that was never replaced has lost nothing, and what people did to it stands. */
static bool is_replaced(const struct change *change, const struct shape *shape)
{
	return shape->links[0].host.info.ifindex != change->first_ifindex;
}

/* -EAGAIN asks for another try, until the deadline. */
static void step_run(struct job *job)
{
	struct degrade_job *step = (struct degrade_job *)job;
	struct kernel *kernel = job->manager->kernel;
	const struct change *change = &step->change;

	if (change->step == STEP_SWITCH) {
		step->result = reshape_switch(kernel, &change->setup, &change->breakout,
					      change_degrades(change), &step->error);
	} else if (reshape_look(kernel, &change->setup, &step->shape, &step->error) < 0) {
		step->result = -EAGAIN;
	} else if (change->step == STEP_AWAIT_LINKS) {
		step->result = change_has_arrived(change, &step->shape, &step->error) ? 0 : -EAGAIN;
	} else if (!step->shape.count || (step->patient && reshape_awaits_udev(&step->shape))) {
		step->result =
			error_set(&step->error, -EAGAIN, "the port's devices did not appear");
	} else if (change->step == STEP_CONFIGURE && is_replaced(change, &step->shape)) {
		step->result = reshape_configure(kernel, &change->setup, &change->breakout,
						 &step->shape, &step->error);
	}
}

static void step_done(struct job *job)
{
	CLEANUP(degrade_job_free) struct degrade_job *step = (struct degrade_job *)job;
	struct degrade *degrade = step->degrade;
	const struct change *change = &degrade->change;
	struct port_config settings = degrade_settings(degrade);
	/* A link that was down before has no reason to be up after a rollback. */
	bool hopeless = change->rolling_back && !change->restoring && !change->setup.link.up &&
			change->step == STEP_AWAIT_LINKS;

	if (job->manager->stopping)
		return;
	degrade->shape = step->shape;
	if (step->result == -EAGAIN && !hopeless &&
	    clock_boot() < degrade->step_began_us + settings.degrade_deadline_us) {
		timer_set(degrade->timer, clock_boot() + POLL_INTERVAL);
	} else if (step->result == 0 && change->step == STEP_ADDRESSES &&
		   is_replaced(change, &step->shape)) {
		run_hook(degrade, "address_hook", settings.address_hook, &degrade->shape);
	} else {
		if (step->result == -EAGAIN)
			TEXT_APPEND(step->error.message, " within %s",
				    duration_format(settings.degrade_deadline_us).text);
		end_step(degrade, step->result < 0 ? step->error.message : NULL);
	}
}

void steps_take(struct degrade *degrade)
{
	const struct change *change = &degrade->change;
	struct port_config settings = degrade_settings(degrade);

	if (change->step == STEP_FAR_END)
		run_hook(degrade, "far_end_hook", settings.far_end_hook, NULL);
	else if (change->step == STEP_SWITCH && change->breakout.way == WAY_COMMAND)
		run_hook(degrade, "degrade_command", settings.degrade_command, NULL);
	else if (change->step == STEP_ADDRESSES &&
		 (!settings.address_hook[0] || change->breakout.way == WAY_SLOWER_LINK))
		end_step(degrade, NULL);
	else
		degrade_submit(degrade, step_run, step_done);
}

static void on_step_stored(struct manager *manager, void *context)
{
	struct degrade *degrade = context;
	const struct change *change = &degrade->change;
	struct error why;

	if (manager->stopping)
		return;
	/* Once either end has changed, stopping would do more harm than going on. */
	if (degrade->request && change->step == STEP_FAR_END && !change->rolling_back &&
	    recorder_ledger_fails(manager->recorder)) {
		error_describe(&why, "its steps cannot be stored: %s",
			       recorder_trouble(manager->recorder));
		steps_finish(degrade, "refused", why.message, false);
		return;
	}
	log_info("%s: going %sto %s, step %s", change->origin.port,
		 change->rolling_back ? "back " : "",
		 breakout_mode(&change->breakout, change_degrades(change)).text,
		 change_step_name(change));
	steps_take(degrade);
}

void steps_begin(struct degrade *degrade, bool restoring)
{
	struct change *change = &degrade->change;

	change->restoring = restoring;
	change->rolling_back = change->switched = change->half_back = change->unsettled = false;
	change->why.message[0] = change->rollback_trouble.message[0] = '\0';
	degrade->driver_refused = false;
	steps_go_to(degrade, STEP_FAR_END);
}
