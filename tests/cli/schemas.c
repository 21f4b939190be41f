// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the schemas of lib/model as JSON, by type of record, for test_interface.py. */
#include "model/record.h"

static const char *const kind_names[] = {
	[FIELD_FLAG] = "bool",	 [FIELD_INTEGER] = "int", [FIELD_NUMBER] = "float",
	[FIELD_TIME] = "string", [FIELD_LANES] = "[]int", [FIELD_CODE] = "string",
	[FIELD_TEXT] = "string",
};

/* NOLINTNEXTLINE(misc-no-recursion): schemas nest, but in no circle */
static json_t *describe(const struct schema *schema)
{
	json_t *fields = must(json_object());

	for (const struct field *field = schema->fields; field->key; field++) {
		json_t *entry = json_pack("{s[]}", "values");

		if (field->kind < ARRAY_SIZE(kind_names))
			json_put_text(entry, "kind", kind_names[field->kind]);
		if (field->schema)
			json_put(entry, "fields", describe(field->schema));
		for (unsigned code = 0; field->codes && code < field->codes->count; code++)
			if (code_name(field->codes, code))
				json_add_text(json_object_get(entry, "values"), "%s",
					      code_name(field->codes, code));
		json_put(fields, field->key, entry);
	}
	return fields;
}

int main(void)
{
	CLEANUP(json_decref)
	json_t *all = json_pack("{so so}", "neighbour", describe(&neighbour_schema), "far",
				describe(&far_stamp_schema));

	for (enum record_type type = RECORD_OTHER + 1; type < RECORD_TYPE_COUNT; type++)
		json_put(all, record_type_name(&(struct record){ .type = type }),
			 describe(record_schema(type)));
	json_print_line(all, stdout);
	return 0;
}
