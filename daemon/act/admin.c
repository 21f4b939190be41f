// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/admin.h"

#include "act/act.h"
#include "act/guard.h"
#include "base/text.h"
#include "clock.h"
#include "log.h"

/* Some drivers refresh their counters only about once a second. */
#define SETTLE_TIME (3 * SECOND)
#define WATCH_TIME MINUTE

struct admin_job {
	struct job job;
	struct record *request;
	struct link_info link;
	bool up;

	struct survey survey;
	bool surveyed;
	const char *result;
	struct error why;
};

static void admin_run(struct job *job)
{
	struct admin_job *admin = (struct admin_job *)job;
	struct kernel *kernel = job->manager->kernel;
	int r = admin->up ? 0 : survey_take_guards(&admin->survey, kernel, NULL);

	admin->surveyed = !admin->up && r == 0;
	if (admin->surveyed &&
	    !survey_admit(&admin->survey, &admin->link, admin->request->body, &admin->why)) {
		admin->result = "refused";
	} else {
		r = r ?: rtnl_set_admin(kernel, &admin->link, admin->up);
		admin->result = r < 0 ? "failed" : "done";
		TEXT_COPY(admin->why.message, r < 0 ? rtnl_explain(r) : "");
	}
	/* Only the guard records need this, so the port does not wait for it. */
	if (admin->surveyed)
		(void)devlink_list(kernel, &admin->survey.devlink);
}

static void admin_done(struct job *job)
{
	struct admin_job *admin = (struct admin_job *)job;
	struct port *port = port_by_name(job->manager, admin->request->origin.port_id);

	/* First, so that the engine knows the obstacle when it turns to the rule's next action. */
	if (admin->surveyed)
		guards_record(job->manager, &admin->survey);
	if (port && !admin->up && text_equal(admin->result, "done")) {
		port->closing = (struct closing){ .at_us = clock_boot(), .corrected = -1 };
		TEXT_COPY(port->closing.id, json_get_text(admin->request->body, "id"));
	}
	act_answer(job->manager, admin->request, admin->result, admin->why.message);
	survey_cleanup(&admin->survey);
	record_free(admin->request);
	free(admin);
}

void admin_set(struct manager *manager, const struct record *request, bool up)
{
	const struct port *port = port_by_name(manager, request->origin.port_id);

	if (!port || !port->present || port->link.netns || !port->link.ifindex) {
		act_answer(manager, request, "failed", "the port has no network device here");
		return;
	}

	struct admin_job *admin = must_calloc(1, sizeof(*admin));

	admin->job = (struct job){ .run = admin_run, .done = admin_done, .manager = manager };
	admin->request = record_copy(request);
	admin->link = port->link;
	admin->up = up;
	worker_submit_urgent(manager->kernel_worker, &admin->job);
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

void admin_on_sample(struct manager *manager, const struct record *sample)
{
	struct port *port = port_by_name(manager, sample->origin.port_id);

	if (!port || !port->closing.id[0] || sample->at.boot < port->closing.at_us + SETTLE_TIME)
		return;

	struct closing *closing = &port->closing;
	double decoded = decoded_in(sample->parts[PART_LOCAL]);

	if (port->link.admin_up || sample->at.boot > closing->at_us + WATCH_TIME) {
		closing->id[0] = '\0';
	} else if (closing->corrected < 0) {
		closing->corrected = decoded;
	} else if (decoded > closing->corrected) {
		struct record *outcome =
			act_outcome(manager, &port->origin, closing->id, "done", NULL);
		const char *note =
			json_object_get(port->nic_facts, "vfs")
				? "the wire is still up, so the far end may go on sending: virtual "
				  "functions can hold it up; shut the far port"
				: "the wire is still up, so the far end may go on sending: "
				  "shut the far port, or set the NIC to drop the link on close";

		log_warning("%s: %s", port->origin.port, note);
		json_put_text(outcome->body, "note", note);
		closing->id[0] = '\0';
		act_finish(manager, outcome);
	}
}
