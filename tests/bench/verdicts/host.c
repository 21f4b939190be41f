// SPDX-License-Identifier: GPL-2.0-or-later
#include "host.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "engine/diagnosis/priors.h"
#include "model/summary.h"
#include "zfsim/chance.h"

double between(uint64_t *seed, double least, double most)
{
	return least + (most - least) * chance_uniform(seed);
}

int64_t draw_interval(uint64_t *seed, bool mostly_long)
{
	static const int seconds[] = { 1, 2, 5, 10, 15, 30, 60 };
	double share = chance_uniform(seed);
	size_t count = ARRAY_SIZE(seconds);

	return seconds[(int)((mostly_long ? sqrt(share) : share) * (double)count)] * SECOND;
}

static void keep(json_t **slot, const struct record *record)
{
	json_decref(*slot);
	*slot = record ? record_to_json(record) : NULL;
}

static void show(const struct host *host, const struct record *record)
{
	if (host->verbose && record->type != RECORD_SAMPLE)
		printf("%9.1f %s %s\n", (double)(record->at.wall - host->wall) / SECOND,
		       record_type_name(record), summary_of(record).text);
}

static void on_derived(void *context, struct record *stolen)
{
	CLEANUP(record_free) struct record *record = stolen;
	struct host *host = context;

	if (!text_equal(record->origin.port, host->port))
		return;
	show(host, record);
	if (record->type == RECORD_HEALTH && record->health.state >= HEALTH_WARNING &&
	    !host->warning) {
		host->first_warning = record->at.wall - host->wall;
		keep(&host->warning, record);
	}
	host->incidents += record->type == RECORD_INCIDENT;
	/* The verdict that counts is the last word on the incident of the first down. */
	if (record->type == RECORD_INCIDENT && record->incident.flaps.value &&
	    (!host->incident ||
	     text_equal(json_get_text(host->incident, "id"), record->incident.id)))
		keep(&host->incident, record);
	if (record->type == RECORD_OUTAGE && record->outage.elapsed_s.value == 0)
		keep(&host->estimate, record);
	if (record->type == RECORD_INCIDENT && !record->incident.planned) {
		record_free(host->latest);
		host->latest = TAKE(record);
	}
}

static void score_outage(struct host *host, double seconds)
{
	const json_t *estimate = host->estimate;
	struct coverage *coverage = text_equal(json_get_text(estimate, "basis"), "history")
					    ? host->by_history
					    : host->by_defaults;

	coverage->outages++;
	coverage->under_median += seconds <= json_get_number(estimate, "median_s");
	coverage->under_p95 += seconds <= json_get_number(estimate, "p95_s");
	coverage->back_in_time += seconds <= json_get_number(estimate, "timeout_s");
	coverage->chances += json_get_number(estimate, "chance_within_timeout");
	keep(&host->estimate, NULL);
}

static void on_observed(void *context, const struct record *record)
{
	CLEANUP(record_free) struct record *down = NULL;
	struct host *host = context;

	if (record->type == RECORD_LINK_DOWN) {
		record = down = record_copy(record);
		down->link.planned = host->downs_are_planned;
		host->first_down = MIN(host->first_down, host->world.now);
	}
	if (record->type == RECORD_LINK_UP && host->estimate && host->by_defaults)
		score_outage(host, record->link.down_ms.value / 1000);
	engine_reach(host->engine, record);
	show(host, record);
	(void)engine_feed(host->engine, record);
}

void host_start(struct host *host, int64_t wall)
{
	struct policy policy = policy_default();

	host->engine = engine_new(&policy, on_derived, host);
	host->wall = wall;
	host->stories = 0;
}

void host_set_priors(struct host *host, const json_t *file)
{
	CLEANUP(json_decref) json_t *priors = NULL;
	struct error error;

	if (priors_from_json(file, &priors, &error) < 0) {
		fprintf(stderr, "The priors that were learnt: %s\n", error.message);
		exit(EXIT_FAILURE);
	}
	engine_set_priors(host->engine, priors);
}

void host_stop(struct host *host)
{
	engine_free(TAKE(host->engine));
}

void story_add(struct host *host, const char *format, ...)
{
	struct error error;
	va_list arguments;
	char line[256];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (host->verbose)
		puts(line);
	if (script_add_line(&host->script, line, &error) < 0) {
		fprintf(stderr, "%s: %s\n", line, error.message);
		exit(EXIT_FAILURE);
	}
}

void story_begin(struct host *host, uint64_t seed, const char *cable, bool with_far,
		 int64_t interval)
{
	host->world = (struct world){ .random = seed };
	host->world.noise = between(&host->world.random, 0.5, 4);
	host->world.wander_db = between(&host->world.random, 0, 0.25);
	host->script = (struct script){ .world = &host->world,
					.start = host->wall,
					.interval = interval,
					.with_far = with_far };
	host->observer =
		(struct observer){ .script = &host->script, .emit = on_observed, .context = host };
	host->first_down = host->first_warning = NEVER;
	host->incidents = 0;
	host->seed = seed;
	snprintf(host->port, sizeof(host->port), "eth%u", host->stories++);
	story_add(host, "cable %s switch %s", host->port, cable);
	observer_start(&host->observer);
}

void story_run(struct host *host, int64_t until)
{
	while (host->observer.sample_at <= until)
		observer_sample(&host->observer);
}

void story_end(struct host *host)
{
	struct origin origin = {};

	TEXT_COPY(origin.port, host->port);
	host->port[0] = '\0';
	host->wall += host->world.now + HOUR;

	CLEANUP(record_free)
	struct record *gone = record_new(RECORD_PORT, &origin, (struct moment_us){ host->wall, 0 });

	gone->port.link = LINK_ABSENT;
	(void)engine_feed(host->engine, gone);
	script_clear(&host->script);
	world_clear(&host->world);
	record_free(TAKE(host->latest));
	keep(&host->warning, NULL);
	keep(&host->incident, NULL);
	keep(&host->estimate, NULL);
}
