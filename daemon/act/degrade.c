// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/degrade.h"

#include "act/act.h"
#include "act/steps.h"
#include "base/text.h"
#include "clock.h"
#include "far/far.h"
#include "log.h"
#include "recorder.h"

static struct degrade *find(const struct manager *manager, const char *port_id)
{
	struct degrade *degrade = manager->degrades;

	while (degrade && !text_equal(degrade->change.origin.port_id, port_id))
		degrade = degrade->next;
	return degrade;
}

static bool was_rebooted(const struct degrade *degrade)
{
	return !text_equal(degrade->change.origin.boot_id, degrade->manager->host.boot_id);
}

static int cannot_survey(struct error *error, int code)
{
	return error_set(error, code, "cannot list the links and routes: %s", strerror(-code));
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
		return cannot_survey(error, step->result);
	guards_record(manager, &step->survey);
	if (!port)
		return error_set(error, -ENODEV, "the port is gone");
	if (!survey_admit(&step->survey, &change->setup.link, degrade->request, error))
		return -EPERM;

	CLEANUP(json_decref) json_t *far = must(json_object());

	far_describe(manager, port, far);
	json_decref(change->context);
	change->context = json_incref(step->routing);
	json_put(change->context, "neighbour", json_deep_copy(json_object_get(far, "neighbour")));
	change->setup = step->change.setup;
	change->first_ifindex = change->setup.link.ifindex;
	return survey_choose(&step->survey, manager, port,
			     json_to_lanes(json_object_get(degrade->request, "lanes")),
			     degrade->driver_refused ? &refused : NULL, &change->breakout, error);
}

static void prepare_done(struct job *job)
{
	CLEANUP(degrade_job_free) struct degrade_job *step = (struct degrade_job *)job;
	struct degrade *degrade = step->degrade;

	if (job->manager->stopping)
		return;
	if (plan(degrade, step, &step->error) == 0) {
		steps_begin(degrade, false);
	} else if (degrade->driver_refused) {
		degrade->driver_refused = false;
		steps_finish_rollback(degrade, NULL);
	} else {
		steps_finish(degrade, "refused", step->error.message, false);
	}
}

void degrade_prepare(struct degrade *degrade)
{
	degrade_submit(degrade, prepare_run, prepare_done);
}

static void look_run(struct job *job)
{
	struct degrade_job *look = (struct degrade_job *)job;

	look->result =
		reshape_look(job->manager->kernel, &look->change.setup, &look->shape, &look->error);
}

static void restore_checked(struct job *job)
{
	CLEANUP(degrade_job_free) struct degrade_job *look = (struct degrade_job *)job;
	struct degrade *degrade = look->degrade;
	struct change *change = &degrade->change;

	if (job->manager->stopping)
		return;
	if (look->result < 0) {
		steps_finish(degrade, "failed", look->error.message, true);
	} else if (!look->shape.whole && look->shape.count != change->breakout.parts) {
		steps_finish(degrade, "refused",
			     "the port or a child of it is gone, or in another namespace", true);
	} else if (!degrade_settings(degrade).far_end_hook[0]) {
		steps_finish(degrade, "refused", "no far_end_hook is set", true);
	} else {
		TEXT_COPY(change->setup.bond_mac, look->shape.bond_mac);
		change->first_ifindex = look->shape.links[0].host.info.ifindex;
		change->setup.closed_children = 0;
		for (unsigned i = 0; !look->shape.whole && i < look->shape.count; i++)
			change->setup.closed_children |=
				(uint32_t)!look->shape.links[i].host.info.admin_up << i;
		steps_begin(degrade, true);
	}
}

/* A reboot, a reload of the driver or a person can undo our side, which strands the far end. */
static bool was_undone(const struct degrade *degrade, const struct shape *shape)
{
	const struct change *change = &degrade->change;
	const struct link_info *link = &shape->links[0].host.info;
	bool reset = link->ifindex != change->setup.link.ifindex || was_rebooted(degrade);

	return shape->whole &&
	       (change->has_children || shape->links[0].mbps >= change->breakout.full_mbps ||
		(change->breakout.way == WAY_SLOWER_LINK && reset && !link->up));
}

/* If a link is up, the ends agree after all, and it may be a person who saw to that. */
static void settle(struct degrade *degrade, const struct shape *shape)
{
	struct change *change = &degrade->change;

	change->unsettled = false;
	for (unsigned i = 0; i < shape->count; i++)
		if (shape->links[i].host.info.up) {
			steps_finish(degrade, "rolled-back", "the link is up again",
				     change->restoring);
			return;
		}
	degrade->busy = true;
	change->rollback_trouble.message[0] = '\0';
	steps_go_to(degrade, STEP_FAR_END);
}

static void review_done(struct job *job)
{
	CLEANUP(degrade_job_free) struct degrade_job *look = (struct degrade_job *)job;
	struct degrade *degrade = look->degrade;
	struct change *change = &degrade->change;

	if (job->manager->stopping || degrade->busy)
		return;
	if (look->result == 0 && change->unsettled) {
		settle(degrade, &look->shape);
		return;
	}
	if (look->result < 0 || !was_undone(degrade, &look->shape)) {
		timer_set(degrade->timer, clock_boot() + REVIEW_INTERVAL);
		return;
	}
	degrade->busy = change->far_end_only = true;
	act_command_restore(job->manager, &change->origin, change->id, sizeof(change->id));
	steps_begin(degrade, true);
}

static int on_timer(sd_event_source *source, uint64_t due, void *context)
{
	struct degrade *degrade = context;

	if (degrade->busy)
		steps_take(degrade);
	else
		degrade_submit(degrade, look_run, review_done);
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
			   !degrade ? "the port has no network device here"
			   : degrade->change.rolling_back && !degrade->change.restoring
				   ? "the last attempt is still being rolled back"
				   : "the port is already degraded");
		return;
	}
	degrade = degrade_new(manager, port->origin.port_id);
	degrade->busy = true;
	degrade->request = json_deep_copy(request->body);
	degrade->change.origin = port->origin;
	degrade->change.setup.link = port->link;
	degrade->change.by_rule = json_get_text(request->body, "rule");
	degrade->change.force = json_get_flag(request->body, "force");
	degrade->change.ignore_rdma = json_get_flag(request->body, "ignore_rdma");
	TEXT_COPY(degrade->change.first_name, port->first_name);
	TEXT_COPY(degrade->change.id, json_get_text(request->body, "id"));
	degrade_prepare(degrade);
}

void degrade_restore(struct manager *manager, const struct record *request)
{
	struct degrade *degrade = find(manager, request->origin.port_id);

	if (is_repeated(degrade, request))
		return;
	if (!degrade) {
		act_answer(manager, request, "done", "there was no change of ours left to undo");
		return;
	}
	if (degrade->busy) {
		act_answer(manager, request, "refused", "another action is under way");
		return;
	}
	degrade->busy = true;
	degrade->change.far_end_only = false;
	json_decref(TAKE(degrade->request));
	TEXT_COPY(degrade->change.id, json_get_text(request->body, "id"));
	timer_set(degrade->timer, NEVER);
	degrade_submit(degrade, look_run, restore_checked);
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

static void readmit_run(struct job *job)
{
	struct degrade_job *step = (struct degrade_job *)job;
	struct kernel *kernel = job->manager->kernel;
	int r = survey_take(&step->survey, kernel, NULL);

	step->result =
		r < 0 ? cannot_survey(&step->error, r)
		      : reshape_look(kernel, &step->change.setup, &step->shape, &step->error);
}

/* A job may have begun, or the rules have changed, while no daemon was running. */
static void readmit_done(struct job *job)
{
	CLEANUP(degrade_job_free) struct degrade_job *step = (struct degrade_job *)job;
	const struct change *change = &step->degrade->change;
	/* Unless the switch is known to have been made, the guards have their say again. */
	bool whole = change->step < STEP_SWITCH ||
		     (change->step == STEP_SWITCH && (step->result < 0 || step->shape.whole));
	CLEANUP(json_decref)
	json_t *terms =
		json_pack("{sb sb}", "force", change->force, "ignore_rdma", change->ignore_rdma);

	if (job->manager->stopping)
		return;
	if (was_rebooted(step->degrade))
		steps_roll_back(step->degrade, "the host was restarted meanwhile");
	else if (whole && change->by_rule && !job->manager->config.policy.enforce)
		steps_roll_back(step->degrade, "the mode is now observe");
	else if (whole && (step->result < 0 ||
			   !survey_admit(&step->survey, &change->setup.link, terms, &step->error)))
		steps_roll_back(step->degrade, step->error.message);
	else
		steps_go_to(step->degrade, change->step);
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
		/* The way back from a restore leads to a mode that the reboot has undone here. */
		if (degrade->change.restoring && degrade->change.rolling_back &&
		    was_rebooted(degrade))
			steps_begin(degrade, true);
		else if (degrade->change.restoring || degrade->change.rolling_back)
			steps_go_to(degrade, degrade->change.step);
		else
			degrade_submit(degrade, readmit_run, readmit_done);
	}
}

void degrade_free_all(struct manager *manager)
{
	while (manager->degrades)
		degrade_free(manager->degrades);
}
