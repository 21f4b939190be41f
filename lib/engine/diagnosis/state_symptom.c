// SPDX-License-Identifier: GPL-2.0-or-later
/* What the counters, the port's description and the driver's reason for a down show. */
#include "base/text.h"
#include "engine/diagnosis/symptom.h"
#include "engine/signals/captured.h"

#define PCIE_ERRORS_NOTICED 3
#define RECENT (5 * MINUTE)

static void examine_rates(const struct error_rates *errors, int64_t now, struct symptoms *symptoms)
{
	static const enum symptom of_gauge[] = { SYMPTOM_MEDIA_BER, SYMPTOM_HOST_BER,
						 SYMPTOM_NIC_ERRORS };
	const struct gauge *media = &errors->gauges[GAUGE_MEDIA_BER];
	const struct gauge *nic = &errors->gauges[GAUGE_NIC_BER];

	for (size_t kind = 0; kind < ARRAY_SIZE(of_gauge); kind++)
		if (errors->gauges[kind].level >= HEALTH_WARNING)
			symptom_note(symptoms, of_gauge[kind],
				     errors->gauges[kind].level == HEALTH_CRITICAL ? CERTAIN : 1, 0,
				     "%s", gauge_describe(errors, kind).text);
		else if (errors->gauges[kind].risen)
			symptom_note(symptoms, of_gauge[kind], 1, 0, "%s",
				     ber_rise_describe(&errors->pasts[kind], kind,
						       errors->gauges[kind].latest)
					     .text);
	if ((nic->level >= HEALTH_WARNING || nic->risen) && media->fed &&
	    now - media->fed_at < RECENT && fmax(media->mean, media->latest) < nic->mean / 100)
		symptom_note(symptoms, SYMPTOM_MEDIA_CLEAN, 1, 0,
			     "the optic counts next to none of these errors on the fiber (%.1e)",
			     media->mean);
	if (symptoms->present & SYMPTOM(MEDIA_BER))
		symptoms->present &= ~SYMPTOM(MEDIA_CLEAN);

	if (errors->tail.heavy)
		symptom_note(symptoms, SYMPTOM_NIC_ERRORS, 1, 0, "%s",
			     fec_tail_describe(&errors->tail).text);
}

static bool is_recent(const struct ib_run *run, int64_t now)
{
	return run->samples && now - run->until < RECENT;
}

/* That one end counts no errors tells something only while the other end counts some. */
static void examine_errors(const struct signals *signals, int64_t now, struct symptoms *symptoms)
{
	const struct error_rates *errors = &signals->errors;
	const struct counter *far_counter = &errors->counters[METRIC_FAR_SYMBOL_ERRORS];
	const struct ib_errors *ib = &signals->ib;
	bool is_far = is_recent(&ib->far_run, now);
	/* Both ends go through a recovery, whichever of them needed it. */
	bool only_recovers = is_far && is_recent(&ib->run, now) &&
			     !ib->run.counts[IB_SYMBOL_ERRORS] &&
			     !ib->run.counts[IB_RECEIVE_ERRORS];

	if (only_recovers)
		symptoms->present &= ~SYMPTOM(NIC_ERRORS);
	examine_rates(errors, now, symptoms);
	if (now - errors->lost_at < RECENT && !metric_is_of_far_port(errors->loss_metric) &&
	    !only_recovers)
		symptom_note(symptoms, SYMPTOM_NIC_ERRORS, 1, 0, "%s",
			     loss_describe(errors->loss_metric, errors->lost_blocks).text);
	if (is_recent(&ib->run, now) && !only_recovers)
		symptom_note(symptoms, SYMPTOM_NIC_ERRORS, 1, 0, "%s",
			     ib_run_describe(&ib->run).text);
	if (is_far)
		symptom_note(symptoms, SYMPTOM_FAR_ERRORS, 1, 0, "%s",
			     ib_run_describe(&ib->far_run).text);
	if (ib_errors_are_severe(ib, now) && (ib->severe.is_far || !only_recovers))
		symptom_note(symptoms, ib->severe.is_far ? SYMPTOM_FAR_ERRORS : SYMPTOM_NIC_ERRORS,
			     CERTAIN + ib->severe.samples, 0, "%s",
			     ib_run_describe(&ib->severe).text);

	if (is_far && errors->counters[METRIC_SYMBOL_ERRORS].at >= ib->far_run.until)
		symptoms->looked |= SYMPTOM(NIC_ERRORS);
	if (symptoms->present & SYMPTOM(NIC_ERRORS) && far_counter->at == now &&
	    errors->growth[METRIC_FAR_SYMBOL_ERRORS] == 0 &&
	    track_is_calm_since(&signals->link->track, far_counter->since))
		symptoms->looked |= SYMPTOM(FAR_ERRORS);
}

static void examine_audit(const struct signals *signals, int64_t now, struct symptoms *symptoms)
{
	static const enum symptom of_signal[LANE_SIGNALS] = { SYMPTOM_RX_LOW, SYMPTOM_TX_FADE,
							      SYMPTOM_BIAS, SYMPTOM_SNR,
							      SYMPTOM_HOST_SNR };
	static const enum symptom of_check[CHECK_COUNT] = {
		[CHECK_DARK] = SYMPTOM_RX_DARK,		[CHECK_NO_SNR] = SYMPTOM_SNR,
		[CHECK_NO_HOST_SNR] = SYMPTOM_HOST_SNR, [CHECK_NO_LOCK] = SYMPTOM_RX_LOL,
		[CHECK_LOSS_IN] = SYMPTOM_RX_LOW,	[CHECK_LOSS_OUT] = SYMPTOM_FAR_RX_LOW
	};

	for (int check = 0; check < CHECK_COUNT; check++) {
		const struct outlier *found = &signals->audits[check].latest;
		enum symptom symptom =
			check < CHECK_DARK ? of_signal[check % LANE_SIGNALS] : of_check[check];

		if (!signals->audits[check].holds ||
		    (symptom == SYMPTOM_TX_FADE && symptoms->present & SYMPTOM(TX_STEP)))
			continue;
		if (symptom == SYMPTOM_RX_LOW && lanes_count(found->lanes) > 1 &&
		    lanes_are_whole(signals, found->lanes))
			symptom = SYMPTOM_RX_LOW_ALL;
		if (symptom == SYMPTOM_FAR_RX_LOW && lanes_count(found->lanes) > 1 &&
		    lanes_are_whole(signals, found->lanes))
			symptom = SYMPTOM_FAR_RX_LOW_ALL;
		symptom_note(symptoms, symptom, 1, found->lanes, "%s",
			     outlier_describe(signals, check, found).text);
	}
	for (int signal = 0; signal < LANE_SIGNALS; signal++) {
		lane_set lanes = dips_repeated(&signals->dips[signal], now);
		bool of_all = signal == SIGNAL_RX && lanes == lanes_in_use(signals);

		if (lanes)
			symptom_note(symptoms, of_all ? SYMPTOM_RX_LOW_ALL : of_signal[signal], 1,
				     lanes, "%s",
				     dips_describe(&signals->dips[signal], signal).text);
	}
}

static void examine_capture(const struct signals *signals, struct symptoms *symptoms)
{
	static const struct {
		enum remark_subject subject;
		enum symptom symptom;
	} signs[] = {
		{ REMARK_LOSSES, SYMPTOM_NIC_ERRORS },	 { REMARK_RECOVERIES, SYMPTOM_NIC_ERRORS },
		{ REMARK_NIC_BER, SYMPTOM_NIC_ERRORS },	 { REMARK_BURSTS, SYMPTOM_NIC_ERRORS },
		{ REMARK_MEDIA_BER, SYMPTOM_MEDIA_BER }, { REMARK_HOST_BER, SYMPTOM_HOST_BER },
		{ REMARK_DARK, SYMPTOM_RX_DARK },	 { REMARK_FADED, SYMPTOM_RX_LOW },
		{ REMARK_DIM, SYMPTOM_RX_LOW },
	};

	for (size_t i = 0; signals->captured && i < ARRAY_SIZE(signs); i++) {
		const struct remark *remark = &signals->captured->remarks[signs[i].subject];
		bool of_all = signs[i].symptom == SYMPTOM_RX_LOW &&
			      lanes_count(remark->lanes) > 1 &&
			      lanes_are_whole(signals, remark->lanes);

		if (remark->level >= HEALTH_WARNING)
			symptom_note(symptoms, of_all ? SYMPTOM_RX_LOW_ALL : signs[i].symptom, 1,
				     remark->lanes, "%s", remark->words.text);
	}
}

static enum symptom symptom_of_fault(enum module_fault fault)
{
	if (fault == FAULT_SELF_SHUTDOWN)
		return SYMPTOM_SHUT_ITSELF_DOWN;
	if (fault == FAULT_TRANSMITTER)
		return SYMPTOM_TX_FAULT;
	return fault == FAULT_TEC_RUNAWAY || fault == FAULT_TEMPERATURE ? SYMPTOM_HOT
									: SYMPTOM_CRASHED;
}

void symptoms_of_state(const struct signals *signals, int64_t since, int64_t now,
		       struct symptoms *symptoms)
{
	const struct error_rates *errors = &signals->errors;
	const struct gauge *pcie = &errors->gauges[GAUGE_PCIE];

	examine_errors(signals, now, symptoms);
	examine_audit(signals, now, symptoms);
	examine_capture(signals, symptoms);
	if (signals->fault)
		symptom_note(symptoms, symptom_of_fault(signals->fault), CERTAIN, 0,
			     "the module reports a fault: %s", signals->fault_words);
	/* It has switched its lasers off, so that they are dark says nothing. */
	if (signals->fault == FAULT_SELF_SHUTDOWN)
		symptoms->present &=
			~(SYMPTOM(TX_OFF) | SYMPTOM(QUIET) | SYMPTOM(MUTE) | SYMPTOM(STAYS_MUTE));
	if (signals->state == MODULE_LOW_POWER && track_is_failed(&signals->link->track))
		symptom_note(symptoms, SYMPTOM_LOW_POWER, CERTAIN, 0, "the optic is in low power");
	if (signals->removed_at >= since - MINUTE || errors->growth[METRIC_UNPLUGS] > 0)
		symptom_note(symptoms, SYMPTOM_GONE, CERTAIN, 0, "the optic left its cage");
	if (lacks_fec(signals))
		symptom_note(symptoms, SYMPTOM_FEC_OFF, CERTAIN, 0,
			     "FEC is off, and this link needs it");
	if (signals->link->setup.ib_state == IB_NO_MANAGER &&
	    now >= signals->link->setup.ib_state_at + IB_PATIENCE)
		symptom_note(symptoms, SYMPTOM_NO_MANAGER, CERTAIN, 0,
			     "the link has trained, but no subnet manager has activated the port");
	/* A port's description would have said so. */
	symptoms->looked |= SYMPTOM(PCIE_SHORT) | SYMPTOM(FEC_OFF) | SYMPTOM(NO_MANAGER) |
			    (signals->present ? SYMPTOM(LOW_POWER) | SYMPTOM(GONE) : 0);
	symptoms->looked |= errors->counters[METRIC_PCIE_CORRECTED].known ? SYMPTOM(PCIE) : 0;
	symptoms->looked |= errors->counters[METRIC_DOWN_EVENTS].known ? SYMPTOM(HOST_DID_IT) : 0;
	if (signals->link->track.absent)
		symptom_note(symptoms, SYMPTOM_NIC_GONE, CERTAIN, 0, "the port's device vanished");
	if (errors->reset_at >= since)
		symptom_note(symptoms, SYMPTOM_COUNTERS_RESET, CERTAIN, 0,
			     "the NIC's counters started again from zero");

	if (errors->pcie_failed_at >= since - MINUTE)
		symptom_note(symptoms, SYMPTOM_PCIE, CERTAIN, 0, "an uncorrectable PCIe error");
	else if (gauge_total(pcie) >= PCIE_ERRORS_NOTICED)
		symptom_note(symptoms, SYMPTOM_PCIE,
			     pcie->level >= HEALTH_WARNING
				     ? CERTAIN
				     : fmin(NOTICED + gauge_total(pcie) / 40, 1),
			     0, "%s", gauge_describe(errors, GAUGE_PCIE).text);
}

/* The other reasons, such as a failed link training, fit either end and the path between them. */
void symptoms_of_reason(const struct snapshot_record *snapshot, struct symptoms *symptoms)
{
	static const struct {
		enum symptom symptom;
		const char *text;
	} signs[REASON_COUNT] = {
		[REASON_NO_CABLE] = { SYMPTOM_GONE, "the cage is empty" },
		[REASON_OVERHEATED] = { SYMPTOM_THERMAL_SHUTDOWN, "the NIC holds the link down "
								  "because the optic is too hot" },
		[REASON_POWER_BUDGET] = { SYMPTOM_POWER_BUDGET,
					  "the optic needs more power than the port can supply" },
		[REASON_MODULE_MEMORY] = { SYMPTOM_UNUSABLE,
					   "the NIC cannot read the optic's memory" },
		[REASON_MODULE_ISSUE] = { SYMPTOM_UNUSABLE, "the optic does not become ready" },
		[REASON_CALIBRATION] = { SYMPTOM_CALIBRATION,
					 "the NIC could not calibrate its port" },
	};
	enum down_reason reason = snapshot_reason(snapshot);

	if (snapshot_has_remote_fault(snapshot))
		symptom_note(symptoms, SYMPTOM_REMOTE_FAULT, CERTAIN, 0,
			     "the far end signalled that it could not receive us");
	if (signs[reason].text)
		symptom_note(symptoms, signs[reason].symptom, CERTAIN, 0, "%s", signs[reason].text);
	/* Unlike a driver's reason of that name, the firmware's is known to be about what arrives.
	 */
	if (reason == REASON_SIGNAL_INTEGRITY && snapshot->from_firmware)
		symptom_note(symptoms, SYMPTOM_BAD_INBOUND, 1, 0,
			     "the signal that arrives is poor");
}

void symptoms_of_last_down(const struct snapshot_record *snapshot, struct symptoms *symptoms)
{
	static const struct {
		enum symptom symptom;
		const char *text;
	} signs[DOWN_COUNT] = {
		[DOWN_INBOUND] = { SYMPTOM_BAD_INBOUND, "the link failed on the way in" },
		[DOWN_OUTBOUND] = { SYMPTOM_REMOTE_FAULT, "the link failed on the way out" },
		[DOWN_FAR_CLOSED] = { SYMPTOM_FAR_CLOSED, "the far end took the link down" },
		[DOWN_UNPLUGGED] = { SYMPTOM_GONE, "the optic left its cage" },
		[DOWN_OVERHEATED] = { SYMPTOM_THERMAL_SHUTDOWN, "the optic was too hot" },
		[DOWN_POWER_BUDGET] = { SYMPTOM_POWER_BUDGET, "the optic drew too much power" },
	};
	enum last_down code = snapshot->last_down_code;

	if (signs[code].text)
		symptom_note(symptoms, signs[code].symptom, CERTAIN, 0, "%s", signs[code].text);
}
