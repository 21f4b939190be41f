/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readings around an incident show. */
#pragma once

#include "engine/diagnosis/cause.h"
#include "engine/signals/signals.h"

/* A symptom comes before those that may be its effects; see symptom_table. */
enum symptom {
	/* of the NIC */
	SYMPTOM_HOST_DID_IT,
	SYMPTOM_PCIE,
	SYMPTOM_NIC_GONE,
	SYMPTOM_PCIE_SHORT,
	SYMPTOM_FEC_OFF,
	SYMPTOM_CALIBRATION,
	SYMPTOM_COUNTERS_RESET,
	/* of the module as a whole */
	SYMPTOM_THERMAL_SHUTDOWN,
	SYMPTOM_POWER_BUDGET,
	SYMPTOM_GONE,
	SYMPTOM_VOLTAGE,
	SYMPTOM_HOT,
	SYMPTOM_CRASHED,
	SYMPTOM_LOW_POWER,
	SYMPTOM_UNUSABLE,
	SYMPTOM_STAYS_MUTE,
	SYMPTOM_MUTE,
	SYMPTOM_WARM,
	/* of the electrical lanes */
	SYMPTOM_HOST_SNR,
	SYMPTOM_HOST_LOL,
	SYMPTOM_HOST_BER,
	SYMPTOM_MEDIA_CLEAN,
	SYMPTOM_HOST_SILENT,
	/* of our lasers */
	SYMPTOM_TX_STEP,
	SYMPTOM_TX_FAULT,
	SYMPTOM_TX_FADE,
	SYMPTOM_BIAS,
	SYMPTOM_TX_OFF,
	/* of the light on its way */
	SYMPTOM_RX_DARK_ALL,
	SYMPTOM_BOTH_WAYS,
	SYMPTOM_RX_LOW_ALL,
	SYMPTOM_RX_DARK,
	SYMPTOM_RX_LOW,
	SYMPTOM_FAR_RX_LOW_ALL,
	SYMPTOM_FAR_RX_LOW,
	/* of the signal in it */
	SYMPTOM_MPI,
	SYMPTOM_SNR,
	SYMPTOM_RX_LOL,
	SYMPTOM_MEDIA_BER,
	SYMPTOM_FAR_NOISE,
	/* of the far end itself */
	SYMPTOM_FAR_TX_OFF,
	SYMPTOM_FAR_TX_LOW,
	SYMPTOM_FAR_BIAS,
	SYMPTOM_FAR_TX_UNEVEN,
	SYMPTOM_FAR_HOST_SNR,
	SYMPTOM_FAR_CLOSED,
	/* of the link as a whole */
	SYMPTOM_NIC_ERRORS,
	SYMPTOM_BAD_INBOUND,
	SYMPTOM_FAR_ERRORS,
	SYMPTOM_REMOTE_FAULT,
	SYMPTOM_NO_MANAGER,
	SYMPTOM_CAME_BACK,
	SYMPTOM_LIKE_RESTART,
	SYMPTOM_TOGETHER,
	SYMPTOM_RETRAINED,
	/* These are only told. */
	SYMPTOM_FAR_TX_FINE,
	SYMPTOM_FAR_LANES_UNKNOWN,
	SYMPTOM_SHUT_ITSELF_DOWN,
	SYMPTOM_QUIET,
	SYMPTOM_COUNT
};

_Static_assert(SYMPTOM_COUNT <= 64, "a set has a bit for each symptom");

#define SYMPTOM(name) (UINT64_C(1) << SYMPTOM_##name)
#define SYMPTOMS(first, last) (2 * SYMPTOM(last) - SYMPTOM(first))
#define LOSS_SYMPTOMS (SYMPTOM(RX_DARK_ALL) | SYMPTOMS(RX_LOW_ALL, RX_LOW))
#define OUTBOUND_SYMPTOMS SYMPTOMS(FAR_RX_LOW_ALL, FAR_RX_LOW)
/* What any trouble with the arriving signal leads to. */
#define NOISE_SYMPTOMS (SYMPTOMS(SNR, MEDIA_BER) | SYMPTOM(NIC_ERRORS))
#define FAR_LASER_SYMPTOMS SYMPTOMS(FAR_TX_OFF, FAR_TX_UNEVEN)
/* The strength of a flag, and the most that a reading can have. A warning's is 1. */
#define CERTAIN 2.0

struct symptoms {
	uint64_t present;
	uint64_t looked; /* for, in a reading that would have shown them */
	bool worsened;	 /* since this was last cleared */
	bool has_far_reading;
	struct sighting {
		double severity, strength; /* the second is at most CERTAIN */
		lane_set lanes;
		char text[176];
	} of[SYMPTOM_COUNT];
};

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
void symptoms_of_reason(const struct snapshot_record *snapshot, struct symptoms *symptoms);
void symptoms_of_last_down(const struct snapshot_record *snapshot, struct symptoms *symptoms);

/* far_symptom.c: there must be a far reading. What the far end receives counts only
 * `while_sending`. */
void symptoms_of_far_end(const struct signals *signals, bool while_sending,
			 struct symptoms *symptoms);
