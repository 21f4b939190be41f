/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Private to lib/engine: what it remembers of a port's readings. Optical powers and the laser bias
 * are held as levels in dB, so that a change means the same on a strong lane and on a weak one. */
#pragma once

#include "engine/policy.h"
#include "model/record.h"

#define FORECAST_SCALES 3
#define FORECAST_POINTS 9
#define GAUGE_BUCKETS 10
#define FEC_BINS 16
#define WORRYING_FLAGS 3
#undef ALL_LANES
#define ALL_LANES ((1U << ASSUMED_LANES) - 1)
/* Lanes of one optic differ by a dB or two. So much more is a loss even without a baseline. */
#define SIBLING_GAP_DB 4.0
/* Samples this far apart are each worth more than a torn reading. */
#define SLOW_SAMPLING (10 * SECOND)
/* Less than this is no light at all. */
#define DARK_DBM (-25.0)
/* A deviation of this share of a warning is evidence already. */
#define NOTICED 0.5
/* And one of so many warnings, from one sample to the next, is a step. */
#define STEP 2.0

/* The readings that have a baseline. */
enum signal {
	SIGNAL_RX,
	SIGNAL_TX,
	SIGNAL_BIAS,
	SIGNAL_SNR,
	SIGNAL_HOST_SNR,
	SIGNAL_TEMPERATURE,
	SIGNAL_VOLTAGE,
	SIGNAL_FAR_TX,
	SIGNAL_FAR_RX,
	SIGNAL_FAR_BIAS,
	SIGNAL_COUNT
};

#define LANE_SIGNALS SIGNAL_TEMPERATURE
#define LOCAL_SIGNALS SIGNAL_FAR_TX

struct signal_info {
	const char *name, *label;
	enum metric metric;
	int worse; /* the sign of a change for the worse; 0 for either */
	/* A warning takes so much against the lane's siblings, or against its baseline alone. */
	double apart, alone;
	double per_degree; /* the most that a healthy part moves with its temperature */
};

extern const struct signal_info signal_table[SIGNAL_COUNT];

struct baseline {
	double level[ASSUMED_LANES];
	uint16_t count[ASSUMED_LANES]; /* 0 for a lane that has none */
	double celsius;		       /* at which it was learnt */
	double variance;	       /* of one reading */
	bool settled;

	double first[ASSUMED_LANES], previous[ASSUMED_LANES];
	unsigned rounds, differences;
	int64_t began;
};

/* A reading against its baseline. Figures are of the worst lane. */
struct deviation {
	double score; /* 1 is enough for a warning */
	double level, change;
	double shared; /* how much of the change its siblings have too; NAN without siblings */
	unsigned lane;
	uint32_t lanes; /* that are noticeably off, and comparably so */
	uint32_t known;
};

/* Means of a signal's change at three scales of time, the latest last. */
struct forecast {
	struct forecast_scale {
		double points[FORECAST_POINTS], sum;
		unsigned length, samples;
		int64_t began, point_us;
	} scales[FORECAST_SCALES];
	double per_second; /* 0 unless a line did better than "no change" */
};

struct drift {
	bool holds;
	unsigned streak; /* of samples that say otherwise */
	int64_t streak_began, judged_at;
	double previous_score;
	struct deviation latest; /* that was bad enough */
	bool stepped;		 /* it went bad between one sample and the next */
};

/* A reading past one of the module's own thresholds. */
struct excess {
	double limits[LIMIT_COUNT];
	enum health level;
	int streak;
	int64_t streak_began;
	int limit;
	double value;
	uint32_t lanes;
};

enum gauge_kind {
	GAUGE_MEDIA_BER,
	GAUGE_HOST_BER,
	GAUGE_NIC_BER,
	GAUGE_PAUSES,
	GAUGE_RETRIES,
	GAUGE_PCIE,
	GAUGE_COUNT
};

/* The mean of a rate over the last five minutes. */
struct gauge {
	struct gauge_bucket {
		int64_t number;
		double sum, seconds, seconds_high;
		unsigned samples_high;
	} buckets[GAUGE_BUCKETS];
	int64_t fed_at;
	bool fed;
	double latest, mean;
	enum health level;
};

/* Codewords by their symbol errors, fading with time: as counted, and as chance would have it. */
struct fec_tail {
	double counters[FEC_BINS], seen[FEC_BINS], expected[FEC_BINS], seconds;
	int64_t counted_at;
	bool known, heavy;
	unsigned bin;
	double excess, lost_per_second;
};

struct far_reading {
	struct reading reading;
	int64_t at, pace; /* the second is the time since the one before, or NEVER */
	bool in_band;
	double loss_db; /* how much of our light was missing when it was taken */
};

struct readings {
	char vendor[72], part[72], serial[72], firmware[32]; /* of the latest optic */
	char module_fault[64];
	bool present, coherent;
	int64_t removed_at;

	struct excess *excesses[METRIC_COUNT];
	struct baseline baselines[SIGNAL_COUNT];
	bool pinned, baseline_news;
	struct drift drifts[SIGNAL_COUNT];
	struct forecast forecasts[LOCAL_SIGNALS];
	int64_t flagged_until[WORRYING_FLAGS];
	uint32_t flagged_lanes[WORRYING_FLAGS];

	struct counter {
		double value;
		int64_t at, since; /* when it was read, and read before that */
		bool known;
	} counters[METRIC_COUNT];
	/* By how much each counter grew in the latest sample, and that per second; else NAN. */
	double growth[METRIC_COUNT], rate[METRIC_COUNT];
	int64_t reset_at, pcie_failed_at;
	struct gauge gauges[GAUGE_COUNT];
	struct fec_tail tail;
	double lost_blocks;
	int64_t lost_at;

	/* The latest of the optic, and of the far end; NULL before the first. */
	struct reading *latest;
	int64_t latest_at, sampled_at;
	bool rationed; /* some samples come without the optic, although nothing is wrong */
	struct far_reading *far;
	bool far_is_new; /* it came with the record at hand */
	/* How much of the arriving light is missing, and since when it has been about so much. */
	double loss_db, loss_mark_db;
	int64_t loss_since;
};

/* One reason for a port not to be ok. */
struct finding {
	enum health level;
	uint64_t key; /* changes with the finding, but not with its figures */
	bool of_link; /* and not of the traffic on it */
};

/* Gathers findings, and on request their words. */
struct assessment {
	enum health health, link_health;
	uint64_t key;
	json_t *reasons; /* NULL to find out only whether anything changed */
	size_t critical_reasons;
};

struct finding_text {
	char text[256];
};

/* Light that should have arrived and did not. */
struct light_loss {
	double db;
	uint32_t lanes, dark; /* that are dim, and that have nothing */
	bool standing;	      /* by its siblings or the module's threshold, and not its baseline */
	struct deviation deviation;
};

struct engine;
struct port_state;

/* One reading can be torn between two of the module's updates, so a level must last. */
static inline bool streak_is_proof(int64_t samples, int64_t span)
{
	return samples >= 3 || (samples == 2 && span >= SLOW_SAMPLING);
}

/* health.c */
void assessment_add(struct assessment *assessment, struct finding finding, const char *text);

/* readings.c */
void readings_on_record(const struct engine *engine, struct port_state *port,
			const struct record *record);
void readings_assess(const struct engine *engine, const struct port_state *port,
		     struct assessment *assessment);
void readings_forget_findings(struct readings *readings);
/* Also prepares a zeroed one. */
void readings_clear(struct readings *readings);
json_t *readings_identity(const struct readings *readings);
/* The elements of the metric that belong to this port, and those of them that carry its link. */
uint32_t lanes_of(const struct port_state *port, enum metric metric);
uint32_t lanes_at_work(const struct port_state *port, const struct reading *reading,
		       enum metric metric);

/* limits.c */
void limits_take(struct readings *readings, const json_t *thresholds);
void limits_clear(struct readings *readings);
void limits_on_sample(const struct engine *engine, struct port_state *port,
		      const struct reading *reading);
struct excess limits_exceeded(const struct excess *known, const struct reading *reading,
			      enum metric metric, uint32_t lanes);
void limits_assess(const struct readings *readings, struct assessment *assessment);
struct finding_text excess_describe(const struct excess *excess, enum metric metric);

/* baseline.c. A level is NAN if it was not measured. */
double signal_level(enum signal signal, double value);
double signal_value(enum signal signal, double level);
double signal_read(enum signal signal, const struct reading *reading, unsigned lane);
/* Sorts the values. */
double rank_of(double *values, size_t count, size_t rank);
void baseline_learn(const struct engine *engine, struct port_state *port, enum signal signal,
		    const struct reading *reading, uint32_t lanes, double celsius);
bool baseline_is_usable(const struct baseline *baseline);
struct deviation baseline_compare(const struct port_state *port, enum signal signal,
				  const struct reading *reading, uint32_t lanes, double celsius);
void baseline_pin(struct port_state *port, enum signal signal, const struct reading *means,
		  double celsius);
void baseline_publish(const struct engine *engine, struct port_state *port);
void baseline_recall(struct port_state *port, const json_t *body);

/* drift.c */
struct deviation drift_measure(const struct port_state *port, enum signal signal,
			       const struct reading *reading, uint32_t lanes, double celsius);
void drift_judge(const struct engine *engine, struct port_state *port, enum signal signal,
		 const struct deviation *found);
void drift_assess(const struct port_state *port, struct assessment *assessment);
struct finding_text deviation_describe(enum signal signal, const struct deviation *found);

/* forecast.c */
void forecast_add(struct forecast *forecast, int64_t now, double value);

/* gray.c */
void gray_on_sample(const struct engine *engine, struct port_state *port,
		    const struct reading *reading);
void gray_assess(const struct engine *engine, const struct port_state *port,
		 struct assessment *assessment);
struct ber_limits gray_ber_limits(const struct engine *engine, const struct port_state *port);
double gauge_total(const struct gauge *gauge);
struct finding_text gauge_describe(const struct readings *readings, enum gauge_kind kind);

/* fec_tail.c */
void fec_tail_add(struct fec_tail *tail, const struct reading *reading, int64_t now,
		  bool undisturbed);
struct finding_text fec_tail_describe(const struct fec_tail *tail);
