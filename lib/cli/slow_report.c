// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/slow_report.h"

#include "cli/field.h"
#include "timeline/review.h"

bool report_lesser_trouble(const json_t *review)
{
	static const char *const words[] = {
		[TROUBLE_STRAY_LOSS] =
			"no down is recorded, and only a few frames were lost. Each costs "
			"a retry, which stops no job.",
		[TROUBLE_CONGESTION] =
			"it was congested. Many links share that, and no one of them is "
			"to blame.",
		[TROUBLE_SLOW_LINK] = "no down is recorded, but a link was slow.",
		[TROUBLE_LOSS] = "no down is recorded, but frames were lost.",
	};
	enum trouble trouble = code_at(review, "trouble", trouble);
	bool is_stray = trouble == TROUBLE_STRAY_LOSS;

	if (trouble == TROUBLE_NONE || trouble == TROUBLE_DOWN)
		return false;
	printf("%s%s%s: %s\n", colour_on(is_stray ? COLOUR_AMBER : COLOUR_RED),
	       is_stray ? "Hardly" : "Yes", colour_off(), words[trouble]);
	return true;
}

struct safe_text link_words(const json_t *object)
{
	const char *host = json_get_text(object, "host"), *port = json_get_text(object, "port");
	const char *device = json_get_text(object, "device") ?: port;
	bool both = port && !text_equal(port, device);

	return safe_format("%s%s%s%s%s%s", host ?: "", host && device ? " " : "", device ?: "",
			   both ? " (" : "", both ? port : "", both ? ")" : "");
}

void report_slow(const json_t *review, size_t top)
{
	const json_t *slow = json_object_get(review, "slow");

	if (json_array_size(slow))
		puts("\nWhat slowed the links, the worst first:");
	for (size_t i = 0; i < MIN(json_array_size(slow), top); i++) {
		const json_t *entry = json_array_get(slow, i);
		bool is_own = text_equal(json_get_text(entry, "scope"), "link");

		report_wrapped(time_at(entry, "since", "  from %F %R").text, "%s%s%s%s",
			       is_own ? link_words(entry).text : "", is_own ? " " : "",
			       json_get_text(entry, "summary") ?: "",
			       json_get_flag(entry, "unrelated")
				       ? ". It did not begin when the job slowed."
			       : json_get_flag(entry, "decisive")
				       ? ""
				       : ". That is too little to slow a job by itself.");
	}
	if (json_array_size(slow) > top)
		printf("And %zu more, which --json lists.\n", json_array_size(slow) - top);
}
