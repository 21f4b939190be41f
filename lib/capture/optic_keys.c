// SPDX-License-Identifier: GPL-2.0-or-later
/* An optic's readings and description, from the keys that tools print for them. */
#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "capture/block.h"

/* The least that a power monitor shows. */
#define NO_LIGHT_MW 0.00015

static json_t *module_of(struct block *block)
{
	return block->capture->module = block->capture->module ?: must(json_object());
}

static unsigned first_lane(const struct block *block, const struct entry *entry)
{
	return entry->number >= 0 ? (unsigned)entry->number : block->lane ? block->lane - 1 : 0;
}

static void set_limit(struct block *block, enum metric metric, enum limit limit, double value)
{
	block->limits[metric][limit] = value;
	block->has_limit[metric] |= isnan(value) ? 0 : 1U << limit;
}

static bool raise_flag(struct block *block, const struct entry *entry, enum flag flag)
{
	lane_set lanes = 0;

	if (value_is_absent(entry->value) && strcasecmp(entry->value, "none") != 0)
		return true;
	if (strcasecmp(entry->value, "none") != 0 && !states_parse(entry->value, &lanes))
		return false;
	if (flag_table[flag].scope != SCOPE_MODULE)
		lanes = first_lane(block, entry) < MAX_LANES ? lanes << first_lane(block, entry)
							     : 0;
	reading_raise(&block->capture->reading, flag, lanes);
	return true;
}

/* The same key has a threshold in one tool, and in another the flag that it was crossed. */
static bool take_limit(struct block *block, const struct entry *entry, enum limit limit)
{
	enum metric metric = entry->key->subject;
	int flags = metric == METRIC_TEMPERATURE ? FLAG_TEMPERATURE_HIGH_ALARM
		    : metric == METRIC_VOLTAGE	 ? FLAG_VOLTAGE_HIGH_ALARM
		    : metric == METRIC_TX_POWER	 ? FLAG_TX_POWER_HIGH_ALARM
		    : metric == METRIC_RX_POWER	 ? FLAG_RX_POWER_HIGH_ALARM
		    : metric == METRIC_TX_BIAS	 ? FLAG_TX_BIAS_HIGH_ALARM
						 : -1;
	bool is_state = isalpha((unsigned char)entry->value[0]) || strchr(entry->value, '_') ||
			strchr(entry->value, ',');
	struct values values;

	if (is_state && flags >= 0)
		return raise_flag(block, entry, flags + limit);
	if (!values_parse(entry->value, metric, entry->key->unit, &values))
		return false;
	if (values.count)
		set_limit(block, metric, limit, values.items[0]);
	return true;
}

bool take_monitor(struct block *block, const struct entry *entry)
{
	enum metric metric = entry->key->subject;
	unsigned first = metric_is_array(metric) ? first_lane(block, entry) : 0;
	struct values values;

	if (entry->limit >= 0)
		return take_limit(block, entry, entry->limit);
	if (!values_parse(entry->value, metric, entry->key->unit, &values))
		return false;
	/* mlxlink prints "0 [0..0]" for a monitor that the cable does not have. */
	if (values.low == values.high && values.count && values.items[0] == values.low)
		return true;
	for (unsigned i = 0; i < values.count; i++)
		reading_set(&block->capture->reading, metric, first + i, values.items[i]);
	if (!isnan(values.low)) {
		set_limit(block, metric, LIMIT_LOW_ALARM, values.low);
		set_limit(block, metric, LIMIT_HIGH_ALARM, values.high);
	}
	if (values.count && (metric == METRIC_RX_POWER || metric == METRIC_TX_POWER))
		*(values.whole_dbm ? &block->has_whole_dbm : &block->has_finer_dbm) = true;
	return true;
}

bool take_flag(struct block *block, const struct entry *entry)
{
	return raise_flag(block, entry, entry->key->subject);
}

bool take_optic_text(struct block *block, const struct entry *entry)
{
	static const char *const keys[] = { "vendor", "part", "serial", "revision", "firmware" };
	char text[72];

	TEXT_COPY(text, entry->value);
	/* ethtool prints the zeros that pad a name as underscores. */
	for (size_t end = strlen(text); end && strchr("_ ", text[end - 1]);)
		text[--end] = '\0';
	if (text[0] && !value_is_absent(text))
		json_put_text(module_of(block), keys[entry->key->subject], text);
	return true;
}

bool take_form(struct block *block, const struct entry *entry)
{
	/* The first that the text has. */
	static const struct {
		const char *word, *form, *standard;
	} forms[] = {
		{ "OSFP", "OSFP", "cmis" },	  { "QSFP-DD", "QSFP-DD", "cmis" },
		{ "QSFP_DD", "QSFP-DD", "cmis" }, { "SFP-DD", "SFP-DD", "cmis" },
		{ "DSFP", "DSFP", "cmis" },	  { "CMIS", "QSFP", "cmis" },
		{ "QSFP112", "QSFP", "cmis" },	  { "QSFP28", "QSFP28", "sff-8636" },
		{ "QSFP+", "QSFP+", "sff-8636" }, { "QSFP", "QSFP", "sff-8636" },
		{ "SFP", "SFP", "sff-8472" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (strcasestr(entry->value, forms[i].word)) {
			json_put_text(module_of(block), "standard", forms[i].standard);
			json_put_text(module_of(block), "form", forms[i].form);
			break;
		}
	return take_traits(block, entry);
}

/* "400GBASE-DR4" and "400G-DR4" are the same. Of "100GBASE-SR4 or 25GBASE-SR", an SFP has the
 * last. */
static void find_mode(struct block *block, const char *text)
{
	bool wants_last = text_equal(json_get_text(block->capture->module, "form"), "SFP");

	for (const char *at = text; *at; at++) {
		char *end;
		long gbps = isdigit((unsigned char)*at) &&
					    (at == text || !isalnum((unsigned char)at[-1]))
				    ? strtol(at, &end, 10)
				    : 0;

		if (gbps < 25 || gbps > 3200 || *end != 'G')
			continue;
		end += 1 + (end[1] == ' ');
		end += starts_with(end, "base") ? strlen("base") : 0;
		if (fnmatch("-[SVDFLE]R*", end, 0) != 0)
			continue;
		snprintf(block->mode, sizeof(block->mode), "%ldG%.*s", gbps,
			 (int)MIN(strspn(end, "-0123456789SVDFLER"), 12), end);
		if (!wants_last)
			return;
	}
}

bool take_traits(struct block *block, const struct entry *entry)
{
	static const struct {
		const char *words;
		enum trait trait;
	} signs[] = {
		{ "Optical Module", TRAIT_OPTIC },
		{ "MPO", TRAIT_OPTIC },
		{ "(LC)", TRAIT_OPTIC | TRAIT_LC },
		{ "No separable", TRAIT_CABLE },
		{ "pigtail", TRAIT_CABLE },
		{ "Active cable", TRAIT_CABLE },
		{ "AOC", TRAIT_AOC },
		{ "Passive c", TRAIT_PASSIVE },
		{ "cable unequalized", TRAIT_PASSIVE },
		{ "passive equalized", TRAIT_PASSIVE },
		{ "active equalizers", TRAIT_ACTIVE_COPPER },
		{ "RJ45", TRAIT_BASE_T },
		{ "Twisted pair", TRAIT_BASE_T },
		{ "with FEC", TRAIT_WANTS_FEC },
		{ "unplugged", TRAIT_NONE },
		{ "not present", TRAIT_NONE },
		{ "not detected", TRAIT_NONE },
	};

	if (entry->key->subject) {
		block->traits |= text_equal(entry->value, "1") ? entry->key->subject : 0;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		block->traits |= strcasestr(entry->value, signs[i].words) ? signs[i].trait : 0;
	block->traits |= text_equal(entry->value, "LC") ? TRAIT_OPTIC | TRAIT_LC : 0;
	find_mode(block, entry->value);
	return true;
}

bool take_optic_state(struct block *block, const struct entry *entry)
{
	static const char *const words[] = { [MODULE_LOW_POWER] = "LowPwr",
					     [MODULE_POWERING_UP] = "PwrUp",
					     [MODULE_READY] = "Ready",
					     [MODULE_POWERING_DOWN] = "PwrDn",
					     [MODULE_FAULT] = "Fault" };

	for (unsigned state = MODULE_LOW_POWER; state < ARRAY_SIZE(words); state++)
		if (strcasestr(entry->value, words[state]))
			json_put_text(module_of(block), "state",
				      code_name(&module_state_codes, state));
	return true;
}

/* ethtool prints it only in the fault state, as in "0x01 (TEC runaway)". */
bool take_optic_fault(struct block *block, const struct entry *entry)
{
	for (unsigned fault = FAULT_TEC_RUNAWAY; fault < FAULT_OTHER; fault++)
		if (strcasestr(entry->value, code_name(&module_fault_words, fault))) {
			json_put_text(module_of(block), "fault_cause",
				      code_name(&module_fault_words, fault));
			json_put_text(module_of(block), "fault_code",
				      code_name(&module_fault_codes, fault));
		}
	return true;
}

bool take_media_lanes(struct block *block, const struct entry *entry)
{
	double count;

	if (count_parse(entry->value, &count) && count <= MAX_LANES)
		block->media_lanes = (unsigned)count;
	return true;
}

bool take_lanes_used(struct block *block, const struct entry *entry)
{
	return value_is_absent(entry->value) || states_parse(entry->value, &block->lanes_used);
}

static enum medium medium_of(unsigned traits, const struct reading *reading)
{
	bool has_laser = reading_get(reading, METRIC_TX_BIAS, 0) > 0;

	if (traits & TRAIT_PASSIVE && !has_laser)
		return MEDIUM_PASSIVE_COPPER;
	if (traits & TRAIT_BASE_T)
		return MEDIUM_BASE_T;
	if (traits & TRAIT_ACTIVE_COPPER)
		return MEDIUM_AEC;
	/* Some optics with a connector carry the compliance code of a cable. */
	if (traits & TRAIT_OPTIC)
		return traits & TRAIT_LINEAR ? MEDIUM_LPO : MEDIUM_OPTIC;
	if (traits & TRAIT_AOC || (traits & TRAIT_CABLE && has_laser))
		return MEDIUM_AOC;
	return traits & TRAIT_CABLE ? MEDIUM_ACTIVE_CABLE : MEDIUM_UNSTATED;
}

static bool is_all_zero(const struct reading *reading, enum metric metric)
{
	for (unsigned i = 0; i < reading->length[metric]; i++)
		if (reading_get(reading, metric, i) > 0)
			return false;
	return true;
}

static bool has_nothing_from(const struct reading *reading, unsigned first)
{
	for (unsigned lane = first; lane < reading->length[METRIC_RX_POWER]; lane++)
		if (reading_get(reading, METRIC_RX_POWER, lane) > NO_LIGHT_MW ||
		    reading_get(reading, METRIC_TX_POWER, lane) > NO_LIGHT_MW ||
		    reading_get(reading, METRIC_TX_BIAS, lane) != 0)
			return false;
	return true;
}

/* Tools print as many lanes as the cage has. Those that the optic lacks have no laser. */
static unsigned count_lanes(const struct block *block)
{
	const struct reading *reading = &block->capture->reading;
	unsigned count = reading->length[METRIC_RX_POWER];

	if (block->lanes_used && block->lanes_used == lanes_first(lanes_count(block->lanes_used)))
		count = MIN(count, lanes_count(block->lanes_used));
	if (block->media_lanes && block->media_lanes < count &&
	    has_nothing_from(reading, block->media_lanes))
		return block->media_lanes;
	if (has_nothing_from(reading, 0))
		return count;
	if (count >= 8 && has_nothing_from(reading, count / 2))
		count /= 2;
	return count >= 4 && has_nothing_from(reading, 1) ? 1 : count;
}

static void keep_lanes(struct reading *reading, unsigned count)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_table[metric].scope == SCOPE_MEDIA_LANE)
			reading->length[metric] = MIN(reading->length[metric], count);
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (flag_table[flag].scope == SCOPE_MEDIA_LANE)
			reading->flags[flag] &= lanes_first(count);
}

static void drop_monitors(struct block *block)
{
	struct reading *reading = &block->capture->reading;

	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_is_from_optic(metric))
			block->has_limit[metric] = reading->length[metric] = 0;
	memset(reading->flags, 0, sizeof(reading->flags));
	memset(reading->flag_read, 0, sizeof(reading->flag_read));
}

static void put_thresholds(struct block *block)
{
	CLEANUP(json_decref) json_t *thresholds = must(json_object());

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const double *limits = block->limits[metric];
		unsigned known = block->has_limit[metric];

		/* Left at zero, or never programmed. */
		for (int high = LIMIT_HIGH_ALARM; high < LIMIT_COUNT; high += 2)
			if ((known >> high & 3) == 3 && limits[high] <= limits[high + 1])
				known &= ~(3U << high);
		if (!known)
			continue;

		json_t *object = must(json_object());

		LANES_EACH(limit, known)
			json_put_number(object, limit_names[limit], limits[limit]);
		json_put(thresholds, metric_table[metric].name, object);
	}
	if (json_object_size(thresholds))
		json_put(module_of(block), "thresholds", TAKE(thresholds));
}

static void describe(struct block *block, enum medium medium, unsigned lanes)
{
	struct capture *capture = block->capture;
	json_t *module = module_of(block);

	json_put_text(module, "kind", code_name(&medium_codes, medium));
	json_put_text(module, "connector", block->traits & TRAIT_LC ? "LC" : NULL);
	if (lanes)
		json_put_integer(module, "media_lane_count", lanes);
	/* mlxlink gives the port's own lanes. */
	if (lanes && capture->lane_count && capture->tools & (TOOL(MLXLINK) | TOOL(AMBER)))
		json_put_integer(module, "host_lane_count", capture->lane_count);
	if (block->mode[0] && !medium_is_cable(medium))
		json_put(module, "applications",
			 json_pack("[{ss sb}]", "media", block->mode, "active", true));
	if (block->has_whole_dbm && !block->has_finer_dbm)
		json_put_integer(module, "power_step_db", 1);
}

void block_finish_optic(struct block *block)
{
	static const enum metric unset_at_zero[] = { METRIC_VOLTAGE, METRIC_MEDIA_SNR,
						     METRIC_HOST_SNR };
	struct capture *capture = block->capture;
	struct reading *reading = &capture->reading;
	enum medium medium = medium_of(block->traits, reading);

	capture->cage_is_empty = block->traits & TRAIT_NONE;
	capture->optic_wants_fec = block->traits & TRAIT_WANTS_FEC;
	for (size_t i = 0; i < ARRAY_SIZE(unset_at_zero); i++)
		if (is_all_zero(reading, unset_at_zero[i]))
			reading->length[unset_at_zero[i]] = 0;
	if (!reading_is_credible(reading))
		capture_warn(capture, "the optic's monitors cannot be true: no optic answers at %s",
			     metric_format_with_unit(METRIC_VOLTAGE,
						     reading_get(reading, METRIC_VOLTAGE, 0))
				     .text);
	if (!reading_is_credible(reading) || medium == MEDIUM_PASSIVE_COPPER ||
	    capture->cage_is_empty)
		drop_monitors(block);
	reading_prune(reading);

	unsigned lanes = count_lanes(block);

	if (lanes)
		keep_lanes(reading, lanes);
	put_thresholds(block);
	if (capture->cage_is_empty)
		json_decref(TAKE(capture->module));
	else if (capture->module || medium || reading_has_optic(reading))
		describe(block, medium, lanes);
}
