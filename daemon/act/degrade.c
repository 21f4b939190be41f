// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/degrade.h"

#include "act/act.h"
#include "act/change.h"
#include "act/guard.h"
#include "clock.h"
#include "far/far.h"
#include "hook.h"
#include "log.h"
#include "model/text.h"
#include "recorder.h"

#define POLL_INTERVAL (200 * MILLISECOND)
#define UDEV_PATIENCE (5 * SECOND)
/* How often a degraded port is looked at, to see whether it still is. */
#define REVIEW_INTERVAL (10 * SECOND)
#define MAX_RETRY_DELAY HOUR

struct degrade {
	struct degrade *next;
	struct manager *manager;
	struct change change;
	bool busy; /* with a request */
	json_t *request;
	bool driver_refused; /* so the next best way is worth a try */
	struct shape shape;  /* at the last look */
	int64_t step_began_us, retry_delay_us;
	sd_event_source *timer;
};

/* The worker gets copies, since a request can arrive while a held port is being looked at. */
struct degrade_job {
	struct job job;
	struct degrade *degrade;
	struct change change; /* without its context */
	bool patient;

	int result;
	struct error error;
	struct shape shape;
	struct survey survey;
	json_t *routing;
};

static void on_step_stored(struct manager *manager, void *context);
static void prepare(struct degrade *degrade);

static struct degrade *find(const struct manager *manager, const char *port_id)
{
	struct degrade *degrade = manager->degrades;

	while (degrade && !text_equal(degrade->change.origin.port_id, port_id))
		degrade = degrade->next;
	return degrade;
}

static void degrade_free(struct degrade *degrade)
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

static struct port_config settings_of(const struct degrade *degrade)
{
	const struct change *change = &degrade->change;

	return config_for_port(&degrade->manager->config,
			       (const char *const[]){ change->origin.port_id, change->origin.port,
						      change->first_name, NULL });
}

static void submit(struct degrade *degrade, void (*run)(struct job *), void (*done)(struct job *))
{
	struct degrade_job *job = must_calloc(1, sizeof(*job));

	job->job = (struct job){ .run = run, .done = done, .manager = degrade->manager };
	job->degrade = degrade;
	job->change = degrade->change;
	job->change.context = NULL;
	job->patient = clock_boot() < degrade->step_began_us + UDEV_PATIENCE;
	worker_submit_urgent(degrade->manager->kernel_worker, &job->job);
}

static void job_free(struct degrade_job *job)
{
	survey_cleanup(&job->survey);
	json_decref(job->routing);
	free(job);
}
DEFINE_CLEANUP(struct degrade_job *, job_free)

static void go_to(struct degrade *degrade, enum step step)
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
static void finish(struct degrade *degrade, const char *result, const char *why, bool held)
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

/* `missing` says why the links are not back, or is NULL. */
static void finish_rollback(struct degrade *degrade, const char *missing)
{
	struct change *change = &degrade->change;
	const char *trouble = change->rollback_trouble.message;
	struct short_text mode = breakout_mode(&change->breakout, change_degrades(change));
	struct error why = change->why;

	if (degrade->driver_refused && !trouble[0]) {
		prepare(degrade);
		return;
	}
	if (trouble[0])
		TEXT_APPEND(why.message, "; while going back to %s, %s", mode.text, trouble);
	else
		TEXT_APPEND(why.message, "; both ends were put back to %s", mode.text);
	if (missing)
		TEXT_APPEND(why.message, "; the link is down%s",
			    trouble[0] ? ", so check both ends" : "");
	finish(degrade, missing && trouble[0] ? "failed" : "rolled-back", why.message,
	       change->restoring);
}

/* `failure` is NULL if the step worked. A rollback goes on whatever happens. */
static void end_step(struct degrade *degrade, const char *failure)
{
	struct change *change = &degrade->change;

	if (change->far_end_only) {
		degrade->retry_delay_us =
			CLAMP(2 * degrade->retry_delay_us, REVIEW_INTERVAL, MAX_RETRY_DELAY);
		finish(degrade, failure ? "failed" : "done",
		       failure ?: "the port was found whole, so the far end was put back", failure);
	} else if (failure && !change->rolling_back) {
		log_warning("%s: rolling back: %s", change->origin.port, failure);
		degrade->driver_refused = change->step == STEP_SWITCH && degrade->request &&
					  change->breakout.way == WAY_SPLIT;
		TEXT_COPY(change->why.message, failure);
		change->rolling_back = true;
		go_to(degrade, STEP_FAR_END);
	} else if (change->step == STEP_AWAIT_LINKS && change->rolling_back) {
		finish_rollback(degrade, failure);
	} else if (change->step == STEP_AWAIT_LINKS) {
		change->has_children = !degrade->shape.whole;
		finish(degrade, "done", NULL, !change->restoring);
	} else {
		if (failure && !change->rollback_trouble.message[0])
			TEXT_COPY(change->rollback_trouble.message, failure);
		go_to(degrade, change->rolling_back && !change->switched ? STEP_AWAIT_LINKS
									 : change->step + 1);
	}
}

static void on_hook_done(void *context, const struct hook_result *result)
{
	if (result->error != -ECANCELED)
		end_step(context, result->error ? result->why.message : NULL);
}

static void run_hook(struct degrade *degrade, const char *command, const struct shape *shape)
{
	CLEANUP(json_decref) json_t *input = change_describe_for_hook(&degrade->change, shape);

	hook_run(degrade->manager, command, input, settings_of(degrade).hook_timeout_us, 0,
		 on_hook_done, degrade);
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
	} else if (change->step == STEP_CONFIGURE) {
		step->result = reshape_configure(kernel, &change->setup, &change->breakout,
						 &step->shape, &step->error);
	}
}

static void step_done(struct job *job)
{
	CLEANUP(job_free) struct degrade_job *step = (struct degrade_job *)job;
	struct degrade *degrade = step->degrade;
	const struct change *change = &degrade->change;
	struct port_config settings = settings_of(degrade);
	/* A link that was down before has no reason to be up after a rollback. */
	bool hopeless = change->rolling_back && !change->restoring && !change->setup.link.up &&
			change->step == STEP_AWAIT_LINKS;

	if (job->manager->stopping)
		return;
	degrade->shape = step->shape;
	if (step->result == -EAGAIN && !hopeless &&
	    clock_boot() < degrade->step_began_us + settings.degrade_deadline_us) {
		timer_set(degrade->timer, clock_boot() + POLL_INTERVAL);
	} else if (step->result == 0 && change->step == STEP_ADDRESSES) {
		run_hook(degrade, settings.address_hook, &degrade->shape);
	} else {
		if (step->result == -EAGAIN)
			TEXT_APPEND(step->error.message, " within %s",
				    duration_format(settings.degrade_deadline_us).text);
		end_step(degrade, step->result < 0 ? step->error.message : NULL);
	}
}

static void take_step(struct degrade *degrade)
{
	const struct change *change = &degrade->change;
	struct port_config settings = settings_of(degrade);

	if (change->step == STEP_FAR_END && !settings.far_end_hook[0])
		end_step(degrade, "no far_end_hook is set");
	else if (change->step == STEP_FAR_END)
		run_hook(degrade, settings.far_end_hook, NULL);
	else if (change->step == STEP_SWITCH && change->breakout.way == WAY_COMMAND)
		run_hook(degrade, settings.degrade_command, NULL);
	else if (change->step == STEP_ADDRESSES &&
		 (!settings.address_hook[0] || change->breakout.way == WAY_SLOWER_LINK))
		end_step(degrade, NULL);
	else
		submit(degrade, step_run, step_done);
}

static void on_step_stored(struct manager *manager, void *context)
{
	const struct change *change = &((struct degrade *)context)->change;

	if (manager->stopping)
		return;
	log_info("%s: going %sto %s, step %s", change->origin.port,
		 change->rolling_back ? "back " : "",
		 breakout_mode(&change->breakout, change_degrades(change)).text,
		 change_step_name(change));
	take_step(context);
}

static void set_out(struct degrade *degrade, bool restoring)
{
	struct change *change = &degrade->change;

	change->restoring = restoring;
	change->rolling_back = change->switched = false;
	change->why.message[0] = change->rollback_trouble.message[0] = '\0';
	degrade->driver_refused = false;
	go_to(degrade, STEP_FAR_END);
}

static void prepare_run(struct job *job)
{
	struct degrade_job *step = (struct degrade_job *)job;
	struct kernel *kernel = job->manager->kernel;

	step->result = survey_take(&step->survey, kernel, NULL);

	const struct host_link *link =
		topology_find(&step->survey.topology, step->change.setup.link.ifindex);

	step->routing = must(json_object());
	if (step->result < 0 || !link)
		return;
	step->change.setup = setup_of(kernel, &step->survey.topology, link);
	if (link->routed)
		step->result = topology_describe_routing(kernel, link->info.ifindex, step->routing);
}

static int plan(struct degrade *degrade, const struct degrade_job *step, struct error *error)
{
	struct manager *manager = degrade->manager;
	struct change *change = &degrade->change;
	const struct port *port = port_by_name(manager, change->origin.port_id);
	struct breakout refused = change->breakout;

	if (step->result < 0)
		return error_set(error, step->result, "cannot list the links and routes: %s",
				 strerror(-step->result));
	guards_record(manager, &step->survey);
	if (!port)
		return error_set(error, -ENODEV, "the port is gone");
	if (!survey_admit(&step->survey, &change->setup.link, degrade->request, error))
		return -EPERM;
	if (recorder_trouble(manager->recorder)[0])
		return error_set(error, -EIO, "its steps could not be stored: %s",
				 recorder_trouble(manager->recorder));

	CLEANUP(json_decref) json_t *far = must(json_object());

	far_describe(manager, port, far);
	json_decref(change->context);
	change->context = json_incref(step->routing);
	json_put(change->context, "neighbour", json_deep_copy(json_object_get(far, "neighbour")));
	change->setup = step->change.setup;
	return survey_choose(&step->survey, manager, port,
			     json_to_lanes(json_object_get(degrade->request, "lanes")),
			     degrade->driver_refused ? &refused : NULL, &change->breakout, error);
}

static void prepare_done(struct job *job)
{
	CLEANUP(job_free) struct degrade_job *step = (struct degrade_job *)job;
	struct degrade *degrade = step->degrade;

	if (job->manager->stopping)
		return;
	if (plan(degrade, step, &step->error) == 0) {
		set_out(degrade, false);
	} else if (degrade->driver_refused) {
		degrade->driver_refused = false;
		finish_rollback(degrade, NULL);
	} else {
		finish(degrade, "refused", step->error.message, false);
	}
}

static void prepare(struct degrade *degrade)
{
	submit(degrade, prepare_run, prepare_done);
}

static void look_run(struct job *job)
{
	struct degrade_job *look = (struct degrade_job *)job;

	look->result =
		reshape_look(job->manager->kernel, &look->change.setup, &look->shape, &look->error);
}

static void restore_checked(struct job *job)
{
	CLEANUP(job_free) struct degrade_job *look = (struct degrade_job *)job;
	struct degrade *degrade = look->degrade;
	struct change *change = &degrade->change;

	if (job->manager->stopping)
		return;
	if (look->result < 0) {
		finish(degrade, "failed", look->error.message, true);
	} else if (!look->shape.count) {
		finish(degrade, "refused", "the port is gone, or in another network namespace",
		       true);
	} else if (!settings_of(degrade).far_end_hook[0]) {
		finish(degrade, "refused", "no far_end_hook is set", true);
	} else {
		TEXT_COPY(change->setup.bond_mac, look->shape.bond_mac);
		set_out(degrade, true);
	}
}

/* A reboot, a reload of the driver or a person can undo our side, which strands the far end. */
static bool was_undone(const struct degrade *degrade, const struct shape *shape)
{
	const struct change *change = &degrade->change;

	return shape->whole &&
	       (change->has_children || shape->links[0].mbps >= change->breakout.full_mbps ||
		(change->breakout.way == WAY_SLOWER_LINK &&
		 !text_equal(change->origin.boot_id, degrade->manager->host.boot_id)));
}

static void review_done(struct job *job)
{
	CLEANUP(job_free) struct degrade_job *look = (struct degrade_job *)job;
	struct degrade *degrade = look->degrade;
	struct change *change = &degrade->change;

	if (job->manager->stopping || degrade->busy)
		return;
	if (look->result < 0 || !was_undone(degrade, &look->shape)) {
		timer_set(degrade->timer, clock_boot() + REVIEW_INTERVAL);
		return;
	}
	degrade->busy = change->far_end_only = true;
	act_command_restore(job->manager, &change->origin, change->id, sizeof(change->id));
	set_out(degrade, true);
}

static int on_timer(sd_event_source *source, uint64_t due, void *context)
{
	struct degrade *degrade = context;

	if (degrade->busy)
		take_step(degrade);
	else
		submit(degrade, look_run, review_done);
	return 0;
}

static struct degrade *degrade_new(struct manager *manager, const char *port_id)
{
	struct degrade *degrade = must_calloc(1, sizeof(*degrade));

	degrade->manager = manager;
	degrade->change.origin = manager->host;
	TEXT_COPY(degrade->change.origin.port_id, port_id);
	degrade->next = manager->degrades;
	manager->degrades = degrade;
	/* This fails only without memory. */
	(void)timer_add(manager, &degrade->timer, on_timer);
	sd_event_source_set_userdata(must(degrade->timer), degrade);
	return degrade;
}

static bool is_repeated(const struct degrade *degrade, const struct record *request)
{
	return degrade && text_equal(degrade->change.id, json_get_text(request->body, "id"));
}

void degrade_begin(struct manager *manager, const struct record *request)
{
	const struct port *port = port_by_name(manager, request->origin.port_id);
	struct degrade *degrade = find(manager, request->origin.port_id);

	if (is_repeated(degrade, request))
		return;
	if (degrade || !port || !port->present || port->link.netns) {
		act_answer(manager, request, "refused",
			   degrade ? "the port is already degraded"
				   : "the port has no network device here");
		return;
	}
	degrade = degrade_new(manager, port->origin.port_id);
	degrade->busy = true;
	degrade->request = json_deep_copy(request->body);
	degrade->change.origin = port->origin;
	degrade->change.setup.link = port->link;
	TEXT_COPY(degrade->change.first_name, port->first_name);
	TEXT_COPY(degrade->change.id, json_get_text(request->body, "id"));
	prepare(degrade);
}

bool degrade_restore(struct manager *manager, const struct record *request)
{
	struct degrade *degrade = find(manager, request->origin.port_id);

	if (!degrade || is_repeated(degrade, request))
		return degrade;
	if (degrade->busy) {
		act_answer(manager, request, "refused", "another action is under way");
		return true;
	}
	degrade->busy = true;
	degrade->change.far_end_only = false;
	json_decref(TAKE(degrade->request));
	TEXT_COPY(degrade->change.id, json_get_text(request->body, "id"));
	timer_set(degrade->timer, NEVER);
	submit(degrade, look_run, restore_checked);
	return true;
}

bool degrade_is_under_way(const struct manager *manager)
{
	for (const struct degrade *degrade = manager->degrades; degrade; degrade = degrade->next)
		if (degrade->busy)
			return true;
	return false;
}

void degrade_load(struct manager *manager)
{
	const char *key;
	json_t *saved;

	json_object_foreach(manager->saved, key, saved) {
		if (strncmp(key, CHANGE_KEY_PREFIX, strlen(CHANGE_KEY_PREFIX)) != 0)
			continue;

		struct degrade *degrade = degrade_new(manager, key + strlen(CHANGE_KEY_PREFIX));

		if (!change_from_json(saved, &degrade->change)) {
			log_error(
				"%s: the record of its degrade is damaged; check both ends by hand",
				degrade->change.origin.port_id);
			degrade_free(degrade);
			continue;
		}
		degrade->busy = degrade->change.step != STEP_HELD;
		if (degrade->busy)
			port_set_changing(manager, degrade->change.origin.port_id, true);
	}
}

void degrade_resume(struct manager *manager)
{
	for (struct degrade *degrade = manager->degrades; degrade; degrade = degrade->next) {
		if (!degrade->busy) {
			timer_set(degrade->timer, 0);
			continue;
		}
		log_info("%s: taking up an interrupted %s", degrade->change.origin.port,
			 degrade->change.restoring ? "restore" : "degrade");
		go_to(degrade, degrade->change.step);
	}
}

void degrade_free_all(struct manager *manager)
{
	while (manager->degrades)
		degrade_free(manager->degrades);
}
