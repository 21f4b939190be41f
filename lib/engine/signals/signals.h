/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The second stage: what a port's optic and NIC read, and the findings that this amounts to. */
#pragma once

#include "engine/signals/drift.h"
#include "engine/signals/error_rates.h"
#include "model/application.h"

#define WORRYING_FLAGS 3
/* Lanes of one optic differ by a dB or two. So much more is a loss even without a baseline. */
#define SIBLING_GAP_DB 4.0

struct far_reading {
	struct reading reading;
	int64_t at, pace; /* the second is the time since the one before, or NEVER */
	bool in_band, has_tx_power;
	bool lanes_unknown; /* the far optic serves other links too, and any of them may be this one
			     */
	double loss_db;	    /* how much of our light was missing when it was taken */
};

struct optic_identity {
	char vendor[72], part[72], serial[72], firmware[32];
};

/* It borrows the texts. */
struct transceiver identity_to_record(const struct optic_identity *identity);

/* What the audit looks for. The first two have one check for each of the LANE_SIGNALS. */
enum check {
	CHECK_LANES,				  /* against the optic's other lanes */
	CHECK_PEERS = CHECK_LANES + LANE_SIGNALS, /* against the host's other ports */
	CHECK_DARK = CHECK_PEERS + LANE_SIGNALS,
	CHECK_NO_SNR,
	CHECK_NO_HOST_SNR,
	CHECK_NO_LOCK,
	CHECK_LOSS_IN,
	CHECK_LOSS_OUT,
	CHECK_COUNT
};

/* Figures are of the worst lane. */
struct outlier {
	double score; /* 1 is enough for a warning; NAN if the check cannot be made */
	double level, gap;
	unsigned lane;
	lane_set lanes;
};

struct audit {
	bool holds;
	unsigned streak, samples;
	int64_t streak_began;
	double mean_score;
	struct outlier latest; /* that was bad enough */
	int64_t latest_at;
};

#define DIPS_KEPT 8

/* The latest, oldest first. */
struct dips {
	struct dip {
		int64_t at;
		lane_set lanes;
		double db;
	} items[DIPS_KEPT];
	size_t count;
	bool under_way;
	struct dip repeated; /* the lanes that keep dipping, how deep, and the latest time */
};

/* What the host's other ports of the same kind have. */
struct peers {
	int64_t usual_mbps; /* 0 unless they are faster */
	unsigned witnesses; /* that have that speed */
	bool may_differ;    /* by design, since only this port has the default route */
	double levels[LANE_SIGNALS];
	int64_t surveyed_at;
};

/* The light that arrives is held to what the previous optic read, until the new one proves well. */
struct swap {
	bool inherited, unread;
	lane_set short_lanes; /* of light, before the swap */
	unsigned good_samples;
};

/* The errors of an InfiniBand link since they began, and the latest such run that was too much. */
struct ib_errors {
	struct ib_run {
		int64_t since, until;
		unsigned samples; /* with errors */
		double counts[IB_COUNTERS];
		bool is_far; /* the far port has counted them */
	} run, far_run, severe;
};

typedef ARRAY_OF(struct signals *) signals_list;

struct signals {
	const struct link *link;
	const signals_list *all; /* of its host */
	struct peers peers;
	struct lane_share twin;
	unsigned media_lane_count, host_lane_count; /* 0 if unknown */
	tally lossy_minutes;
	struct captured *captured; /* NULL unless the latest sample was a capture */
	struct findings findings;  /* as of the latest update, and without words */

	/* A new optic starts afresh with all of the rest. */
	struct optic_identity optic;
	enum module_fault fault;
	char fault_words[64];
	bool present;
	enum module_state state;
	enum medium medium;
	bool is_cmis;
	bool one_fiber;		/* carries all lanes of a data path */
	bool has_no_rx_monitor; /* it reads darkness on a link that works */
	double power_step_db;	/* to which the tool that read it rounds its powers */
	struct application application;
	uint64_t part_kind, mode_kind; /* hashes of the part, and of its first mode; 0 if unknown */
	int64_t removed_at;

	struct thresholds thresholds;
	struct baseline baselines[SIGNAL_COUNT];
	bool pinned, baseline_changed;
	int64_t baseline_mbps; /* the port's speed when its lanes were learnt */
	struct drift drifts[SIGNAL_COUNT];
	struct audit audits[CHECK_COUNT];
	struct dips dips[LANE_SIGNALS];
	double levels[LANE_SIGNALS]; /* the median of the lanes, for the peers */
	struct swap swap;
	lane_set short_lanes; /* of light, at the latest look */
	struct error_rates errors;
	struct ib_errors ib;
	int64_t flagged_until[WORRYING_FLAGS];
	lane_set flagged_lanes[WORRYING_FLAGS];

	/* The latest of the optic, and of the far end; NULL before the first. */
	struct reading *latest;
	int64_t latest_at, sampled_at;
	bool flags_are_fresh; /* in the latest sample, none was latched before the link came up */
	struct far_reading *far;
	lane_set far_lanes; /* of the far optic that may be ours; 0 for any */
	bool far_is_new;    /* it came with the record at hand */
	/* How much of the arriving light is missing, and since when it has been about so much. */
	double loss_db, loss_mark_db;
	int64_t loss_since;
};

void signals_init(struct signals *signals, const struct link *link, const signals_list *all);
void signals_clear(struct signals *signals);
/* Returns whether it tells of an optic that has replaced another. */
bool signals_on_record(const struct engine_context *context, struct signals *signals,
		       const struct record *record);
void signals_update(const struct engine_context *context, struct signals *signals);
void signals_assess(const struct engine_context *context, const struct signals *signals,
		    struct findings *findings);

/* Whether the optic's monitors mean anything. */
bool signals_trust(const struct signals *signals, const struct reading *reading);
void signals_forget_findings(struct signals *signals);
/* The child of a split has its parent's optic. */
void signals_inherit(struct signals *child, const struct signals *parent);
void signals_take_baseline(struct signals *signals, const struct baseline_record *record);
/* Make these the baseline. */
void signals_pin(const struct engine_context *context, struct signals *signals,
		 const struct reading *local, const struct reading *far,
		 const double bers[BER_GAUGES]);

/* medium.c */
struct ber_limits ber_limits_of(const struct engine_context *context, const struct signals *signals,
				enum gauge_kind kind);
enum link_kind link_kind_of(const struct signals *signals);
bool lacks_fec(const struct signals *signals);
/* FEC that is off where it is needed, a lone lane, and a PCIe link that falls short. */
void setup_assess(const struct signals *signals, struct findings *findings);

/* infiniband.c. The first is for each sample, after the error rates have taken it. */
void ib_errors_follow(struct signals *signals, int64_t now);
bool ib_errors_are_severe(const struct ib_errors *errors, int64_t now);
struct finding_text ib_run_describe(const struct ib_run *run);
void ib_assess(const struct signals *signals, int64_t now, struct findings *findings);
bool ib_lacks_lanes(const struct link *link);

/* swap.c: what is known of the fiber and the far end, which outlives our optic. */
struct path {
	struct baseline rx, far_tx, far_bias;
	int64_t mbps;
	lane_set short_lanes;
};
/* The first moves it out of the port, and the second back in. */
struct path swap_take_path(struct signals *signals);
void swap_give_path(struct signals *signals, const struct path *path);
/* Whether this optic, in place of the port's, would be on the same fiber to the same far end. */
bool swap_keeps_path(const struct signals *signals, const struct transceiver *module);
void swap_forget_path(struct signals *signals);
/* The fiber is the same, but a new laser may send a little more or less. */
void swap_far_optic(struct signals *signals);
void swap_judge(struct signals *signals, const struct deviation *rx);
void swap_assess(const struct signals *signals, struct findings *findings);

/* audit.c */
void audit_reading(const struct engine_context *context, const struct signals *signals,
		   const struct reading *reading, struct outlier found[CHECK_COUNT]);
void audit_on_sample(const struct engine_context *context, struct signals *signals,
		     const struct reading *reading);
void audit_on_pasted_far(const struct engine_context *context, struct signals *signals);
void audit_assess(const struct signals *signals, struct findings *findings);
struct finding_text outlier_describe(const struct signals *signals, enum check check,
				     const struct outlier *found);
/* How far the weakest lane's Rx power is under its siblings', and the lanes that are `limit` dB so.
 */
struct outlier audit_spread(const struct signals *signals, const struct reading *reading,
			    double limit);
/* Of a capture, whose peers may be read after it. Returns whether a finding came or went. */
bool audit_review_peers(const struct engine_context *context, struct signals *signals);
/* The lanes that it finds short of light. */
lane_set audit_short_lanes(const struct signals *signals);

/* dips.c */
void dips_follow(struct dips *dips, const struct deviation *found, lane_set dark, int64_t now);
/* The lanes that keep dipping; 0 if none does. */
lane_set dips_repeated(const struct dips *dips, int64_t now);
unsigned dips_since(const struct dips *dips, lane_set lanes, int64_t since);
struct finding_text dips_describe(const struct dips *dips, enum signal signal);

/* peers.c. A port is compared with the first so many of its host. */
#define MAX_PEERS 256
/* The first is for when a port is described, and the second for each sample. */
void peers_survey(struct signals *signals);
void peers_survey_levels(const struct engine_context *context, struct signals *signals);

/* losses.c: to and from a health record's "uncorrectable". The first gives NULL if there are none.
 */
json_t *losses_describe(const struct engine_context *context, const struct signals *signals);
void losses_recall(const struct engine_context *context, struct signals *signals,
		   const json_t *losses);

/* lanes.c */
/* Light that should have arrived and did not. */
struct light_loss {
	double db;
	lane_set lanes, dark; /* that are dim, and that have nothing */
	bool standing;	      /* by its siblings or the optic's threshold, and not its baseline */
	struct deviation deviation;
};

/* The elements of the metric that belong to this port, and those of them that carry its link. */
lane_set lanes_of(const struct signals *signals, enum metric metric);
lane_set lanes_at_work(const struct signals *signals, const struct reading *reading,
		       enum metric metric);
/* The data paths whose BER is this port's alone. */
lane_set paths_of(const struct signals *signals);
/* Whether they are all lanes of the link, or of one of the fibers or plugs of a twin optic. */
bool lanes_are_whole(const struct signals *signals, lane_set lanes);
/* The media lanes that had light when the link was well. */
lane_set lanes_in_use(const struct signals *signals);
/* How many media lanes the port's mode needs; 0 if that is not known. */
unsigned lanes_needed(const struct signals *signals);
/* Those without light, of a link that is up, unless the port's mode leaves them idle. */
lane_set lanes_lost(const struct signals *signals, const struct reading *reading);
lane_set dark_lanes(const struct reading *reading, enum metric metric);
struct deviation deviation_of(const struct signals *signals, enum signal signal,
			      const struct reading *reading, lane_set lanes, double celsius);
struct light_loss light_loss_of(const struct signals *signals, const struct reading *reading);
