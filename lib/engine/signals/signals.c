// SPDX-License-Identifier: GPL-2.0-or-later
/* Which optic is in the port, and the way of each reading to the parts that judge it. */
#include "engine/signals/signals.h"

#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "engine/signals/captured.h"
#include "model/far_lanes.h"

#define FLAG_MEMORY (10 * MINUTE)
#define MOST_LOSS_DB 20.0

/* Flags that are bad news even while the link stays up. */
static const struct {
	enum flag flag;
	const char *text;
} worrying_flags[WORRYING_FLAGS] = {
	{ FLAG_TX_FAULT, "the module reports a transmitter fault" },
	{ FLAG_FIRMWARE_FAULT, "the module reports a firmware fault" },
	{ FLAG_MPI, "the module reports reflections (MPI)" },
};

/* Monitors are assured only in the state "ready", which a link that is up shows it to be in. */
bool signals_trust(const struct signals *signals, const struct reading *reading)
{
	bool is_off = signals->fault == FAULT_SELF_SHUTDOWN ||
		      (signals->state && signals->state != MODULE_READY &&
		       signals->state != MODULE_FAULT);

	return reading_is_credible(reading) && (!is_off || signals->link->track.up);
}

void signals_forget_findings(struct signals *signals)
{
	memset(signals->drifts, 0, sizeof(signals->drifts));
	memset(signals->audits, 0, sizeof(signals->audits));
	memset(signals->dips, 0, sizeof(signals->dips));
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		signals->levels[signal] = NAN;
	error_rates_forget(&signals->errors);
	signals->ib = (struct ib_errors){};
	for (size_t i = 0; i < WORRYING_FLAGS; i++)
		signals->flagged_until[i] = LONG_AGO;
}

static void forget_optic(struct signals *signals)
{
	limits_clear(&signals->thresholds);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_clear(&signals->baselines[signal]);
	free(signals->latest);
	free(signals->far);
	memset(&signals->optic, 0, sizeof(*signals) - offsetof(struct signals, optic));
	signals->removed_at = signals->errors.reset_at = LONG_AGO;
	signals->latest_at = signals->sampled_at = NEVER;
	signals->errors.loss_metric = METRIC_FEC_LOST;
	signals_forget_findings(signals);
}

void signals_init(struct signals *signals, const struct link *link, const signals_list *all)
{
	signals->link = link;
	signals->all = all;
	signals->peers.surveyed_at = LONG_AGO;
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		signals->peers.levels[signal] = NAN;
	forget_optic(signals);
}

void signals_clear(struct signals *signals)
{
	forget_optic(signals);
	free(TAKE(signals->captured));
	ARRAY_CLEAR(signals->lossy_minutes);
}

void signals_inherit(struct signals *child, const struct signals *parent)
{
	forget_optic(child);
	child->optic = parent->optic;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_copy(&child->baselines[signal], &parent->baselines[signal]);
	child->pinned = parent->pinned;
	child->baseline_changed = child->baselines[SIGNAL_TEMPERATURE].settled;
}

struct transceiver identity_to_record(const struct optic_identity *identity)
{
	return (struct transceiver){ .vendor = identity->vendor,
				     .part = identity->part,
				     .serial = identity->serial,
				     .firmware = identity->firmware };
}

static struct optic_identity identity_of(const struct transceiver *module)
{
	struct optic_identity identity = {};

	if (module) {
		TEXT_COPY(identity.vendor, module->vendor);
		TEXT_COPY(identity.part, module->part);
		TEXT_COPY(identity.serial, module->serial);
		TEXT_COPY(identity.firmware, module->firmware);
	}
	return identity;
}

/* A field that could not be read this time is no news. */
static bool differs(const char *known, const char *read)
{
	return known[0] && read[0] && !text_equal(known, read);
}

static bool is_another(const struct optic_identity *known, struct optic_identity read)
{
	return differs(known->serial, read.serial) || differs(known->part, read.part) ||
	       differs(known->vendor, read.vendor);
}

/* Returns whether it has replaced another optic. */
static bool take_identity(struct signals *signals, struct optic_identity read)
{
	bool replaced = is_another(&signals->optic, read);

	if (replaced) {
		struct path path = swap_take_path(signals);

		forget_optic(signals);
		swap_give_path(signals, &path);
	}
	if (read.serial[0] || !signals->optic.serial[0])
		signals->optic = read;
	TEXT_COPY(signals->optic.firmware, read.firmware);
	return replaced;
}

static uint64_t hash_of(const char *text)
{
	return text && *text ? hash_bytes(0, text, strlen(text)) : 0;
}

static void take_kind(struct signals *signals, const struct transceiver *module)
{
	struct application first =
		application_from_json(json_array_get(applications_of(module), 0));

	signals->medium = module->kind;
	signals->is_cmis = strncasecmp(module->standard ?: "", "SFF", 3);
	signals->power_step_db = json_get_number(module->extra, "power_step_db") > 0;
	signals->application = application_in_use(module);
	signals->one_fiber = signals->application.one_fiber ||
			     (module->media_lane_count > 1 &&
			      text_equal(json_get_text(module->extra, "connector"), "LC"));
	signals->mode_kind = first.host[0] ? hash_of(first.host) * 3 + hash_of(first.media) : 0;
	signals->part_kind = hash_of(module->part) ?: signals->mode_kind;
	signals->media_lane_count = CLAMP(module->media_lane_count, 0, MAX_LANES);
	signals->host_lane_count = CLAMP(module->host_lane_count, 0, MAX_LANES);
}

static bool on_port(const struct engine_context *context, struct signals *signals,
		    const struct port_record *port)
{
	const struct transceiver *module = port->module;

	if (codec_is_empty(&transceiver_schema, module)) {
		/* A port is found before its optic is read, and one that is gone shows none. */
		if (port->change == CHANGE_FOUND || port->link == LINK_ABSENT || !module)
			return false;
		if (signals->present)
			signals->removed_at = context->now;
		signals->present = false;
		signals->fault = FAULT_NONE;
		signals->state = MODULE_UNSTATED;
		limits_clear(&signals->thresholds);
		signals_forget_findings(signals);
		return false;
	}

	bool same_path = swap_keeps_path(signals, module);
	bool replaced = take_identity(signals, identity_of(module));

	if (replaced && !same_path)
		swap_forget_path(signals);
	take_kind(signals, module);
	signals->present = true;
	signals->state = module->state;
	signals->fault = module_fault_of(module);
	TEXT_COPY(signals->fault_words, module->fault_cause ?: code_name(&module_fault_words, signals->fault) ?: "cause not given");
	limits_take(&signals->thresholds, module->thresholds);
	return replaced;
}

static void follow_errors(const struct engine_context *context, struct signals *signals,
			  const struct reading *reading)
{
	struct error_basis basis = { .celsius = reading_get(signals->latest, METRIC_TEMPERATURE, 0),
				     .paths = signals_trust(signals, reading) ? paths_of(signals)
									      : 0,
				     .optic_read_at = signals->latest_at,
				     .sampled_at = signals->sampled_at };

	for (int kind = 0; kind < BER_GAUGES; kind++)
		basis.limits[kind] = ber_limits_of(context, signals, kind);
	if (error_rates_on_sample(&signals->errors, signals->link, reading, basis, context->now) &&
	    !link_maintenance(signals->link, context->now)) {
		tally_add_minute(&signals->lossy_minutes, context->now,
				 link_in_grace(context, signals->link, context->now));
		ib_errors_follow(signals, context->now);
	}
	signals->baseline_changed |= signals->errors.past_changed;
	signals->errors.past_changed = false;
}

static void follow_limits(const struct engine_context *context, struct signals *signals,
			  const struct reading *reading)
{
	const struct link *link = signals->link;

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		struct excess *excess = signals->thresholds.of[metric];
		bool of_all_lanes = metric_table[metric].scope == SCOPE_DATA_PATH;

		/* Without a link the lanes are dark, which is no news. */
		if (!excess || !reading->length[metric] ||
		    (!link->track.up && metric_is_array(metric)) ||
		    (of_all_lanes && !paths_of(signals)))
			continue;

		struct excess found = limits_exceeded(
			excess, reading, metric,
			of_all_lanes ? paths_of(signals) : lanes_at_work(signals, reading, metric));

		/* No second reading will come to confirm a capture. */
		if (signals->captured)
			*excess = found;
		else
			limits_judge(excess, found, context->now);
	}
}

static void follow_loss(const struct engine_context *context, struct signals *signals,
			const struct reading *reading)
{
	if (!reading->length[METRIC_RX_POWER])
		return;

	struct light_loss loss = light_loss_of(signals, reading);

	/* All lanes go dark when the fiber is pulled for the swap. */
	if (loss.dark != lanes_in_use(signals))
		signals->short_lanes = loss.dark | audit_short_lanes(signals) |
				       (loss.deviation.score >= 1 ? loss.lanes : 0);
	signals->loss_db = fmin(loss.db, MOST_LOSS_DB);
	if (signals->loss_db > 1.5 * signals->loss_mark_db + 0.3)
		signals->loss_since = context->now;
	if (signals->loss_since == context->now || signals->loss_db < signals->loss_mark_db / 2)
		signals->loss_mark_db = signals->loss_db;
}

static void follow_signals(const struct engine_context *context, struct signals *signals,
			   const struct reading *reading, enum signal first, enum signal end)
{
	const struct reading *local = signals->latest ?: reading;
	double celsius = reading_get(local, METRIC_TEMPERATURE, 0);

	for (enum signal signal = first; signal < end; signal++) {
		enum metric metric = signal_table[signal].metric;
		lane_set lanes = lanes_at_work(signals, local, metric);

		if (!reading->length[metric] ||
		    (!signals->link->track.up && metric_is_array(metric)))
			continue;
		/* The far end may be heard from only because something is wrong. */
		if (signal < LOCAL_SIGNALS || !signals->loss_db)
			signals->baseline_changed |=
				baseline_learn(&signals->baselines[signal], signal, reading, lanes,
					       celsius, context->now);
		if (!baseline_is_usable(&signals->baselines[signal]))
			continue;

		struct deviation found = deviation_of(signals, signal, reading, lanes, celsius);

		drift_judge(&signals->drifts[signal], &found, context->now);
		if (signal == SIGNAL_RX && signals->swap.inherited && found.known)
			swap_judge(signals, &found);
		if (signal < LANE_SIGNALS && signal != SIGNAL_BIAS && found.known)
			dips_follow(&signals->dips[signal], &found,
				    signal == SIGNAL_RX ? lanes_lost(signals, reading) : 0,
				    context->now);
	}
}

static void follow_flags(const struct engine_context *context, struct signals *signals,
			 const struct reading *reading)
{
	/* What was latched before the first look, or during an outage, is not the present. */
	signals->flags_are_fresh = signals->link->track.up && signals->latest &&
				   (!signals->link->track.bounced ||
				    signals->latest_at > signals->link->track.changed_at);
	if (!signals->flags_are_fresh)
		return;
	for (size_t i = 0; i < WORRYING_FLAGS; i++) {
		enum flag flag = worrying_flags[i].flag;
		lane_set lanes = reading->flags[flag];

		if (flag_table[flag].scope != SCOPE_MODULE)
			lanes &= lanes_of(signals, METRIC_RX_POWER);
		if (!lanes)
			continue;
		signals->flagged_lanes[i] = lanes;
		signals->flagged_until[i] = context->now + FLAG_MEMORY;
	}
}

static void on_sample(const struct engine_context *context, struct signals *signals,
		      const struct reading *reading)
{
	if (!signals->captured)
		follow_errors(context, signals, reading);
	signals->sampled_at = context->now;
	if (!signals_trust(signals, reading))
		return;
	follow_limits(context, signals, reading);
	if (!signals->captured)
		follow_flags(context, signals, reading);
	if (!reading_has_optic(reading))
		return;
	signals->latest = signals->latest ?: must_calloc(1, sizeof(*reading));
	*signals->latest = *reading;
	signals->latest_at = context->now;
	if (signals->link->track.up && reading->length[METRIC_RX_POWER])
		signals->has_no_rx_monitor = !baseline_is_usable(&signals->baselines[SIGNAL_RX]) &&
					     !lanes_at_work(signals, reading, METRIC_RX_POWER);
	peers_survey_levels(context, signals);
	if (signals->link->track.up)
		audit_on_sample(context, signals, reading);
	if (!signals->baselines[SIGNAL_RX].rounds && !signals->baselines[SIGNAL_RX].settled)
		signals->baseline_mbps = signals->link->speed_mbps;
	follow_loss(context, signals, reading);
	if (!signals->captured)
		follow_signals(context, signals, reading, 0, LOCAL_SIGNALS);
	signals->swap.unread &= !signals->link->track.up;
}

/* Returns whether the reading is new. */
static bool on_far(const struct engine_context *context, struct signals *signals,
		   const struct record *record)
{
	double age = record->far.age_s.value;
	int64_t at = context->now - (age > 0 ? llround(fmin(age, 1e9) * SECOND) : 0);
	/* An age is rounded, so the same reading comes with slightly different times. */
	int64_t slack = age > 0 && record->type == RECORD_SAMPLE ? 200 * MILLISECOND : 0;

	if (reading_is_empty(record->parts[PART_FAR]) ||
	    (signals->far && at < signals->far->at + slack))
		return false;

	int64_t pace = signals->far ? at - signals->far->at : NEVER;

	signals->far = signals->far ?: must_calloc(1, sizeof(*signals->far));
	signals->far->pace = pace;

	const struct track *track = &signals->link->track;
	struct near_end near = { signals->latest,
				 signals->link->media_lanes
					 ?: share_lanes(signals->twin, signals->media_lane_count),
				 track->up && (!track->bounced || at > track->up_at),
				 signals->far_lanes };

	signals->far->lanes_unknown =
		!far_lanes_align(&near, record->parts[PART_FAR], &signals->far->reading);
	signals->far->has_tx_power = record->parts[PART_FAR]->length[METRIC_TX_POWER];
	signals->far->at = at;
	signals->far->in_band = record->far.source == FAR_IN_BAND;
	/* A reading from before the light was lost says nothing about why it was. */
	signals->far->loss_db = at >= signals->loss_since ? signals->loss_db : 0;
	/* What is pasted may be of any port, or of any day. */
	if (record->far.source == FAR_PASTED) {
		audit_on_pasted_far(context, signals);
		return true;
	}
	signals->far_lanes = near.possible;
	if (!signals->far->lanes_unknown)
		follow_signals(context, signals, &signals->far->reading, LOCAL_SIGNALS,
			       SIGNAL_COUNT);
	return true;
}

void signals_take_baseline(struct signals *signals, const struct baseline_record *record)
{
	(void)take_identity(signals, identity_of(record->module));
	signals->pinned = record->pinned;
	signals->baseline_mbps = CLAMP(record->speed_mbps, 0, INT32_MAX);
	signals->swap.inherited = record->inherited;
	signals->swap.short_lanes = record->short_lanes;
	ber_pasts_from_record(signals->errors.pasts, record);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_from_record(&signals->baselines[signal], signal, record);
}

/* The samples of a replay may begin later than the baseline was learnt. */
static void on_baseline(struct signals *signals, const struct baseline_record *record)
{
	if (!signals->baselines[SIGNAL_TEMPERATURE].settled &&
	    !is_another(&signals->optic, identity_of(record->module)))
		signals_take_baseline(signals, record);
}

static void publish_baseline(const struct engine_context *context, struct signals *signals)
{
	struct transceiver module = identity_to_record(&signals->optic);
	CLEANUP(json_decref) json_t *metrics = must(json_object());
	CLEANUP(json_decref) json_t *noise = must(json_object());
	CLEANUP(json_decref) json_t *celsius = must(json_object());
	struct baseline_record record = { .module = &module,
					  .pinned = signals->pinned,
					  .inherited = signals->swap.inherited,
					  .short_lanes = signals->swap.short_lanes,
					  .speed_mbps = signals->baseline_mbps,
					  .metrics = metrics,
					  .noise = noise,
					  .learnt_at_c = celsius };

	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_to_record(&signals->baselines[signal], signal, &record);
	ber_pasts_to_record(signals->errors.pasts, &record);
	PUBLISH(context, &signals->link->origin, RECORD_BASELINE, .baseline = record);
	signals->baseline_changed = false;
}

void signals_pin(const struct engine_context *context, struct signals *signals,
		 const struct reading *local, const struct reading *far,
		 const double bers[BER_GAUGES])
{
	double celsius = reading_get(local, METRIC_TEMPERATURE, 0);

	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		baseline_pin(&signals->baselines[signal], signal,
			     signal < LOCAL_SIGNALS ? local : far, celsius);
	for (int kind = 0; kind < BER_GAUGES; kind++)
		ber_past_pin(&signals->errors.pasts[kind], bers[kind], celsius);
	signals->pinned = true;
	signals->baseline_mbps = signals->link->speed_mbps;
	signals->swap = (struct swap){};
	if (signals->latest || signals->errors.pasts[GAUGE_NIC_BER].settled)
		publish_baseline(context, signals);
}

bool signals_on_record(const struct engine_context *context, struct signals *signals,
		       const struct record *record)
{
	const struct reading *reading = record->parts[PART_LOCAL];
	bool replaced = false;

	if (record->type == RECORD_SAMPLE)
		captured_follow(signals, record);
	if (record->type == RECORD_PORT)
		replaced = on_port(context, signals, &record->port);
	else if (record->type == RECORD_SAMPLE && reading)
		on_sample(context, signals, reading);
	else if (record->type == RECORD_SNAPSHOT && reading && signals_trust(signals, reading))
		follow_loss(context, signals, reading);
	else if (record->type == RECORD_LINK_UP && signals->loss_db == MOST_LOSS_DB)
		signals->loss_db = signals->loss_mark_db = 0;
	else if (record->type == RECORD_FAR_END && record->far_end.recabled &&
		 !record->far_end.module)
		swap_forget_path(signals);
	else if (record->type == RECORD_BASELINE)
		on_baseline(signals, &record->baseline);

	if (signals->captured)
		captured_on_record(context, signals, record);
	signals->far_is_new = record->parts[PART_FAR] && on_far(context, signals, record);
	if (signals->baseline_changed)
		publish_baseline(context, signals);
	return replaced;
}

void signals_assess(const struct engine_context *context, const struct signals *signals,
		    struct findings *findings)
{
	if (signals->fault)
		FINDINGS_ADD(
			findings,
			finding_text("the module reports a fault: %s", signals->fault_words).text,
			FINDING_MODULE_FAULT, HEALTH_CRITICAL);
	for (size_t i = 0; i < WORRYING_FLAGS; i++)
		if (context->now < signals->flagged_until[i])
			FINDINGS_ADD(
				findings,
				flag_table[worrying_flags[i].flag].scope == SCOPE_MODULE
					? worrying_flags[i].text
					: finding_text("%s on %s", worrying_flags[i].text,
						       text_lanes(signals->flagged_lanes[i]).text)
						  .text,
				FINDING_FLAG, HEALTH_WARNING, i);
	limits_assess(&signals->thresholds, findings);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		drift_assess(&signals->drifts[signal], signal,
			     signal < LOCAL_SIGNALS
				     ? signals->thresholds.of[signal_table[signal].metric]
				     : NULL,
			     findings);
	audit_assess(signals, findings);
	swap_assess(signals, findings);
	for (int signal = 0; signal < LANE_SIGNALS; signal++)
		if (dips_repeated(&signals->dips[signal], context->now))
			FINDINGS_ADD(findings, dips_describe(&signals->dips[signal], signal).text,
				     FINDING_DIPS, HEALTH_WARNING, signal);
	error_rates_assess(&signals->errors, context->now, findings);
	ib_assess(signals, context->now, findings);
	setup_assess(signals, findings);
	captured_assess(signals, findings);
	traffic_assess(&signals->errors, signals->link, context->now, findings);
}

void signals_update(const struct engine_context *context, struct signals *signals)
{
	signals->findings = (struct findings){};
	signals_assess(context, signals, &signals->findings);
}
