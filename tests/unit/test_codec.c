// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/telemetry_parser.h"
#include "support.h"

#define HEADER "'time':'2026-03-01T10:00:00.000000Z','port':'eth0'"

static void use_double_quotes(char *text)
{
	while ((text = strchr(text, '\'')))
		*text = '"';
}

static json_t *random_object(uint64_t *seed, const struct schema *schema);

/* Mostly not of the field's own type. */
static json_t *random_value(uint64_t *seed, const struct field *field)
{
	static const char *const values[] = {
		"null",
		"true",
		"false",
		"0",
		"-1",
		"4",
		"4.0",
		"0.25",
		"1e300",
		"9007199254740993",
		"''",
		"'x'",
		"'2026-03-01T10:00:00.000000Z'",
		"'2026-03-01T11:00:00+01:00'",
		"'1970-01-01T00:00:00.000000Z'",
		"[]",
		"[1,64]",
		"[3,1,1]",
		"[65,'x']",
		"{}",
		"{'a':[1]}",
	};
	char text[64];

	if (field->codes && random_below(seed, 2))
		return json_string(code_name(field->codes, random_below(seed, field->codes->count))
					   ?: "later");
	if (field->schema && random_below(seed, 2))
		return random_object(seed, field->schema);
	TEXT_COPY(text, values[random_below(seed, ARRAY_SIZE(values))]);
	use_double_quotes(text);
	return must(json_loads(text, JSON_DECODE_ANY, NULL));
}

static json_t *random_object(uint64_t *seed, const struct schema *schema)
{
	json_t *object = must(json_object());

	/* A health without a state reads as "unknown", and says so. */
	for (const struct field *field = schema->fields; field->key; field++)
		if (random_below(seed, 3) || field->codes == &health_codes)
			json_put(object, field->key, random_value(seed, field));
	if (random_below(seed, 2))
		json_put(object, "later", random_value(seed, &(struct field){}));
	return object;
}

static void any_record_and_its_copy_encode_as_they_were_given(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		struct record empty = { .type = RECORD_PORT +
						round % (RECORD_TYPE_COUNT - RECORD_PORT),
					.origin.port = "eth0" };
		CLEANUP(json_decref) json_t *given = record_to_json(&empty);
		CLEANUP(record_free) struct record *record = NULL;
		struct error error;

		json_object_update_new(given, random_object(&seed, record_schema(empty.type)));
		json_put(given, "neighbour",
			 random_value(&seed, &(struct field){ .schema = &neighbour_schema }));
		assert_int_equal(record_from_json(given, &record, &error), 0);

		CLEANUP(record_free) struct record *copy = record_copy(record);
		CLEANUP(json_decref) json_t *again = record_to_json(copy);

		/* Those with readings always have these. */
		for (size_t i = 0; i < 4 && record->parts[PART_LOCAL]; i++)
			json_object_del(again,
					(const char *[]){ "metrics", "flags", "min", "max" }[i]);
		if (!json_equal(given, again))
			fail_msg("%s\nbecame\n%s", json_dumps(given, 0), json_dumps(again, 0));
	}
}

static void a_member_that_is_changed_wins_over_its_old_spelling(void **state)
{
	CLEANUP(record_free)
	struct record *record = record_of("{'type':'incident'," HEADER
					  ",'closed':false,'flaps':4.0,'side':'later'}");
	CLEANUP(record_free)
	struct record *expected =
		record_of("{'type':'incident'," HEADER ",'closed':true,'flaps':5,'side':'later'}");

	assert_int_equal(record->incident.flaps.value, 4);
	assert_int_equal(record->incident.side, SIDE_NONE);
	record->incident.closed = true;
	record->incident.flaps.value++;
	assert_same_record(record, expected);
}

/* Returns whether the parser took the line. */
static bool parsers_agree(const char *line)
{
	CLEANUP(record_free) struct record *direct = telemetry_parse(line, strlen(line));
	CLEANUP(json_decref) json_t *tree = json_loads(line, 0, NULL);
	CLEANUP(record_free) struct record *decoded = NULL;
	struct error error;

	if (!direct)
		return false;
	if (record_from_json(tree, &decoded, &error) < 0)
		fail_msg("%s: %s", line, error.message);
	assert_same_record(direct, must(decoded));
	return true;
}

static void telemetry_is_parsed_as_the_codec_would_or_not_at_all(void **state)
{
	static const char *const lines[] = {
		"{'type':'sample'," HEADER
		",'metrics':{'temperature_c':52.5,'rx_power_mw':[1,null,2e-3],"
		"'fec_corrected_bits':12},'flags':{'rx_los':[1,64],'tx_los':[],'firmware_fault':"
		"false},"
		"'far':{'source':'in-band','age_s':0.25,'metrics':{'rx_power_mw':[1]},'flags':{}},"
		"'host':'h','port_id':'0000:01:00.0/p0','seq':7,'boot_id':'b','boot_us':9}",
		"{'far':{'age_s':2},'max':{'voltage_v':3.4},'metrics':{'voltage_v':3.3},'min':{}"
		"," HEADER ",'type':'minute'}",
	};
	static const char *const pieces[] = {
		"",
		"{",
		"}",
		"[",
		"]",
		",",
		":",
		"'",
		"1",
		".0",
		"-",
		"e9",
		"null",
		"true",
		"\\n",
		"\\u0000",
		"\xff",
		"{},",
		"[],",
		"'metrics':{},",
		"'seq':1,",
		"'far':{},",
		"'min':{},",
		"'later':1,",
		"'rx_power_mw':[3],",
		"'rx_los':true,",
		"'type':'gap',",
	};
	unsigned taken = 0;
	uint64_t seed = 1;

	for (size_t round = 0; round < 40000; round++) {
		const char *whole = lines[round % ARRAY_SIZE(lines)];
		int at = (int)random_below(&seed, strlen(whole));
		size_t dropped =
			random_below(&seed, 2) ? 0 : strnlen(whole + at, random_below(&seed, 24));
		CLEANUP(free)
		char *line = round < ARRAY_SIZE(lines)
				     ? must_format("%s", whole)
				     : must_format("%.*s%s%s", at, whole,
						   pieces[random_below(&seed, ARRAY_SIZE(pieces))],
						   whole + at + dropped);

		use_double_quotes(line);
		taken += parsers_agree(line);
		assert_true(taken >= MIN(round + 1, ARRAY_SIZE(lines)));
	}
	assert_in_range(taken, 1000, 10000);
}

static void a_reading_has_64_lanes_and_says_so_of_more(void **state)
{
	char line[512] =
		"{'type':'sample'," HEADER ",'flags':{'rx_los':true},'metrics':{'rx_power_mw':[1";

	for (int lane = 2; lane <= MAX_LANES; lane++)
		TEXT_APPEND(line, ",%d", lane);
	use_double_quotes(line);

	CLEANUP(record_free) struct record *record = record_of("%s],'tx_bias_ma':[70]}}", line);
	struct error error;

	assert_true(reading_get(record->parts[PART_LOCAL], METRIC_RX_POWER, 63) == 64);
	assert_true(reading_get(record->parts[PART_LOCAL], METRIC_TX_BIAS, 0) == 70);
	assert_string_equal(text_lanes(record->parts[PART_LOCAL]->flags[FLAG_RX_LOS]).text,
			    "lanes 1-64");
	TEXT_APPEND(line, ",65]}}");
	assert_int_equal(record_parse(line, strlen(line), &record, &error), -E2BIG);
	assert_string_equal(error.message, "metric \"rx_power_mw\" has more than 64 values");
	/* No set takes more words than pairs of lanes do. */
	assert_contains(text_lanes(UINT64_C(0xb6db6db6db6db6db)).text, "59, 61, 62, 64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_record_and_its_copy_encode_as_they_were_given),
		cmocka_unit_test(a_member_that_is_changed_wins_over_its_old_spelling),
		cmocka_unit_test(telemetry_is_parsed_as_the_codec_would_or_not_at_all),
		cmocka_unit_test(a_reading_has_64_lanes_and_says_so_of_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
