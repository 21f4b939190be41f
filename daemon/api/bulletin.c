// SPDX-License-Identifier: GPL-2.0-or-later
#include "api/bulletin.h"

#include "api/call.h"
#include "cli/output.h"
#include "core/log.h"
#include "varlink/varlink.h"

/* However the links storm, it rests this long between two issues, and so many times their cost. */
#define SHORTEST_REST (100 * MILLISECOND)
#define REST_PER_COST 100

struct bulletin {
	struct ports *ports;
	char *path;
	struct worker *worker; /* its own, since the others may be stuck on a NIC or a disk */
	struct timer timer;
	int64_t rested_us;
	bool idle, changed, failing;
};

struct issue {
	struct bulletin *bulletin;
	char *text;
	struct error error;
	int result;
};

/* Only what a scheduler needs. */
static json_t *describe(const struct port *port, const void *unused)
{
	static const char *const keys[] = {
		"port", "port_id",   "link",	   "layer",	    "driver", "rdma",
		"vfs",	"state",     "reasons",	   "verdict",	    "unused", "missing",
		"held", "full_mbps", "speed_mbps", "default_route", "rail",
	};
	CLEANUP(json_decref) json_t *whole = port_status(port);
	json_t *object = must(json_object());

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_put(object, keys[i], json_incref(json_object_get(whole, keys[i])));
	return object;
}

static void issue_run(void *job, void *path)
{
	struct issue *issue = job;

	issue->result = output_replace(path, issue->text, &issue->error);
}

static void issue_done(void *job)
{
	struct issue *issue = job;
	struct bulletin *bulletin = issue->bulletin;

	if (issue->result < 0 && !bulletin->failing)
		log_warning("cannot publish health for jobs: %s", issue->error.message);
	bulletin->failing = issue->result < 0;
	bulletin->idle = true;
	timer_set(&bulletin->timer,
		  bulletin->changed ? bulletin->rested_us : clock_boot() + BULLETIN_INTERVAL);
	free(issue->text);
}

static void on_timer(void *context)
{
	struct bulletin *bulletin = context;
	int64_t started_us = clock_boot();
	CLEANUP(json_decref) json_t *status = host_status(bulletin->ports, describe, NULL);
	char *text = must(json_dumps(status, JSON_LINE));

	bulletin->idle = bulletin->changed = false;
	bulletin->rested_us = started_us + CLAMP((clock_boot() - started_us) * REST_PER_COST,
						 SHORTEST_REST, BULLETIN_INTERVAL);
	worker_submit(bulletin->worker, issue_run, issue_done,
		      NEW(struct issue, .bulletin = bulletin, .text = text));
}

void bulletin_on_stored(void *context, const struct record *record)
{
	struct bulletin *bulletin = context;

	if (record->type != RECORD_HEALTH && record->type != RECORD_PORT &&
	    record->type != RECORD_INCIDENT && record->type != RECORD_GUARD)
		return;
	bulletin->changed = true;
	if (bulletin->idle)
		timer_set(&bulletin->timer, bulletin->rested_us);
}

int bulletin_start(struct loop *loop, struct ports *ports, const char *socket_path,
		   struct bulletin **ret)
{
	struct bulletin *bulletin = *ret = NEW(struct bulletin, .ports = ports);

	bulletin->path = must_format("%s" BULLETIN_SUFFIX, socket_path);
	timer_init(&bulletin->timer, loop, on_timer, bulletin);
	return worker_start(loop, "zeroflap-file", bulletin->path, &bulletin->worker);
}

void bulletin_open(struct bulletin *bulletin)
{
	timer_set(&bulletin->timer, 0);
}

void bulletin_free(struct bulletin *bulletin)
{
	if (!bulletin)
		return;
	worker_stop(bulletin->worker);
	timer_clear(&bulletin->timer);
	(void)unlink(bulletin->path);
	free(bulletin->path);
	free(bulletin);
}
