// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/priors_file.h"

#include "base/text.h"
#include "engine/diagnosis/priors.h"

static int read_priors(FILE *file, json_t **ret, struct error *error)
{
	CLEANUP(free) char *bytes = must_calloc(PRIORS_MAX_BYTES + 1, 1);
	CLEANUP(fclose) FILE *text = text_open(file);
	size_t size = fread(bytes, 1, PRIORS_MAX_BYTES + 1, text);
	json_error_t why;

	if (ferror(text))
		return error_set(error, negative_errno(), "%m");
	if (size > PRIORS_MAX_BYTES)
		return error_set(error, -EFBIG, "it is over 4 MiB");

	CLEANUP(json_decref) json_t *object = json_loadb(bytes, size, 0, &why);

	if (!object)
		return error_set(error, -EINVAL, "line %d is not JSON: %s", why.line, why.text);
	return priors_from_json(object, ret, error);
}

int priors_load(const char *path, json_t **ret, struct error *error)
{
	*ret = NULL;
	if (!*path)
		return 0;

	CLEANUP(fclose) FILE *file = fopen(path, "re");
	int r = file ? read_priors(file, ret, error) : error_set(error, negative_errno(), "%m");

	return r < 0 ? error_set(error, r, "the priors in %s: %s", path, error->message) : 0;
}
