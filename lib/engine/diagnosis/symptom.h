/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symptoms, the signatures of causes, and verdicts. */
#pragma once

#include "engine/diagnosis/cause.h"
#include "engine/signals/signals.h"

enum symptom {
	/* of the module as a whole, and the NIC */
	SYMPTOM_GONE,
	SYMPTOM_MUTE,
	SYMPTOM_STAYS_MUTE,
	SYMPTOM_CRASHED,
	SYMPTOM_LOW_POWER,
	SYMPTOM_SHUT_ITSELF_DOWN,
	SYMPTOM_HOT,
	SYMPTOM_WARM,
	SYMPTOM_VOLTAGE,
	SYMPTOM_PCIE,
	SYMPTOM_PCIE_SHORT,
	SYMPTOM_NIC_GONE,
	SYMPTOM_HOST_DID_IT,
	SYMPTOM_COUNTERS_RESET,
	/* as the driver gives its reason for a down */
	SYMPTOM_THERMAL_SHUTDOWN,
	SYMPTOM_POWER_BUDGET,
	SYMPTOM_UNUSABLE,
	SYMPTOM_CALIBRATION,
	/* of the electrical lanes */
	SYMPTOM_HOST_SNR,
	SYMPTOM_HOST_LOL,
	SYMPTOM_HOST_SILENT,
	SYMPTOM_HOST_BER,
	/* of our lasers */
	SYMPTOM_TX_STEP,
	SYMPTOM_TX_FADE,
	SYMPTOM_TX_FAULT,
	SYMPTOM_TX_OFF,
	SYMPTOM_BIAS,
	/* of the light that arrives */
	SYMPTOM_RX_LOW,
	SYMPTOM_RX_LOW_ALL,
	SYMPTOM_RX_DARK,
	SYMPTOM_RX_DARK_ALL,
	SYMPTOM_MPI,
	SYMPTOM_SNR,
	SYMPTOM_RX_LOL,
	SYMPTOM_MEDIA_BER,
	SYMPTOM_NIC_ERRORS,
	SYMPTOM_MEDIA_CLEAN,
	/* as the far end sees it */
	SYMPTOM_FAR_TX_LOW,
	SYMPTOM_FAR_TX_OFF,
	SYMPTOM_FAR_BIAS,
	SYMPTOM_FAR_TX_FINE,
	SYMPTOM_FAR_RX_LOW,
	SYMPTOM_BOTH_WAYS,
	SYMPTOM_FAR_LANES_UNKNOWN,
	/* of the outage */
	SYMPTOM_QUIET,
	SYMPTOM_CAME_BACK,
	SYMPTOM_TOGETHER,
	SYMPTOM_COUNT
};

#define SYMPTOM(name) (UINT64_C(1) << SYMPTOM_##name)
#define LOSS_SYMPTOMS                                                                              \
	(SYMPTOM(RX_LOW) | SYMPTOM(RX_LOW_ALL) | SYMPTOM(RX_DARK) | SYMPTOM(RX_DARK_ALL))
/* What any trouble with the arriving signal leads to. */
#define NOISE_SYMPTOMS (SYMPTOM(SNR) | SYMPTOM(RX_LOL) | SYMPTOM(MEDIA_BER) | SYMPTOM(NIC_ERRORS))
/* The strength of a flag, and the most that a reading can have. A warning's is 1. */
#define CERTAIN 2.0

struct symptoms {
	uint64_t present;
	bool worsened; /* since this was last cleared */
	struct sighting {
		double severity, strength; /* the second is at most CERTAIN */
		lane_set lanes;
		char text[176];
	} of[SYMPTOM_COUNT];
};

struct signature {
	const char *name, *words;
	enum side side;
	uint64_t shown_by;    /* any of these makes it a suspect */
	uint64_t hinted_by;   /* and these, if nothing else has a suspect */
	uint64_t explains;    /* what else it leads to */
	uint64_t excluded_by; /* what it cannot go with */
	uint64_t proved_by;   /* what makes it more than an inference */
	/* Until a host has a history: the median of an outage that ends by itself, and the share of
	 * outages that wait for a technician. */
	double outage_s, share_lasting;
	const char *advice;
};

extern const struct signature signatures[CAUSE_COUNT];
/* What it costs a cause to leave the symptom unexplained, at a strength of 1. */
double symptom_weight(enum symptom symptom);

struct verdict {
	uint32_t causes; /* that remain; 0 if there is no evidence */
	enum cause leading;
	lane_set lanes;
	bool host_lanes;
	bool far_lanes_unknown;
	enum confidence confidence;
};

/* verdict.c */
struct verdict verdict_of(const struct symptoms *symptoms);
bool verdict_equal(const struct verdict *a, const struct verdict *b);
/* Fills in the verdict's members, and adds to the record's `evidence`. */
void verdict_to_record(const struct verdict *verdict, const struct symptoms *symptoms,
		       const char *port, struct incident_record *record);
struct verdict verdict_from_record(const struct incident_record *record);

/* symptom.c: keeps the strongest sighting. */
void symptom_note(struct symptoms *symptoms, enum symptom symptom, double strength, lane_set lanes,
		  const char *format, ...) PRINTF_LIKE(5, 6);
void symptom_note_deviation(struct symptoms *symptoms, enum symptom symptom, enum signal signal,
			    const struct deviation *found);
/* Flags of a lost signal or lock are taken only `with_alarms`: they may be from another time. */
void symptoms_of_optic(const struct signals *signals, const struct reading *reading,
		       bool with_alarms, struct symptoms *symptoms);

/* state_symptom.c: from counters and descriptions, for trouble that began at `since`. */
void symptoms_of_state(const struct signals *signals, int64_t since, int64_t now,
		       struct symptoms *symptoms);
void symptoms_of_reason(enum down_reason reason, struct symptoms *symptoms);

/* far_symptom.c: there must be a far reading. What the far end receives counts only
 * `while_sending`. */
void symptoms_of_far_end(const struct signals *signals, bool while_sending,
			 struct symptoms *symptoms);
