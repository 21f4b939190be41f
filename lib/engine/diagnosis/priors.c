// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/diagnosis/priors.h"

#include <math.h>

#include "base/text.h"

static struct error key_of(const char *symptom, const char *medium, const char *part)
{
	struct error key = { "" };

	TEXT_APPEND(key.message, "%.40s/%.40s/%.100s", symptom ?: "", medium ?: "", part ?: "");
	return key;
}

/* Names that a later release has added are left alone. */
static int check_entry(json_t *entry, struct error *error)
{
	static const char *const keys[] = { "symptom", "medium", "part" };
	json_t *weights = json_object_get(entry, "weights"), *weight;
	const char *name;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_object_get(entry, keys[i]) && !json_get_text(entry, keys[i]))
			return error_set(error, -EINVAL, "its \"%s\" is not a text", keys[i]);
	if (!json_is_object(weights))
		return error_set(error, -EINVAL, "it has no \"weights\"");
	json_object_foreach(weights, name, weight)
		if (!json_is_number(weight) || json_number_value(weight) < 0)
			return error_set(error, -EINVAL,
					 "the weight of \"%s\" is not a number of 0 or more", name);
	return 0;
}

int priors_from_json(const json_t *file, json_t **ret, struct error *error)
{
	const json_t *entries = json_object_get(file, "priors");
	CLEANUP(json_decref) json_t *priors = must(json_object());

	if (!json_is_array(entries))
		return error_set(error, -EINVAL,
				 "it has no \"priors\"; \"zffleet learn\" writes such a file");
	if (json_get_integer(file, "version", 0) != PRIORS_VERSION)
		return error_set(error, -EINVAL, "its \"version\" is not %d", PRIORS_VERSION);
	if (json_array_size(entries) > PRIORS_MAX_ENTRIES)
		return error_set(error, -E2BIG, "it has more than %d entries", PRIORS_MAX_ENTRIES);
	JSON_EACH(entry, entries) {
		struct error cause;

		if (check_entry(entry, &cause) < 0)
			return error_set(error, -EINVAL, "entry %zu: %s", entry_index + 1,
					 cause.message);
		(void)json_object_set_nocheck(priors,
					      key_of(json_get_text(entry, "symptom"),
						     json_get_text(entry, "medium"),
						     json_get_text(entry, "part"))
						      .message,
					      json_object_get(entry, "weights"));
	}
	*ret = TAKE(priors);
	return 0;
}

const json_t *priors_find(const json_t *priors, const char *symptom, enum link_kind kind,
			  const char *part)
{
	const char *medium = code_name(&link_kind_codes, kind);

	if (!priors)
		return NULL;
	return json_object_get(priors, key_of(symptom, medium, part).message)
		       ?: json_object_get(priors, key_of(symptom, medium, NULL).message)
		       ?: json_object_get(priors, key_of(NULL, medium, NULL).message)
		       ?: json_object_get(priors, key_of(NULL, NULL, NULL).message);
}

double priors_weight(const json_t *weights, enum cause cause)
{
	double weight = weights ? json_get_number(weights, cause_name(cause)) : NAN;

	return isnan(weight) ? 1 : CLAMP(weight, 1 / PRIORS_MAX_WEIGHT, PRIORS_MAX_WEIGHT);
}
