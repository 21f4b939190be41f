// SPDX-License-Identifier: GPL-2.0-or-later
/* What slowness_find() has found, in words and as JSON. */
#include <inttypes.h>

#include "base/text.h"
#include "timeline/port_traits.h"
#include "timeline/slowness.h"

#define MOST_LISTED 100

static const char *const counted_words[STRAIN_METERED] = {
	[STRAIN_LOSS] = "lost frames",
	[STRAIN_BREAKS] = "link recoveries or broken connections",
	[STRAIN_PCIE_ERRORS] = "corrected PCIe errors",
	[STRAIN_RETRIES] = "RDMA retries",
	[STRAIN_PAUSES_SENT] = "PFC pauses sent",
	[STRAIN_PAUSES_TAKEN] = "PFC pauses received",
	[STRAIN_NOTICES] = "congestion notices",
};

static struct short_text figure_of(enum strain kind, double value)
{
	struct short_text out = { "" };

	TEXT_APPEND(out.text, kind == STRAIN_BER ? "%.1e" : "%.10g", round_significant(value, 2));
	return out;
}

static void describe_lack(struct slow_text *out, const struct slow_finding *finding)
{
	const struct exposure *exposure = &finding->exposure;
	struct port_traits traits = port_traits_parse(exposure->traits);
	bool is_narrow = traits.pcie_width && traits.pcie_width < traits.pcie_best_width;

	if (finding->kind == STRAIN_SPEED) {
		TEXT_APPEND(out->text, "ran at %gG in place of %gG", exposure->value / 1000,
			    exposure->goal / 1000);
		if (traits.lanes && (double)traits.speed_mbps == exposure->value)
			TEXT_APPEND(out->text, ", on %" PRId64 " lane%s", traits.lanes,
				    text_plural((double)traits.lanes));
		return;
	}
	TEXT_APPEND(out->text, "had its NIC's PCIe link at");
	if (is_narrow)
		TEXT_APPEND(out->text, " x%" PRId64 " of x%" PRId64, traits.pcie_width,
			    traits.pcie_best_width);
	if (traits.pcie_gts && traits.pcie_gts < traits.pcie_best_gts)
		TEXT_APPEND(out->text, "%s %g of %g GT/s", is_narrow ? " and" : "", traits.pcie_gts,
			    traits.pcie_best_gts);
}

struct slow_text slow_describe(const struct slow_finding *finding)
{
	const struct slow_link *link = finding->link;
	enum strain kind = finding->kind;
	struct slow_text out = { "" };

	if (finding->scope != SCOPE_OF_LINK)
		TEXT_APPEND(out.text, "%zu of the %zu links ", finding->links, finding->of);
	if (finding->scope == SCOPE_OF_RAIL)
		TEXT_APPEND(out.text, "of the rail %.60s ", link->port);
	if (finding->scope == SCOPE_OF_SWITCH)
		TEXT_APPEND(out.text, "to the switch %.60s ", link->switch_name);

	if (kind >= STRAIN_METERED)
		describe_lack(&out, finding);
	else if (kind == STRAIN_BER)
		TEXT_APPEND(out.text, "had a pre-FEC BER of %s",
			    figure_of(kind, finding->exposure.value).text);
	else
		TEXT_APPEND(out.text, "had about %s %s a second",
			    figure_of(kind, finding->exposure.value).text, counted_words[kind]);
	TEXT_APPEND(out.text, ", for %s", duration_format(finding->exposure.high_us).text);

	if (isnan(finding->usual) || 2 * finding->links > finding->of + (finding->scope ? 0 : 1))
		return out;
	TEXT_APPEND(out.text, "; most other links had %s",
		    finding->usual > 0 ? figure_of(kind, finding->usual).text : "next to none");
	return out;
}

static json_t *finding_to_json(const struct slow_finding *finding)
{
	static const char *const scopes[] = { "link", "rail", "switch", "shared" };
	const struct exposure *exposure = &finding->exposure;
	const struct slow_link *link = finding->link;
	json_t *object = must(json_object());

	json_put_text(object, "kind", strain_table[finding->kind].name);
	json_put_text(object, "scope", scopes[finding->scope]);
	if (finding->scope == SCOPE_OF_LINK) {
		json_put_text(object, "host", link->host);
		json_put_text(object, "device",
			      port_traits_parse(link_traits_at(link->history, exposure->when.until))
				      .rdma);
	}
	json_put_text(object, "port", finding->scope <= SCOPE_OF_RAIL ? link->port : NULL);
	json_put_text(object, "switch",
		      finding->scope == SCOPE_OF_SWITCH ? link->switch_name : NULL);
	json_put_integer(object, "links", (int64_t)finding->links);
	json_put_integer(object, "of", (int64_t)finding->of);
	json_put_time(object, "since", exposure->when.since);
	json_put_time(object, "until", exposure->when.until);
	json_put_number(object, "for_s", (double)exposure->high_us / SECOND);
	if (finding->kind < STRAIN_METERED) {
		json_put_number(object, "value", round_significant(exposure->value, 2));
		json_put_number(object, "usual",
				finding->usual > 0 ? round_significant(finding->usual, 2)
						   : finding->usual);
	} else {
		json_put_number(object, "value", exposure->value);
		json_put_number(object, "usual", exposure->goal);
	}
	json_put_flag(object, "decisive", finding->is_decisive);
	json_put_flag(object, "unrelated", finding->was_there);
	json_put_text(object, "summary", slow_describe(finding).text);
	return object;
}

json_t *slow_findings_to_json(const slow_findings *findings)
{
	json_t *array = must(json_array());

	for (size_t i = 0; i < MIN(findings->count, MOST_LISTED); i++)
		json_array_append_new(array, finding_to_json(&findings->items[i]));
	return array;
}
