/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An engine with a ledger of its own, for the suites that feed it. Times are in seconds. */
#pragma once

#include "base/timestamp.h"
#include "config/config.h"
#include "engine/engine.h"
#include "support.h"

#define PORT_UP                                                                                    \
	"'change':'found','admin':'up','link':'up','module':{'serial':'A','thresholds':{'rx_"      \
	"power_mw':{'low_warning':0.2,'low_alarm':0.1}}}"

struct bench {
	struct policy policy;
	struct engine *engine;
	struct record_list all; /* as a ledger would have them */
	int64_t wall_step;
};

static inline void on_derived(void *context, struct record *record)
{
	record_list_add(&((struct bench *)context)->all, record);
}

static inline void restart(struct bench *bench)
{
	engine_free(bench->engine);
	bench->engine = engine_new(&bench->policy, on_derived, bench);
	for (size_t i = 0; i < bench->all.count; i++)
		engine_recall(bench->engine, bench->all.items[i]);
}

/* The same, from a ledger whose ring has lost its samples. */
static inline void restart_without_samples(struct bench *bench)
{
	struct record_list events = {};

	for (size_t i = 0; i < bench->all.count; i++)
		if (bench->all.items[i]->type != RECORD_SAMPLE)
			record_list_add(&events, record_copy(bench->all.items[i]));
	record_list_clear(&bench->all);
	bench->all = events;
	restart(bench);
}

static inline void feed_on(struct bench *bench, const char *port, double second, const char *type,
			   const char *keys)
{
	int64_t boot = llround((second + 1000) * SECOND);
	struct record *record =
		record_of("{'type':'%s','time':'%s','port':'%s','port_id':'%s','boot_id':'b','boot_"
			  "us':%ld%s%s}",
			  type, timestamp_format(START + boot + bench->wall_step).text, port, port,
			  (long)boot, *keys ? "," : "", keys);

	engine_reach(bench->engine, record);
	record_list_add(&bench->all, record);
	assert_int_equal(engine_feed(bench->engine, record), 0);
}

#define feed(bench, second, type, keys) feed_on(bench, "eth0", second, type, keys)
#define feed_format(bench, port, second, type, ...)                                                \
	do {                                                                                       \
		char keys_[1600];                                                                  \
		snprintf(keys_, sizeof(keys_), __VA_ARGS__);                                       \
		feed_on(bench, port, second, type, keys_);                                         \
	} while (0)

/* `flags` are those of the snapshot after each down; NULL for no snapshot. */
static inline void flap_on(struct bench *bench, const char *port, double second, int count,
			   const char *flags)
{
	for (int i = 0; i < count; i++) {
		feed_on(bench, port, second + i, "link-down", "");
		if (flags)
			feed_format(bench, port, second + i + 0.01, "snapshot", "'flags':{%s}",
				    flags);
		feed_on(bench, port, second + i + 0.02, "link-up", "");
	}
}

#define flap(bench, second, count) flap_on(bench, "eth0", second, count, NULL)

static inline bool is_spare(const struct record *record)
{
	return text_equal(record->origin.port, "spare");
}

/* The values of a key in the derived records of one type, joined by spaces. */
static inline struct error told(const struct bench *bench, enum record_type type, const char *key)
{
	struct error values = { "" };

	ARRAY_EACH(record, bench->all) {
		if ((*record)->type != type || is_spare(*record))
			continue;

		CLEANUP(json_decref) json_t *object = record_to_json(*record);

		TEXT_APPEND(values.message, "%s%s", values.message[0] ? " " : "",
			    json_get_text(object, key));
	}
	return values;
}

static inline const struct record *last(const struct bench *bench, enum record_type type)
{
	size_t at = bench->all.count;

	while (at && (bench->all.items[at - 1]->type != type || is_spare(bench->all.items[at - 1])))
		at--;
	assert_true(at > 0);
	return bench->all.items[at ? at - 1 : 0];
}

#define assert_results(bench, expected)                                                            \
	assert_string_equal(told(bench, RECORD_ACTION, "result").message, expected)
#define assert_states(bench, expected)                                                             \
	assert_string_equal(told(bench, RECORD_HEALTH, "state").message, expected)
#define assert_state(bench, expected)                                                              \
	assert_string_equal(code_name(&health_codes, last(bench, RECORD_HEALTH)->health.state),    \
			    expected)

static inline int setup(void **state)
{
	struct bench *bench = *state = must_calloc(1, sizeof(*bench));

	bench->policy = policy_default();
	bench->policy.enforce = true;
	bench->policy.grace_us = 0;
	restart(bench);
	/* So that no other port is the last that works. */
	feed_on(bench, "spare", 0, "port", "'link':'up'");
	return 0;
}

static inline int teardown(void **state)
{
	struct bench *bench = *state;

	engine_free(bench->engine);
	record_list_clear(&bench->all);
	free(bench);
	return 0;
}

/* Reload, with these lines on top of the present policy. */
static inline void reconfigure(struct bench *bench, const char *text)
{
	CLEANUP(fclose) FILE *file = must(fmemopen((void *)text, strlen(text), "r"));
	struct config config = config_default();
	struct error error;

	config.policy = bench->policy;
	if (config_read(&config, file, "test", &error) < 0)
		fail_msg("%s", error.message);
	bench->policy = config.policy;
	engine_set_policy(bench->engine, &bench->policy);
}

/* Answer the latest request. */
static inline void answer(struct bench *bench, double second, const char *keys)
{
	const struct record *request = last(bench, RECORD_ACTION);

	assert_int_equal(request->action.result, RESULT_REQUESTED);
	feed_format(bench, request->origin.port, second, "outcome", "'id':'%s',%s",
		    request->action.id, keys);
}

static inline void close_port(struct bench *bench, const char *port, double second)
{
	feed_on(bench, port, second, "link-down", "'planned':true");
	feed_on(bench, port, second, "port", "'change':'admin','admin':'down','link':'down'");
	answer(bench, second, "'result':'done'");
}

static inline void take_down(struct bench *bench)
{
	feed(bench, 0, "port", PORT_UP);
	flap(bench, 1, 5);
	close_port(bench, "eth0", 6);
}

/* A key of the latest record of a type, as JSON. */
static inline struct error said(const struct bench *bench, enum record_type type, const char *key)
{
	CLEANUP(json_decref) json_t *object = record_to_json(last(bench, type));
	const json_t *value = json_object_get(object, key);
	struct error text = { "" };

	if (value)
		(void)json_dumpb(value, text.message, sizeof(text.message) - 1,
				 JSON_COMPACT | JSON_ENCODE_ANY);
	return text;
}

#define assert_said(bench, type, key, part)                                                        \
	assert_contains(said(bench, RECORD_##type, key).message, part)

static inline void tick(struct bench *bench, double second)
{
	feed_on(bench, "spare", second, "sample", "");
}

static inline struct error status_of(const struct bench *bench, const char *name)
{
	CLEANUP(json_decref) json_t *status = must(json_object());
	struct origin origin = {};
	struct error text = { "" };

	TEXT_COPY(origin.port_id, name);
	engine_describe(bench->engine, &origin, status);
	(void)json_dumpb(status, text.message, sizeof(text.message) - 1, JSON_COMPACT);
	return text;
}

/* Of what the port is now, and not of the latest record. */
#define assert_status(bench, port, part) assert_contains(status_of(bench, port).message, part)
#define assert_health(bench, port, state) assert_status(bench, port, "{\"state\":\"" state "\"")
#define assert_never(bench, state)                                                                 \
	assert_null(strstr(told(bench, RECORD_HEALTH, "state").message, state))

/* What a four-lane optic reads, as changes in dB from what it reads when well. The last lane is the
 * one that the `lane_` changes are of. */
struct light {
	double celsius, volts;
	double rx, lane_rx, tx, lane_tx, bias, lane_bias, snr, lane_snr, lane_host_snr;
	bool far;
	double far_tx, lane_far_tx, far_rx, lane_far_rx;
	const char *more_metrics, *flags;
};

#define OPTIC                                                                                      \
	"'speed_mbps':800000,'fec':'rs544','module':{'vendor':'V','part':'DR4','serial':'A',"      \
	"'media_lane_count':4,'host_lane_count':4,'thresholds':{'rx_power_mw':{'low_warning':0.1," \
	"'low_alarm':0.05},'temperature_c':{'high_warning':70,'high_alarm':75}}}"
#define OPTIC_UP "'change':'found','admin':'up','link':'up'," OPTIC

static inline void add_lanes(struct error *out, const char *name, double base, double all,
			     double one)
{
	bool in_db = strstr(name, "_db");

	TEXT_APPEND(out->message, "%s'%s':[", out->message[0] ? "," : "", name);
	for (int i = 0; i < 4; i++) {
		double change = all + (i == 3 ? one : 0);

		TEXT_APPEND(out->message, "%.4f%c",
			    in_db ? base + change : base * dbm_to_mw(change), i == 3 ? ']' : ',');
	}
}

static inline void read_light(struct bench *bench, double second, const char *type,
			      struct light light)
{
	struct error own = { "" }, far = { "" };

	add_lanes(&own, "rx_power_mw", 1, light.rx, light.lane_rx);
	add_lanes(&own, "tx_power_mw", 1.4, light.tx, light.lane_tx);
	add_lanes(&own, "tx_bias_ma", 70, light.bias, light.lane_bias);
	add_lanes(&own, "media_snr_db", 23, light.snr, light.lane_snr);
	add_lanes(&own, "host_snr_db", 23, 0, light.lane_host_snr);
	if (light.far) {
		add_lanes(&far, "tx_power_mw", 1.4, light.far_tx, light.lane_far_tx);
		add_lanes(&far, "rx_power_mw", 1, light.far_rx, light.lane_far_rx);
	}
	feed_format(bench, "eth0", second, type,
		    "'metrics':{'temperature_c':%f,'voltage_v':%f,%s%s%s},'flags':{'rx_los':[],'tx_"
		    "los':[]%s%s},'far':{'metrics':{%s}}",
		    50 + light.celsius, 3.3 + light.volts, own.message,
		    light.more_metrics ? "," : "", light.more_metrics ?: "", light.flags ? "," : "",
		    light.flags ?: "", far.message);
}

/* Samples every 30 s. Returns the time of the next. */
static inline int shine(struct bench *bench, int from, int seconds, struct light light)
{
	int at = from;

	for (; at < from + seconds; at += 30)
		read_light(bench, at, "sample", light);
	return at;
}

/* Returns the time of the next sample after a verification of 5 minutes. */
static inline int verify(struct bench *bench, int from, const char *keys, struct light light)
{
	feed_format(bench, "eth0", from, "command", "'command':'verify','for_s':300%s", keys);
	return shine(bench, from, 330, light);
}

#define LIGHT(...) ((struct light){ __VA_ARGS__ })
#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
