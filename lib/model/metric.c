// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/metric.h"

#include <errno.h>
#include <math.h>

#include "base/text.h"

#define METRIC_ROW(constant, id, name, unit, scope, steps, label)                                  \
	{ id, name, unit, SCOPE_##scope, steps, label, SLOT_##constant, SCOPE_SIZE(SCOPE_##scope) },
#define FLAG_ROW(constant, id, name, scope) { name, SCOPE_##scope, id },
#define METRIC_CASE(constant, id, ...)                                                             \
	case id:                                                                                   \
		return METRIC_##constant;
#define FLAG_CASE(constant, id, ...)                                                               \
	case id:                                                                                   \
		return FLAG_##constant;

const struct metric_info metric_table[] = { METRICS(METRIC_ROW) };
const struct flag_info flag_table[] = { FLAGS(FLAG_ROW) };
const char *const limit_names[] = { "high_alarm", "low_alarm", "high_warning", "low_warning" };

/* Every key of every record comes here, and most names differ in their first letter. */
static bool is_named(const char *known, const char *name)
{
	return name && *known == *name && text_equal(known, name);
}

int metric_by_name(const char *name)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (is_named(metric_table[metric].name, name))
			return metric;
	return -ENOENT;
}

int flag_by_name(const char *name)
{
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		if (is_named(flag_table[flag].name, name))
			return flag;
	return -ENOENT;
}

/* A switch, so that an id given twice does not compile. */
int metric_by_id(unsigned id)
{
	switch (id) {
		METRICS(METRIC_CASE)
	default:
		return -ENOENT;
	}
}

int flag_by_id(unsigned id)
{
	switch (id) {
		FLAGS(FLAG_CASE)
	default:
		return -ENOENT;
	}
}

bool metric_is_array(enum metric metric)
{
	return metric_table[metric].size > 1;
}

bool metric_is_counter(enum metric metric)
{
	return metric_table[metric].steps == COUNTER;
}

bool metric_is_from_optic(enum metric metric)
{
	return metric_table[metric].scope < SCOPE_PORT;
}

const char *metric_element_name(enum metric metric)
{
	enum scope scope = metric_table[metric].scope;

	return scope == SCOPE_FEC_BIN ? "bin" : scope == SCOPE_DATA_PATH ? "path" : "lane";
}

unsigned metric_element_number(enum metric metric, unsigned index)
{
	return metric_table[metric].scope == SCOPE_FEC_BIN ? index : index + 1;
}

static bool is_power(enum metric metric)
{
	return text_equal(metric_table[metric].unit, "mW");
}

const char *metric_shown_unit(enum metric metric)
{
	return is_power(metric) ? "dBm" : metric_table[metric].unit;
}

double metric_shown_value(enum metric metric, double value)
{
	return is_power(metric) ? mw_to_dbm(value) : value;
}

struct short_text metric_format(enum metric metric, double value)
{
	const struct metric_info *info = &metric_table[metric];
	int decimals = info->steps <= 1 ? 0 : text_equal(info->unit, "V") ? 3 : 2;
	struct short_text out = { "" };

	value = metric_shown_value(metric, value);
	if (isnan(value))
		TEXT_APPEND(out.text, "-");
	else if (isinf(value))
		TEXT_APPEND(out.text, "dark");
	else if (info->steps == RATIO && value != 0)
		TEXT_APPEND(out.text, "%.1e", value);
	else
		TEXT_APPEND(out.text, "%.*f", decimals, value);
	return out;
}

struct short_text metric_format_with_unit(enum metric metric, double value)
{
	struct short_text out = metric_format(metric, value);

	if (isfinite(metric_shown_value(metric, value)) && *metric_shown_unit(metric))
		TEXT_APPEND(out.text, " %s", metric_shown_unit(metric));
	return out;
}
