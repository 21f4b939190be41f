// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the tables of Documentation/metrics.rst. */
#include "base/text.h"
#include "model/metric.h"
#include "zfctl/render/prometheus.h"

#define COLUMNS 4

static const char *const scope_headings[] = {
	[SCOPE_MODULE] = "Of the module",
	[SCOPE_MEDIA_LANE] = "For each media lane",
	[SCOPE_HOST_LANE] = "For each host lane",
	[SCOPE_DATA_PATH] = "For each data path",
	[SCOPE_PORT] = "Of the port",
	[SCOPE_PORT_LANE] = "For each lane of the NIC",
	[SCOPE_FEC_BIN] = "For each bin",
};

static void print_rule(const int *widths, size_t count)
{
	for (size_t column = 0; column < count; column++) {
		for (int i = 0; i < widths[column]; i++)
			putchar('=');
		fputs(column + 1 < count ? "  " : "\n", stdout);
	}
}

static void print_row(const json_t *row, const int *widths)
{
	for (size_t column = 0, count = json_array_size(row); column < count; column++) {
		const char *cell = json_string_value(json_array_get(row, column));

		if (column + 1 < count)
			printf("%-*s  ", widths[column], cell);
		else
			puts(cell);
	}
}

/* The first row is the head. */
static void print_table(const json_t *rows)
{
	size_t count = json_array_size(json_array_get(rows, 0));
	int widths[COLUMNS] = {};

	for (size_t i = 0; i < json_array_size(rows); i++)
		for (size_t column = 0; column < count; column++)
			widths[column] =
				MAX(widths[column], (int)json_string_length(json_array_get(
							    json_array_get(rows, i), column)));
	putchar('\n');
	print_rule(widths, count);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		print_row(json_array_get(rows, i), widths);
		if (i == 0)
			print_rule(widths, count);
	}
	print_rule(widths, count);
}

static void print_heading(const char *text)
{
	printf("\n%s\n", text);
	for (size_t i = strlen(text); i > 0; i--)
		putchar('-');
	putchar('\n');
}

static json_t *families_of(json_t *stolen_metrics)
{
	CLEANUP(json_decref)
	json_t *status = json_pack("{s[{so}]}", "ports", "metrics", stolen_metrics);

	return prometheus_families(status);
}

/* Asks the exporter itself: it is the one name that a port gains by having this metric. */
static json_t *prometheus_name(enum metric metric)
{
	CLEANUP(json_decref) json_t *without = families_of(json_object());
	CLEANUP(json_decref)
	json_t *with = families_of(json_pack(metric_is_array(metric) ? "{s[i]}" : "{si}",
					     metric_table[metric].name, 1));
	const char *name;
	json_t *family;

	json_object_foreach(with, name, family)
		if (!json_object_get(without, name))
			return json_from_format("``%s``", name + strlen("zeroflap_"));
	fprintf(stderr, "%s is not exported\n", metric_table[metric].name);
	exit(EXIT_FAILURE);
}

static void print_scope(enum scope scope)
{
	CLEANUP(json_decref)
	json_t *metrics = json_pack("[[ssss]]", "Id", "Metric", "Meaning", "In Prometheus");
	CLEANUP(json_decref) json_t *flags = json_pack("[[ss]]", "Id", "Flag");

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct metric_info *info = &metric_table[metric];

		if (info->scope == scope)
			json_array_append_new(metrics,
					      json_pack("[ooso]", json_from_format("%u", info->id),
							json_from_format("``%s``", info->name),
							info->label, prometheus_name(metric)));
	}
	for (const struct flag_info *info = flag_table; info < flag_table + FLAG_COUNT; info++)
		if (info->scope == scope)
			json_array_append_new(flags,
					      json_pack("[oo]", json_from_format("%u", info->id),
							json_from_format("``%s``", info->name)));
	print_heading(scope_headings[scope]);
	print_table(metrics);
	if (json_array_size(flags) > 1)
		print_table(flags);
}

int main(void)
{
	for (size_t scope = 0; scope < ARRAY_SIZE(scope_headings); scope++)
		print_scope(scope);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
