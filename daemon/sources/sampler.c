// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/sampler.h"

#include "base/text.h"
#include "ports/absence.h"
#include "ports/description.h"
#include "ports/ib_link.h"
#include "ports/link.h"
#include "ports/presence.h"
#include "ports/twins.h"

#define STALL (10 * SECOND)
/* For what changes seldom, or takes a driver many firmware commands to tell. */
#define THOROUGH_INTERVAL (10 * SECOND)

struct sampler {
	struct loop *loop;
	struct worker *worker;
	struct schedule *schedule;
	struct far_ends *far_ends;
	const struct sample_source *const *sources;
	size_t source_count;
	struct timer timer;
	bool visiting, discovering, has_discovered;
};

struct port_samples {
	struct merged_reading merged;
	unsigned arrivals, link_changes; /* as they were last seen */
	int64_t visited_us, sampled_us;	 /* the last visit, and the last that found anything */
	int64_t thorough_due_us;
};

struct visit_job {
	struct visit visit;
	struct sampler *sampler;
	struct source_step {
		const struct sample_source *source;
		void *state;
		bool asked; /* one that is left out of a snapshot still describes the port */
		struct partial partial;
	} steps[]; /* by rank; `source` is NULL where it does not apply */
};

struct discovery_job {
	struct sampler *sampler;
	struct link_list found;
	int64_t boot_us;
};

static void visit_next(struct sampler *sampler);

static void samples_clear(void *state)
{
	merged_clear(&((struct port_samples *)state)->merged);
}

static struct port_samples *samples_of(const struct port *port)
{
	static const struct state_type type = { sizeof(struct port_samples), samples_clear };
	struct port_samples *samples = port_state(port, &type);

	/* What was read from a device goes with it. */
	if (!port->present || samples->arrivals != port->arrivals) {
		samples->merged.latest = (struct reading){};
		samples->arrivals = port->arrivals;
		samples->visited_us = 0;
	}
	return samples;
}

const struct merged_reading *sampler_latest(const struct port *port)
{
	return &samples_of(port)->merged;
}

int64_t sampler_last_time(const struct port *port)
{
	return samples_of(port)->sampled_us;
}

/* The worker was stuck behind rtnl or a slow optic, or the whole daemon was frozen. */
static void record_stall(const struct port *port, struct port_samples *samples, int64_t boot_us)
{
	struct gap_record gap = { .since = KNOWN(clock_moment(samples->visited_us).wall),
				  .lost = LOST_SAMPLES,
				  .why_code = GAP_SAMPLING_STALLED,
				  .why = "sampling was held up" };

	if (samples->visited_us && samples->sampled_us &&
	    boot_us - samples->visited_us >= STALL + 2 * port->ports->config->sample_interval_us)
		PORT_SUBMIT(port, RECORD_GAP, boot_us, .gap = gap);
	samples->visited_us = boot_us;
}

static void record_visit(struct visit_job *job)
{
	struct visit *visit = &job->visit;
	struct port *port = visit->turn.port;
	struct port_samples *samples = samples_of(port);
	struct merged_reading *merged = &samples->merged;
	struct port_record facts = { .layer = port_kinds[port->link.kind].layer };
	struct reading sample = {};

	record_stall(port, samples, visit->started_us);
	for (size_t rank = 0; rank < job->sampler->source_count; rank++) {
		struct source_step *step = &job->steps[rank];

		if (step->asked && step->source->finish)
			step->source->finish(visit, step->state, &step->partial);
		if (step->asked)
			merged_add(merged, step->source, rank, &step->partial, &sample);
		if (step->source && step->source->describe)
			step->source->describe(visit, step->state, &facts);
	}
	if (port_learn(port, &facts, merged_has(merged, &optic_source) ? &merged->latest : NULL,
		       visit->started_us) &&
	    (port->facts.module || port->share.parts))
		twins_review(port->ports, visit->started_us);

	if (visit->turn.for_snapshot) {
		link_on_snapshot(port, &visit->evidence, visit->started_us);
	} else if (!reading_is_empty(&sample)) {
		samples->sampled_us = visit->started_us;
		PORT_SUBMIT(port, RECORD_SAMPLE, visit->sample_us, .far = visit->far_stamp,
			    .parts = { [PART_LOCAL] = &sample, [PART_FAR] = visit->far });
	}
}

static void visit_run(void *data, void *kernel)
{
	struct visit_job *job = data;
	struct visit *visit = &job->visit;

	visit->kernel = kernel;
	visit->started_us = clock_boot();
	/* Finer than a millisecond, the time would be noise that takes room in the ring. */
	visit->sample_us = visit->started_us / MILLISECOND * MILLISECOND;
	for (size_t rank = 0; rank < job->sampler->source_count; rank++) {
		struct source_step *step = &job->steps[rank];
		int64_t start = clock_boot();

		if (!step->asked || !step->source->read)
			continue;
		step->source->read(visit, step->state, &step->partial);
		/* A virtual link has no NIC. */
		if (step->source->asks_nic && visit->link.physical)
			visit->counting_us += clock_boot() - start;
	}
	visit->finished_us = clock_boot();
}

static void visit_done(void *data)
{
	struct visit_job *job = data;
	struct visit *visit = &job->visit;
	struct sampler *sampler = job->sampler;

	stall_on_answer(&sampler->schedule->ports->stall, clock_boot());
	/* A read that the daemon's exit or the port's removal cut short says nothing. */
	if (!sampler->loop->stopping && visit->turn.port->present)
		record_visit(job);
	schedule_charge(sampler->schedule, visit->held_us, visit->started_us);
	schedule_charge_requests(sampler->schedule, visit->turn.port, visit->counting_us,
				 visit->started_us);
	if (visit->optic_failed)
		schedule_rest(sampler->schedule, visit->optic, visit->held_us, visit->finished_us);

	image_clear(&visit->evidence.image);
	in_band_news_clear(&visit->in_band);
	optic_release(visit->optic);
	visit->turn.port->holds--;
	sampler->visiting = false;
	visit_next(sampler);
}

static struct visit plan_visit(const struct sampler *sampler, struct turn turn, int64_t now_us)
{
	struct port *port = turn.port;
	struct port_samples *samples = samples_of(port);
	struct visit visit = {
		.turn = turn,
		.optic = optic_hold(&port->ports->optics, port->optic->id),
		.loop = sampler->loop,
		.far_ends = sampler->far_ends,
		.worker = sampler->worker,
		.link = port->link,
		.kmod = { port->ports->kmod_family, port->link.kmod_id },
		.settings = port_settings(port),
		.evidence = { -1, -1, .link_down_events = NAN },
	};

	port->holds++;
	if (turn.for_snapshot || !turn.may_count)
		return visit;
	visit.refresh = samples->link_changes != port->link_changes;
	visit.thorough = visit.refresh || now_us >= samples->thorough_due_us;
	samples->link_changes = port->link_changes;
	if (visit.thorough)
		samples->thorough_due_us = now_us + THOROUGH_INTERVAL - SECOND / 2;
	return visit;
}

static void visit_next(struct sampler *sampler)
{
	if (sampler->visiting || sampler->loop->stopping)
		return;

	int64_t now = clock_boot();
	struct turn turn = schedule_next(sampler->schedule, now);

	if (!turn.port)
		return;

	struct visit_job *job =
		must_calloc(1, sizeof(*job) + sampler->source_count * sizeof(job->steps[0]));

	job->sampler = sampler;
	job->visit = plan_visit(sampler, turn, now);
	for (size_t rank = 0; rank < sampler->source_count; rank++) {
		const struct sample_source *source = sampler->sources[rank];
		struct source_step *step = &job->steps[rank];

		if (!link_can(&turn.port->link, source->needs))
			continue;
		step->source = source;
		step->state = port_state(turn.port, &source->state);
		step->asked = (!turn.for_snapshot || source->in_snapshots) &&
			      (turn.may_count || !source->asks_nic);
		if (step->asked && source->prepare)
			source->prepare(&job->visit, step->state);
	}
	sampler->visiting = true;
	stall_on_request(&turn.port->ports->stall, now);
	worker_submit(sampler->worker, visit_run, visit_done, job);
}

void sampler_take_snapshot(void *context, struct port *port)
{
	schedule_want_snapshot(port);
	visit_next(context);
}

static bool is_polled(const struct port *port)
{
	return port->present && !link_can(&port->link, PORT_NOTIFIES);
}

static void probe_run(void *data, void *kernel)
{
	struct discovery_job *job = data;

	job->boot_us = clock_boot();
	for (const struct sample_source *const *source = job->sampler->sources; *source; source++)
		ARRAY_EACH(link, job->found)
			if ((*source)->probe && link_can(link, (*source)->needs))
				(*source)->probe(link);
}

static void probe_done(void *data)
{
	struct discovery_job *job = data;
	struct ports *ports = job->sampler->schedule->ports;

	ARRAY_EACH(link, job->found) {
		struct port *port = port_obtain(ports, link, false);

		if (!port)
			continue;
		ib_link_on_found(port, link, job->boot_us);
		schedule_want_sample(port, false);
	}
	if (!job->sampler->has_discovered)
		absence_recall(ports, PORT_INFINIBAND);
	job->sampler->has_discovered = true;
	ARRAY_CLEAR(job->found);
	job->sampler->discovering = false;
	visit_next(job->sampler);
}

static void discovery_run(void *data, void *kernel)
{
	struct discovery_job *job = data;

	job->boot_us = clock_boot();
	for (const struct sample_source *const *source = job->sampler->sources; *source; source++)
		if ((*source)->discover)
			(*source)->discover(&job->found);
}

static void discovery_done(void *data)
{
	struct discovery_job *job = data;
	struct ports *ports = job->sampler->schedule->ports;
	struct discovery_job wanted = { .sampler = job->sampler };

	/* First, so that a port that was renamed finds its id free. */
	PORTS_EACH(port, ports) {
		bool found = false;

		ARRAY_EACH(link, job->found)
			found |= text_equal(link->name, port->link.name);
		if (!is_polled(port) || found)
			continue;
		ib_link_on_gone(port, job->boot_us);
		port_remove(port, job->boot_us);
	}
	ARRAY_EACH(link, job->found)
		if (!port_by_link(ports, link) && ports_select(ports, link))
			ARRAY_ADD(wanted.found, *link);
	ARRAY_CLEAR(job->found);
	if (wanted.found.count)
		worker_submit(job->sampler->worker, probe_run, probe_done,
			      NEW(struct discovery_job, wanted.sampler, .found = wanted.found));
	else
		probe_done(&wanted);
}

static void discover(struct sampler *sampler)
{
	sampler->discovering = true;
	worker_submit(sampler->worker, discovery_run, discovery_done,
		      NEW(struct discovery_job, .sampler = sampler));
}

/* Only a NIC's firmware can count for the FEC or reach an optic. */
static bool may_be_spared(const struct port *port)
{
	const struct port_samples *samples = samples_of(port);
	const struct reading *latest = &samples->merged.latest;

	return samples->link_changes == port->link_changes && !is_polled(port) &&
	       (merged_has(&samples->merged, &optic_source) || latest->length[METRIC_FEC_BITS] ||
		latest->length[METRIC_FEC_LOST]);
}

static void on_round(void *context)
{
	struct sampler *sampler = context;
	const struct ports *ports = sampler->schedule->ports;

	timer_set(&sampler->timer, schedule_begin_round(sampler->schedule, clock_boot()));
	PORTS_EACH(port, ports) {
		bool suspect = engine_suspects(ports->recorder->engine, &port->origin);

		if (suspect || !may_be_spared(port) || !schedule_spares(sampler->schedule, port))
			schedule_want_sample(port, suspect);
	}
	if (!sampler->discovering)
		discover(sampler);
	visit_next(sampler);
}

void sampler_begin(struct sampler *sampler)
{
	timer_set(&sampler->timer, clock_boot());
}

struct sampler *sampler_new(struct loop *loop, struct worker *worker, struct schedule *schedule,
			    struct far_ends *far_ends, const struct sample_source *const *sources)
{
	struct sampler *sampler =
		NEW(struct sampler, loop, worker, schedule, far_ends, .sources = sources);

	while (sources[sampler->source_count])
		sampler->source_count++;
	timer_init(&sampler->timer, loop, on_round, sampler);
	return sampler;
}

void sampler_free(struct sampler *sampler)
{
	if (sampler)
		timer_clear(&sampler->timer);
	free(sampler);
}
