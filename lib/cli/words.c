// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/words.h"

#include <inttypes.h>

struct safe_text verdict_words(const json_t *verdict)
{
	struct safe_text words = text_at(verdict, "summary", "");
	lane_set lanes = lanes_at(verdict, "lanes");

	if (words.text[0])
		return words;
	words = join_texts(json_object_get(verdict, "candidates"), " or ");
	TEXT_APPEND(words.text, "%s: %s",
		    words.text[0] ? "" : text_at(verdict, "side", "unknown").text,
		    text_at(verdict, "cause", "unknown").text);
	if (lanes)
		TEXT_APPEND(words.text, ", %s", text_lanes(lanes).text);
	return words;
}

const char *incident_ending(const json_t *incident)
{
	return json_get_text(incident, "cured_by")    ? "cured"
	       : json_get_flag(incident, "continued") ? "continued"
						      : "closed";
}

struct safe_text odds_words(const json_t *verdict)
{
	struct safe_text words = { "" };
	const char *side;
	json_t *odds;

	json_object_foreach(json_object_get(verdict, "odds"), side, odds)
		TEXT_APPEND(words.text, "%s%s %.0f%%", words.text[0] ? ", " : "",
			    safe_format("%s", side).text, 100 * json_number_value(odds));
	return words;
}

struct safe_text steps_words(const json_t *verdict)
{
	struct safe_text words = { "" };

	JSON_EACH(step, json_object_get(verdict, "steps"))
		TEXT_APPEND(words.text, "%s%s %.0f%%", step_index ? ", then " : "",
			    text_at(step, "do", "?").text, 100 * json_get_number(step, "chance"));
	return words;
}

struct safe_text incident_extent(const json_t *incident)
{
	int64_t flaps = json_get_integer(incident, "flaps", 0);
	int64_t since = json_get_time(incident, "since", 0);
	int64_t length = json_get_time(incident, "until", since) - since;
	struct safe_text words = { "" };

	if (flaps)
		TEXT_APPEND(words.text, "%" PRId64 " flap%s", flaps, text_plural((double)flaps));
	else
		TEXT_APPEND(words.text, "no flap");
	if (length >= SECOND)
		TEXT_APPEND(words.text, " in %s", duration_format(length).text);
	TEXT_APPEND(words.text, ", %s",
		    json_get_flag(incident, "closed") ? incident_ending(incident) : "still open");
	if (json_get_flag(incident, "planned"))
		TEXT_APPEND(words.text, ", planned");
	return words;
}

struct safe_text neighbour_words(const json_t *object)
{
	const json_t *neighbour = json_object_get(object, "neighbour");
	const char *system =
		json_get_text(neighbour, "system") ?: json_get_text(neighbour, "chassis");

	if (!json_object_size(neighbour))
		return (struct safe_text){ "" };
	return safe_format("%s port %s", system ?: "?", json_get_text(neighbour, "port") ?: "?");
}

struct safe_text identity_words(const json_t *module)
{
	struct safe_text words = { "" };

	add_part(&words, "", module, "vendor");
	add_part(&words, "", module, "part");
	add_part(&words, "serial ", module, "serial");
	add_part(&words, "firmware ", module, "firmware");
	return words;
}

/* "far-end 50%, fiber 36%, optic 14%, lane 3", where the causes would not fit in a row. */
static struct safe_text sides_and_lanes(const json_t *verdict)
{
	struct safe_text words = odds_words(verdict);
	lane_set lanes = lanes_at(verdict, "lanes");

	if (lanes)
		TEXT_APPEND(words.text, ", %s%s",
			    code_at(verdict, "lane_kind", lane_kind) == LANES_HOST ? "host " : "",
			    text_lanes(lanes).text);
	return words;
}

struct safe_text trouble_words(const json_t *port)
{
	const json_t *verdict = json_object_get(port, "verdict");
	const json_t *reason = json_array_get(json_object_get(port, "reasons"), 0);
	bool is_slow = json_get_number(port, "speed_mbps") < json_get_number(port, "full_mbps") &&
		       !json_get_flag(port, "held");

	/* One that rules hardly anything out says less than the reason does. Nor is it why a port
	 * is slow or missing. */
	if (verdict && !is_slow && !json_get_flag(port, "missing") &&
	    !text_equal(json_get_text(verdict, "symptom"), "none")) {
		size_t count = json_array_size(json_object_get(verdict, "candidates"));

		if (count <= 2)
			return verdict_words(verdict);
		if (count == 3)
			return sides_and_lanes(verdict);
	}
	return safe_format("%s", json_string_value(reason) ?: "");
}
