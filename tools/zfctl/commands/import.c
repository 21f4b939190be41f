// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole file is checked, and copied aside, before the daemon is given any of it. */
#include <inttypes.h>

#include "cli/input.h"
#include "command.h"

/* Leaves room in a request for one record more. */
#define BATCH_BYTES (VARLINK_MAX_REQUEST / 2)
/* The daemon stores a batch at once, and its own events wait meanwhile. */
#define BATCH_EVENTS 400

struct spool {
	FILE *file;
	int64_t count;
	json_t *newest; /* which the daemon would refuse first */
	int64_t newest_lead;
	size_t newest_line;
};

/* The daemon refuses a time in the future, unless a daemon stamped it, and a seq near its limit. */
static int64_t lead_of(const struct record *record)
{
	return MAX(record_is_numbered(record) ? 0 : record->at.wall,
		   record->seq > SEQ_LIMIT / 2 ? record->seq : 0);
}

static int spool_record(const struct record *record, size_t line, void *context,
			struct error *error)
{
	CLEANUP(json_decref) json_t *object = record_to_json(record);
	struct spool *spool = context;

	/* Escaping can make a record longer than its line was. */
	if (json_dumpb(object, NULL, 0, JSON_LINE) > RECORD_MAX_BYTES)
		return error_set(error, -E2BIG, "the record is longer than 256 KiB");
	json_print_line(object, spool->file);
	spool->count++;
	if (lead_of(record) >= spool->newest_lead) {
		json_decref(spool->newest);
		spool->newest = TAKE(object);
		spool->newest_lead = lead_of(record);
		spool->newest_line = line;
	}
	return 0;
}

static json_t *next_batch(FILE *file)
{
	json_t *batch = must(json_array());
	long start = ftell(file), events = 0;

	for (json_t *object; ftell(file) - start < BATCH_BYTES && events < BATCH_EVENTS &&
			     (object = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));) {
		events += record_type_of(object) != RECORD_SAMPLE &&
			  record_type_of(object) != RECORD_MINUTE;
		json_array_append_new(batch, object);
	}
	return batch;
}

static int send_all(struct client *client, const struct spool *spool, int64_t *added)
{
	for (int64_t sent = 0; sent < spool->count;) {
		CLEANUP(json_decref) json_t *batch = next_batch(spool->file);
		CLEANUP(json_decref) json_t *reply = NULL;
		struct error *error = &client->invocation->error;
		int r = json_array_size(batch)
				? client_call(client, "Import", json_pack("{sO}", "records", batch),
					      &reply)
				: error_set(error, -EIO, "cannot read the temporary copy");

		if (r < 0)
			return sent ? error_set(error, r,
						"%s; run the import again to add the rest",
						error->message)
				    : r;
		*added += json_get_integer(reply, "added", 0);
		sent += (int64_t)json_array_size(batch);
		progress_show("Imported", sent & ~INT64_C(255),
			      (double)sent / (double)spool->count);
	}
	return 0;
}

static int check_with_daemon(struct client *client, json_t *record)
{
	CLEANUP(json_decref) json_t *reply = NULL;

	return client_call(client, "Import",
			   json_pack("{s[O*] sb}", "records", record, "check", true), &reply);
}

static int import(struct invocation *invocation, struct spool *spool, int64_t *added)
{
	const char *path = invocation->operands[0];
	struct error *error = &invocation->error;
	CLIENT(client, invocation);
	int r = check_with_daemon(&client, NULL);

	if (r < 0)
		return r;
	r = input_records(path, "Checked", spool_record, spool, error);
	if (r == 0 && check_with_daemon(&client, spool->newest) < 0)
		r = error_set(error, -ERANGE, "%s, line %zu: %s",
			      text_equal(path, "-") ? "standard input" : path, spool->newest_line,
			      error->message);
	if (r == 0 && (fflush(spool->file) != 0 || ferror(spool->file) ||
		       fseek(spool->file, 0, SEEK_SET) != 0))
		r = error_set(error, -EIO, "cannot write a temporary copy: %m");
	if (r < 0)
		return error_set(error, r, "%s; nothing was imported", error->message);
	return send_all(&client, spool, added);
}

static int run(struct invocation *invocation)
{
	CLEANUP(fclose) FILE *file = tmpfile();
	struct spool spool = { .file = file };
	int64_t added = 0;

	if (!file)
		return error_set(&invocation->error, negative_errno(),
				 "cannot make a temporary file: %m");

	int r = import(invocation, &spool, &added);

	progress_end();
	json_decref(spool.newest);
	if (r < 0)
		return r;
	if (invocation->json)
		printf("{\"added\":%" PRId64 ",\"skipped\":%" PRId64 "}\n", added,
		       spool.count - added);
	else
		printf("Added %" PRId64 " record%s, and skipped %" PRId64 " already there.\n",
		       added, text_plural((double)added), spool.count - added);
	return 0;
}

const struct command import_command = {
	.name = "import",
	.synopsis = "FILE|-",
	.summary = "Take exported records back, as after a reimage",
	.help = "Records that are there already are skipped, so it is safe to repeat. If any line "
		"is bad,\n"
		"nothing is imported. It needs root.\n\nExample: sudo zfctl import history.jsonl\n",
	.fewest_operands = 1,
	.most_operands = 1,
	.run = run,
};
