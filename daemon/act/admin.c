// SPDX-License-Identifier: GPL-2.0-or-later
#include "act/admin.h"

#include "clock.h"
#include "collect/port.h"
#include "collect/rtnl.h"
#include "model/text.h"
#include "recorder.h"

struct admin_job {
	struct job job;
	struct record *outcome;
	struct link_info link;
	bool up;
	int result;
};

static void admin_run(struct job *job)
{
	struct admin_job *admin = (struct admin_job *)job;

	admin->result = admin->link.ifindex
				? rtnl_set_admin(job->manager->kernel, &admin->link, admin->up)
				: -EOPNOTSUPP;
}

static const char *explain(int result)
{
	if (result == -EPERM)
		return "zeroflapd lacks CAP_NET_ADMIN";
	return result == -EOPNOTSUPP ? "the port has no network device here" : strerror(-result);
}

static void admin_done(struct job *job)
{
	struct admin_job *admin = (struct admin_job *)job;

	admin->outcome->at = clock_now();
	json_put_text(admin->outcome->body, "result", admin->result < 0 ? "failed" : "done");
	json_put_text(admin->outcome->body, "why",
		      admin->result < 0 ? explain(admin->result) : NULL);
	recorder_submit(job->manager, admin->outcome);
	free(admin);
}

void admin_on_stored(struct manager *manager, const struct record *record)
{
	/* A request that is left over is reconciled at the next start. */
	if (record->type != RECORD_ACTION ||
	    !text_equal(json_get_text(record->body, "result"), "requested") || manager->stopping)
		return;

	const struct port *port = port_by_name(manager, record->origin.port_id);
	struct admin_job *admin = must_calloc(1, sizeof(*admin));

	admin->job = (struct job){ .run = admin_run, .done = admin_done, .manager = manager };
	admin->outcome = record_new(RECORD_OUTCOME, &record->origin, record->at);
	json_put_text(admin->outcome->body, "id", json_get_text(record->body, "id"));
	admin->up = action_by_name(json_get_text(record->body, "action")) == ACTION_RESTORE;
	if (port && port->present && !port->link.netns)
		admin->link = port->link;
	worker_submit_urgent(manager->kernel_worker, &admin->job);
}
