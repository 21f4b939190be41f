/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The third stage: a port's latest incident, the verdict on it, and how long its outage will last.
 */
#pragma once

#include "engine/diagnosis/verdict.h"

#define OUTAGE_HISTORY 256
/* The daemon has looked for the port's jobs within this of any trouble. */
#define JOBS_LAG (5 * SECOND)

/* Evidence may revise it after it has closed. */
struct incident {
	char id[ID_SIZE]; /* empty if there has been none */
	bool open, planned, far_restart;
	bool evidence_closed; /* what our own end reads now is no longer about it */
	bool intervened;      /* we have changed the port since, which is no symptom */
	bool evidence_lost;   /* in a restart, so its verdict stands as it was published */
	int64_t since_at, since_wall, last_at;
	int64_t flaps, host_downs; /* the first counts every unplanned down, the host's too */
	char driver_reason[128], firmware_reason[160], firmware_last_down[200];
	struct finding_text first_finding; /* of one that a finding opened */
	char common_cause[ID_SIZE];
	json_t *jobs;	   /* that used the port while it was in trouble; NULL for none */
	int64_t learnt_at; /* of its beginning or its latest down, which may have been earlier */

	struct symptoms *symptoms;
	bool optic_answered;
	struct verdict verdict, published_verdict;
	uint64_t weighed;	 /* a hash of what the verdict was worked out from */
	struct reading *reading; /* the optic as it was then; may be NULL */
	struct transceiver *module, *far_module;

	bool continued, verified;
	int64_t finding_at; /* when it last had one; LONG_AGO if never, and NEVER until a recall is
			       over */
	bool is_steady;	    /* it has shown in every reading, so a few good ones mean a cure */
	struct worst_reading {
		double value, baseline, limit;
		const char *limit_name; /* NULL if the optic has no threshold that way */
		int64_t wall;
		unsigned lane;
	} worst[LOCAL_SIGNALS];
	double worsened_by; /* since it was published, in warnings */

	char case_id[ID_SIZE]; /* the incident that its first repair was for */
	struct repairs repairs;
	unsigned bad_samples; /* in a row, since the latest repair */

	struct incident_record *last_published; /* may be NULL */
	bool asked_for_far;
	int64_t published_at;
	uint64_t published_symptoms;
};

struct outage {
	bool lasts;
	int64_t down_at, due_at, published_at;
	uint32_t causes; /* that the latest estimate went by */
};

/* What the diagnoses of a host's ports have in common. */
struct diagnoses {
	ARRAY_OF(struct diagnosis *) ports;
	struct past_outage {
		double log_seconds;
		uint32_t causes;
	} outages[OUTAGE_HISTORY];
	size_t outage_count;
};

struct diagnosis {
	struct diagnoses *all;
	struct link *link; /* changed only to say who is to blame */
	const struct signals *signals;
	struct incident incident;
	/* The one before, or NULL. It is taken up again if the latest proves to be none of the
	 * link's. */
	struct incident *previous;
	char far_serial[72];
	int64_t far_serial_at;
	struct outage outage;
	json_t *jobs;	     /* that use the port now; NULL for none */
	bool has_finding;    /* of the link itself */
	bool reads_rationed; /* some samples come without the optic, although nothing is wrong */
};

/* incident.c */
void incident_add_flaps(const struct engine_context *context, struct diagnosis *port, int64_t at,
			int64_t count);
/* Follow the port's jobs, and name them on the incident that bears on them. */
void incident_follow_jobs(const struct engine_context *context, struct diagnosis *port,
			  const struct record *record);
/* Returns whether a finding has just appeared. */
bool incident_follow_findings(struct diagnosis *port);
void incident_open_for_finding(const struct engine_context *context, struct diagnosis *port);
/* Publish readings that have got worse, and close it once the trouble is over. */
void incident_update(const struct engine_context *context, struct diagnosis *port, bool is_live);
/* Weigh the evidence again, and publish the verdict if it is news. */
void incident_review(const struct engine_context *context, struct diagnosis *port,
		     bool publish_anyway);
/* One that began in that time was a maintenance. */
void incident_excuse(const struct engine_context *context, struct diagnosis *port, int64_t from,
		     int64_t until);
void incident_recall(const struct engine_context *context, struct diagnosis *port,
		     const struct incident_record *record);
/* Weigh and publish the port's latest or previous incident. */
void incident_publish(const struct engine_context *context, struct diagnosis *port,
		      struct incident *incident);
/* Close the latest, and have one without a down carry its trouble on. */
void incident_continue(const struct engine_context *context, struct diagnosis *port);
/* Close the latest, and make the previous one the latest again. */
void incident_resume(const struct engine_context *context, struct diagnosis *port);
void diagnosis_clear(struct diagnosis *port);
/* The latest incident as it was published, if it is about the trouble that the port has now. */
const struct incident_record *incident_current(const struct diagnosis *port);
bool incident_is_current(const struct diagnosis *port);
/* The media lanes that it blames. */
lane_set incident_lanes(const struct diagnosis *port);

/* incident_record.c */
struct incident_record *incident_describe(const struct engine_context *context,
					  const struct diagnosis *port,
					  const struct incident *incident);
/* Whether a reading of the far end would still tell something. */
bool incident_wants_far(const struct diagnosis *port, const struct incident *incident);
/* Takes what only the record knows of it. */
void incident_from_record(const struct engine_context *context, struct incident *incident,
			  const struct incident_record *record);

static inline enum repair_result incident_repair_result(const struct incident *incident)
{
	return incident && incident->repairs.count
		       ? incident->repairs.items[incident->repairs.count - 1].result
		       : REPAIR_NONE;
}

/* repair.c: what was done about an incident, and whether that cured it. None of it is for a recall,
 * but the first. */
/* Returns whether the record shows another optic at the far end. */
bool repair_follow_far_serial(const struct engine_context *context, struct diagnosis *port,
			      const struct record *record);
void repair_note(const struct engine_context *context, struct diagnosis *port,
		 enum repair_step step, bool by_serial);
void repair_on_sample(const struct engine_context *context, struct diagnosis *port);
void repair_on_verification(const struct engine_context *context, struct diagnosis *port,
			    int64_t since, bool passed);
void repair_update(const struct engine_context *context, struct diagnosis *port);

/* worst.c */
void worst_follow(const struct engine_context *context, const struct signals *signals,
		  const struct reading *reading, struct incident *incident);
/* NULL if no reading was bad. */
json_t *worst_to_json(const struct incident *incident);
void worst_from_json(struct incident *incident, const json_t *list);

/* evidence.c */
void evidence_begin(const struct engine_context *context, struct diagnosis *port);
void evidence_on_record(const struct engine_context *context, struct diagnosis *port,
			const struct record *record, int64_t at);
/* Gather evidence anew for an incident that has lost its own, if it is open or the far end is read.
 */
void evidence_renew(const struct engine_context *context, struct diagnosis *port,
		    const struct record *record);
/* The port has been repaired, or has another optic. */
void evidence_close(struct diagnosis *port);

/* correlation.c: the other ports whose latest flap came together with this one. */
void correlation_find(const struct engine_context *context, struct diagnosis *port, int64_t at);
/* The same of links on so many other hosts, which only their logs can show. */
void correlation_add_hosts(const struct engine_context *context, struct diagnosis *port,
			   int64_t hosts);
json_t *correlation_port_names(const struct diagnosis *port);

/* blame.c: whether an episode is the link's own. */
void blame_on_link_up(const struct engine_context *context, struct diagnosis *port, int64_t at);
void blame_restart(struct diagnosis *port);
void blame_update(const struct engine_context *context, struct diagnosis *port);

/* outage.c */
void outage_on_link_up(struct diagnosis *port, enum timing timing, int64_t at);
/* Returns whether an estimate is due. */
bool outage_follow(const struct engine_context *context, struct diagnosis *port);
/* It borrows its texts from the port. */
struct outage_record outage_estimate(const struct engine_context *context,
				     const struct diagnosis *port);
