// SPDX-License-Identifier: GPL-2.0-or-later
/* Changes both ends of a link to fewer lanes and back. Each step is stored before it is taken and
 * can be taken twice, so the next run finishes whatever this one could not. */
#include <inttypes.h>

#include "actions/steps.h"
#include "base/text.h"
#include "core/log.h"
#include "sources/far_end.h"

static bool was_rebooted(const struct degrade *degrade)
{
	return !text_equal(degrade->txn.origin.boot_id,
			   degrade->context->ports->recorder->host.boot_id);
}

static int cannot_list(struct error *error, int code)
{
	return error_set(error, code, "cannot list the links and routes: %s", strerror(-code));
}

static void prepare_run(void *job, void *kernel)
{
	struct degrade_job *step = job;

	step->result = step->host->preflight(&step->preflight, kernel, NULL);

	const struct host_link *link =
		topology_find(&step->preflight.topology, step->txn.saved.link.ifindex);

	step->routing = must(json_object());
	if (step->result < 0 || !link)
		return;
	step->txn.saved = step->host->save_config(kernel, &step->preflight.topology, link);
	if (link->routed)
		step->result = topology_describe_routing(kernel, link->info.ifindex, step->routing);
}

static int plan(struct degrade *degrade, const struct degrade_job *step, struct error *error)
{
	struct ports *ports = degrade->context->ports;
	struct transaction *txn = &degrade->txn;
	const struct port *port = port_by_id(ports, txn->origin.port_id);
	struct breakout refused = txn->breakout;

	if (step->result < 0)
		return cannot_list(error, step->result);
	guards_record(ports, &step->preflight);
	if (!port)
		return error_set(error, -ENODEV, "the port is gone");
	if (!preflight_admit(&step->preflight, &txn->saved.link, txn->waivers, error))
		return -EPERM;

	json_decref(txn->context);
	txn->context = json_incref(step->routing);
	json_put(txn->context, "neighbour",
		 far_neighbour_to_json(degrade->context->far_ends, port));
	txn->saved = step->txn.saved;
	txn->first_ifindex = txn->saved.link.ifindex;
	return preflight_choose(&step->preflight, port, degrade->bad_lanes,
				degrade->driver_refused ? &refused : NULL, &txn->breakout, error);
}

static void prepare_done(struct degrade *degrade, struct degrade_job *step)
{
	if (plan(degrade, step, &step->error) == 0) {
		steps_begin(degrade, false);
	} else if (degrade->driver_refused) {
		degrade->driver_refused = false;
		steps_finish_rollback(degrade, NULL);
	} else {
		steps_finish(degrade, RESULT_REFUSED, step->error.message, false);
	}
}

void degrade_prepare(struct degrade *degrade)
{
	degrade_submit(degrade, prepare_run, prepare_done);
}

static void look_run(void *job, void *kernel)
{
	struct degrade_job *look = job;

	look->result =
		look->host->read_layout(kernel, &look->txn.saved, &look->layout, &look->error);
}

static void restore_checked(struct degrade *degrade, struct degrade_job *look)
{
	struct transaction *txn = &degrade->txn;

	if (look->result < 0) {
		steps_finish(degrade, RESULT_FAILED, look->error.message, true);
	} else if (!look->layout.whole && look->layout.count != txn->breakout.parts) {
		steps_finish(degrade, RESULT_REFUSED,
			     "the port or a child of it is gone, or in another namespace", true);
	} else if (!degrade_settings(degrade).far_end_hook[0]) {
		steps_finish(degrade, RESULT_REFUSED, "no far_end_hook is set", true);
	} else {
		TEXT_COPY(txn->saved.bond_mac, look->layout.bond_mac);
		txn->first_ifindex = look->layout.links[0].host.info.ifindex;
		txn->saved.closed_children = 0;
		for (unsigned i = 0; !look->layout.whole && i < look->layout.count; i++)
			txn->saved.closed_children |=
				(uint32_t)!look->layout.links[i].host.info.admin_up << i;
		steps_begin(degrade, true);
	}
}

/* A reboot, a reload of the driver or a person can undo our side, which strands the far end. */
static bool was_undone(const struct degrade *degrade, const struct link_layout *layout)
{
	const struct transaction *txn = &degrade->txn;
	const struct link_info *link = &layout->links[0].host.info;
	bool reset = link->ifindex != txn->saved.link.ifindex || was_rebooted(degrade);

	return layout->whole &&
	       (txn->has_children || layout->links[0].mbps >= txn->breakout.full_mbps ||
		(txn->breakout.way == WAY_SLOWER_LINK && reset && !link->up));
}

/* If a link is up, the ends agree after all, and it may be a person who saw to that. */
static void settle(struct degrade *degrade, const struct link_layout *layout)
{
	struct transaction *txn = &degrade->txn;

	txn->unsettled = false;
	for (unsigned i = 0; i < layout->count; i++)
		if (layout->links[i].host.info.up) {
			steps_finish(degrade, RESULT_ROLLED_BACK, "the link is up again",
				     txn->restoring);
			return;
		}
	degrade->busy = true;
	txn->rollback_trouble.message[0] = '\0';
	steps_go_to(degrade, STEP_FAR_END);
}

/* Tell the engine that the port is being restored without anybody's asking, under a new id. */
static void command_restore(struct degrade *degrade)
{
	struct transaction *txn = &degrade->txn;
	struct origin origin = action_origin(degrade->context, &txn->origin);
	struct command_record command = { .command = COMMAND_RESTORE,
					  .id = txn->id,
					  .why = "the port was found whole" };
	struct moment_us now = clock_now();

	snprintf(txn->id, sizeof(txn->id), "%.8s%" PRIx64, origin.boot_id, now.boot);
	recorder_submit(degrade->context->ports->recorder,
			RECORD_NEW(RECORD_COMMAND, &origin, now, .command = command));
}

static void review_done(struct degrade *degrade, struct degrade_job *look)
{
	struct transaction *txn = &degrade->txn;

	if (degrade->busy)
		return;
	if (look->result == 0 && txn->unsettled) {
		settle(degrade, &look->layout);
		return;
	}
	if (look->result < 0 || !was_undone(degrade, &look->layout)) {
		timer_set(&degrade->timer, clock_boot() + REVIEW_INTERVAL);
		return;
	}
	degrade->busy = txn->far_end_only = true;
	command_restore(degrade);
	steps_begin(degrade, true);
}

static void on_timer(void *context)
{
	struct degrade *degrade = context;

	if (degrade->busy)
		steps_take(degrade);
	else
		degrade_submit(degrade, look_run, review_done);
}

static struct degrade *degrade_new(struct degrades *all, const char *port_id)
{
	struct degrade *degrade = NEW(struct degrade, all, all->context,
				      .txn.origin = all->context->ports->recorder->host);

	TEXT_COPY(degrade->txn.origin.port_id, port_id);
	map_obtain(&all->by_port_id, degrade->txn.origin.port_id)->value = degrade;
	timer_init(&degrade->timer, all->context->loop, on_timer, degrade);
	return degrade;
}

static void begin(void *self, const struct record *request)
{
	struct degrades *all = self;
	const struct port *port = port_by_id(all->context->ports, request->origin.port_id);
	struct degrade *degrade = map_get(&all->by_port_id, request->origin.port_id);

	if (degrade && text_equal(degrade->txn.id, request->action.id))
		return;
	if (degrade || !port || !port_has_netdev_here(port)) {
		action_answer(all->context, request, RESULT_REFUSED,
			      !degrade ? NO_NETDEV_HERE
			      : degrade->txn.rolling_back && !degrade->txn.restoring
				      ? "the last attempt is still being rolled back"
				      : "the port is already degraded");
		return;
	}
	degrade = degrade_new(all, port->origin.port_id);
	degrade->busy = degrade->requested = true;
	degrade->bad_lanes = request->action.lanes.value;
	degrade->txn.origin = port->origin;
	degrade->txn.saved.link = port->link;
	degrade->txn.by_rule = request->action.rule;
	degrade->txn.waivers =
		(struct waivers){ request->action.force, request->action.ignore_rdma };
	TEXT_COPY(degrade->txn.first_name, port->first_name);
	TEXT_COPY(degrade->txn.id, request->action.id);
	degrade_prepare(degrade);
}

static void undo(void *self, const struct record *request)
{
	struct degrades *all = self;
	struct degrade *degrade = map_get(&all->by_port_id, request->origin.port_id);

	if (!degrade) {
		action_answer(all->context, request, RESULT_DONE,
			      "there was no change of ours left to undo");
		return;
	}
	if (text_equal(degrade->txn.id, request->action.id))
		return;
	if (degrade->busy) {
		action_answer(all->context, request, RESULT_REFUSED, "another action is under way");
		return;
	}
	degrade->busy = true;
	degrade->requested = degrade->txn.far_end_only = false;
	TEXT_COPY(degrade->txn.id, request->action.id);
	timer_set(&degrade->timer, NEVER);
	degrade_submit(degrade, look_run, restore_checked);
}

static bool is_under_way(const void *self)
{
	MAP_EACH(entry, ((const struct degrades *)self)->by_port_id)
		if (((const struct degrade *)entry->value)->busy)
			return true;
	return false;
}

static void *load(struct action_context *context)
{
	struct degrades *all = NEW(struct degrades, .context = context);
	const char *key;
	json_t *saved;

	json_object_foreach(context->ports->recorder->saved, key, saved) {
		if (strncmp(key, TRANSACTION_KEY_PREFIX, strlen(TRANSACTION_KEY_PREFIX)) != 0)
			continue;

		struct degrade *degrade = degrade_new(all, key + strlen(TRANSACTION_KEY_PREFIX));
		const char *port_id = degrade->txn.origin.port_id;

		if (!transaction_from_json(saved, &degrade->txn)) {
			log_error(
				"%s: the record of its degrade is damaged; check both ends by hand",
				port_id);
			degrade_free(degrade);
			continue;
		}
		degrade->busy = degrade->txn.step != STEP_HELD;
		port_set_changing(context->ports, port_id, degrade->busy);
	}
	return all;
}

static void readmit_run(void *job, void *kernel)
{
	struct degrade_job *step = job;
	int r = step->host->preflight(&step->preflight, kernel, NULL);

	step->result = r < 0 ? cannot_list(&step->error, r)
			     : step->host->read_layout(kernel, &step->txn.saved, &step->layout,
						       &step->error);
}

/* A job may have begun, or the rules have changed, while no daemon was running. */
static void readmit_done(struct degrade *degrade, struct degrade_job *step)
{
	const struct transaction *txn = &degrade->txn;
	/* Unless the switch is known to have been made, the guards have their say again. */
	bool whole = txn->step < STEP_SWITCH ||
		     (txn->step == STEP_SWITCH && (step->result < 0 || step->layout.whole));

	if (was_rebooted(degrade))
		steps_roll_back(degrade, "the host was restarted meanwhile");
	else if (whole && txn->by_rule && !degrade->context->ports->config->policy.enforce)
		steps_roll_back(degrade, "the mode is now observe");
	else if (whole && (step->result < 0 || !preflight_admit(&step->preflight, &txn->saved.link,
								txn->waivers, &step->error)))
		steps_roll_back(degrade, step->error.message);
	else
		steps_go_to(degrade, txn->step);
}

static void resume(void *self)
{
	MAP_EACH(entry, ((struct degrades *)self)->by_port_id) {
		struct degrade *degrade = entry->value;

		if (!degrade->busy) {
			timer_set(&degrade->timer, 0);
			continue;
		}
		log_info("%s: taking up an interrupted %s", degrade->txn.origin.port,
			 degrade->txn.restoring ? "restore" : "degrade");
		/* The way back from a restore leads to a mode that the reboot has undone here. */
		if (degrade->txn.restoring && degrade->txn.rolling_back && was_rebooted(degrade))
			steps_begin(degrade, true);
		else if (degrade->txn.restoring || degrade->txn.rolling_back)
			steps_go_to(degrade, degrade->txn.step);
		else
			degrade_submit(degrade, readmit_run, readmit_done);
	}
}

static void destroy(void *self)
{
	struct degrades *all = self;

	while (all->by_port_id.first)
		degrade_free(all->by_port_id.first->value);
	free(all);
}

const struct executor degrade_executor = {
	.begin = begin,
	.undo = undo,
	.create = load,
	.resume = resume,
	.is_under_way = is_under_way,
	.destroy = destroy,
};
