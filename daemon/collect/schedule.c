// SPDX-License-Identifier: GPL-2.0-or-later
#include "collect/schedule.h"

#include "clock.h"
#include "collect/infiniband.h"
#include "collect/siblings.h"
#include "collect/snapshot.h"
#include "collect/watch.h"
#include "far/far.h"
#include "recorder.h"

/* Enough to save up for identifying a few modules at once. */
#define MAX_CREDIT (500 * MILLISECOND)
/* A suspect's wait counts this many times: it comes first, but starves nobody. */
#define SUSPECT_WEIGHT 8
#define STALL (10 * SECOND)

struct schedule {
	sd_event_source *timer;
	int64_t round_us; /* when the latest round was due */
	int64_t credit_us, credited_us, spent_us;
	bool busy;
};

static void start_next(struct manager *manager);

void schedule_charge(struct manager *manager, int64_t held_us, int64_t boot_us)
{
	if (boot_us < manager->started_boot_us)
		return;
	manager->schedule->credit_us -= held_us;
	manager->schedule->spent_us += held_us;
}

double schedule_share_used(const struct manager *manager)
{
	return (double)manager->schedule->spent_us /
	       (double)(clock_boot() - manager->started_boot_us);
}

/* The peaks come only with each freeze, so they stand until the next. */
static void forget_last_optic_sample(struct reading *latest)
{
	uint8_t media_peaks = latest->length[METRIC_MEDIA_BER_MAX],
		host_peaks = latest->length[METRIC_HOST_BER_MAX];

	reading_forget_optic(latest);
	latest->length[METRIC_MEDIA_BER_MAX] = media_peaks;
	latest->length[METRIC_HOST_BER_MAX] = host_peaks;
}

static void take_optic(struct manager *manager, struct port *port, struct sample *sample)
{
	if (sample->optic_failed) {
		reading_forget_optic(&port->latest);
		/* A module that hangs must leave half of the budget to the others. */
		if (!sample->optic_reused)
			sample->cage->optic_rest_until_us =
				sample->finished_us + (int64_t)(2 * (double)sample->held_us /
								manager->config.read_budget);
	} else if (sample->optic_read) {
		double interval = (double)(sample->started_us - port->optic_read_us);

		if (port->optic_read_us)
			port->optic_interval_us += (interval - port->optic_interval_us) /
						   (port->optic_interval_us ? 4 : 1);
		port->optic_read_us = sample->started_us;
		forget_last_optic_sample(&port->latest);
		image_copy(&port->image, &sample->evidence.image);
	}
	if (sample->optic_facts) {
		json_decref(port->optic_facts);
		port->optic_facts = TAKE(sample->optic_facts);
		if (!json_object_get(port->optic_facts, "module"))
			image_clear(&port->image);
	}
}

/* The worker was stuck behind rtnl or a slow module, or the whole daemon was frozen. */
static void record_stall(struct manager *manager, struct port *port, int64_t boot_us)
{
	int64_t since_us = port->visited_us;

	port->visited_us = boot_us;
	if (!since_us || !port->sampled_us ||
	    boot_us - since_us < STALL + 2 * manager->config.sample_interval_us)
		return;

	struct record *gap = port_record(port, RECORD_GAP, boot_us);

	json_put_time(gap->body, "since", clock_moment(since_us).wall);
	json_put_text(gap->body, "why", "sampling was held up");
	json_put_text(gap->body, "lost", "samples");
	recorder_submit(manager, gap);
}

static void take_sample(struct manager *manager, struct port *port, struct sample *sample)
{
	bool changed = sample->optic_facts || !json_equal(port->nic_facts, sample->nic_facts);

	record_stall(manager, port, sample->started_us);
	take_optic(manager, port, sample);
	if (sample->optic_read && !sample->for_snapshot) {
		if (!sample->optic_reused) {
			snapshot_on_sample(port, &sample->reading, sample->finished_us);
			snapshot_share(manager, port, &sample->reading, sample->finished_us);
		}
		snapshot_add_missed(port, &sample->reading);
	}
	json_decref(port->nic_facts);
	port->nic_facts = TAKE(sample->nic_facts);
	port->commands_obstacle = sample->commands_obstacle;
	if (!sample->link.up)
		port->latest.length[METRIC_FEC_BER] = 0;
	reading_overlay(&port->latest, &sample->reading);
	if (changed)
		port_describe(manager, port, sample->started_us);
	far_on_in_band(manager, port, &sample->in_band);

	if (sample->for_snapshot) {
		snapshot_record(manager, port, &sample->evidence, sample->started_us);
		return;
	}
	if (reading_is_empty(&sample->reading))
		return;

	/* Finer than a millisecond, the time would be noise that takes room in the ring. */
	struct record *record =
		port_record(port, RECORD_SAMPLE, sample->started_us / MILLISECOND * MILLISECOND);

	port->sampled_us = sample->started_us;
	*record_part(record, PART_LOCAL) = sample->reading;
	recorder_submit(manager, record);
}

static void sample_done(struct job *job)
{
	struct sample *sample = (struct sample *)job;
	struct manager *manager = job->manager;

	schedule_charge(manager, sample->held_us, sample->started_us);
	manager->schedule->busy = sample->port->sampling = sample->cage->sampling = false;
	/* A read that the daemon's exit or the port's removal cut short says nothing. */
	if (!manager->stopping && sample->port->present)
		take_sample(manager, sample->port, sample);
	else
		sample->sampler->described = 0;
	sample_free(sample);
	start_next(manager);
}

static int64_t urgency(const struct manager *manager, const struct port *port, int64_t now)
{
	if (!port->present || !port->link.ifindex || !(port->due || port->wants_snapshot))
		return -1;
	if (port->wants_snapshot)
		return NEVER;
	/* A sibling has just read the optic, so this costs little, and waiting would age it. */
	if (port->parent_id[0] && port->optic_tried_us >= manager->schedule->round_us)
		return NEVER - 1;
	return (now - port->optic_tried_us) * (port->suspect ? SUSPECT_WEIGHT : 1);
}

/* For each port on the sample's optic. */
static void include_port(struct sample *sample, struct port *port, int64_t now)
{
	sample->any_link_up |= port->link.up;
	if (sample->read_optic)
		port->optic_tried_us = now;
}

static void start_next(struct manager *manager)
{
	struct schedule *schedule = manager->schedule;
	int64_t now = clock_boot(), most = -1;
	struct port *port = NULL;

	if (schedule->busy || manager->stopping)
		return;
	for (size_t i = 0; i < manager->port_count; i++) {
		int64_t own = urgency(manager, manager->ports[i], now);

		if (own > most) {
			most = own;
			port = manager->ports[i];
		}
	}
	if (!port)
		return;

	struct sample *sample = must_calloc(1, sizeof(*sample));

	sample->job = (struct job){ .run = sample_run, .done = sample_done, .manager = manager };
	sample->port = port;
	sample->sampler = &port->sampler;
	sample->cage = siblings_cage(manager, port);
	sample->optic = &sample->cage->sampler;
	sample->link = port->link;
	sample->module =
		(struct module_port){ watch_module_family(manager->watch), port->link.module_id };
	sample->settings = port_settings(manager, port);
	sample->in_band_interval_us = far_in_band_interval(manager, port, &sample->settings);
	sample->read_optic = schedule->credit_us > 0 && now >= sample->cage->optic_rest_until_us;
	sample->for_snapshot = port->wants_snapshot;
	sample->reuse_since_us =
		port->parent_id[0] && !sample->for_snapshot ? schedule->round_us : NEVER;
	include_port(sample, port, now);
	for (size_t i = 0; siblings_may_exist(port) && i < manager->port_count; i++)
		if (siblings_share_optic(port, manager->ports[i]))
			include_port(sample, manager->ports[i], now);
	if (!sample->for_snapshot) {
		sample->refresh = port->refresh;
		port->refresh = port->due = false;
	}
	port->wants_snapshot = false;
	schedule->busy = port->sampling = sample->cage->sampling = true;
	worker_submit(manager->kernel_worker, &sample->job);
}

void schedule_snapshot(struct manager *manager, struct port *port)
{
	/* Its notice may have come a second late, and a sample since then has the flags. */
	snapshot_on_down(port, clock_boot() - SECOND);
	port->wants_snapshot = true;
	start_next(manager);
}

/* Credit comes only here, so that it goes to the head of the line and not to whoever is next. */
static int on_round(sd_event_source *source, uint64_t due, void *context)
{
	struct manager *manager = context;
	struct schedule *schedule = manager->schedule;
	int64_t now = clock_boot(), interval = manager->config.sample_interval_us;
	int64_t earned =
		(int64_t)((double)(now - schedule->credited_us) * manager->config.read_budget);

	schedule->credit_us =
		MIN(schedule->credit_us + earned,
		    MAX(MAX_CREDIT, (int64_t)((double)interval * manager->config.read_budget)));
	schedule->credited_us = now;
	schedule->round_us += (now - schedule->round_us) / interval * interval;
	timer_set(source, schedule->round_us + interval);

	for (size_t i = 0; i < manager->port_count; i++) {
		struct port *port = manager->ports[i];

		port->due = true;
		port->suspect = engine_suspects(manager->engine, &port->origin);
	}
	infiniband_poll(manager);
	start_next(manager);
	return 0;
}

void schedule_begin(struct manager *manager)
{
	manager->schedule->round_us = clock_boot();
	timer_set(manager->schedule->timer, manager->schedule->round_us);
}

int schedule_start(struct manager *manager)
{
	manager->schedule = must_calloc(1, sizeof(struct schedule));
	manager->schedule->credit_us = MAX_CREDIT;
	manager->schedule->credited_us = clock_boot();
	return timer_add(manager, &manager->schedule->timer, on_round);
}

void schedule_free(struct schedule *schedule)
{
	if (schedule)
		sd_event_source_disable_unref(schedule->timer);
	free(schedule);
}
