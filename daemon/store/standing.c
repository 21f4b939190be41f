// SPDX-License-Identifier: GPL-2.0-or-later
/* The file is a log. Each line is a checksum and a JSON object, so damage costs only its lines. */
#include "store/standing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/tier.h"

#define CHECKSUM_WIDTH 9
/* This much is allocated past the end, so that a drain can be noted on a full disk. */
#define RESERVE (256 * KIB)

static bool stands(const struct record *record)
{
	switch (record->type) {
	case RECORD_PORT:
	case RECORD_LINK_DOWN:
	case RECORD_LINK_UP:
	case RECORD_HEALTH:
	case RECORD_GUARD:
	case RECORD_JOBS:
	case RECORD_BASELINE:
	case RECORD_INCIDENT:
		return true;
	case RECORD_COMMAND:
		return record->command.command == COMMAND_MAINTENANCE;
	case RECORD_VERIFICATION:
		return record->verification.result == VERIFY_PASS;
	case RECORD_ACTION:
		return record->action.result == RESULT_DONE;
	case RECORD_GAP:
		return record->gap.why_code == GAP_TRIMMED && record->gap.lost == LOST_EVENTS;
	default:
		return false;
	}
}

static bool same_kind(const struct record *a, const struct record *b)
{
	return a->type == b->type && (a->type != RECORD_PORT || a->port.admin == b->port.admin) &&
	       (a->type != RECORD_ACTION ||
		(a->action.action == b->action.action && a->action.undo == b->action.undo));
}

static void list_free(void *list)
{
	if (list)
		record_list_clear(list);
	free(list);
}

/* Nothing holds for a port that is gone, unless it is missed. */
static bool is_forgotten(const struct record_list *list)
{
	const struct record *port = NULL, *health = NULL;

	ARRAY_EACH(each, *list)
		if ((*each)->type == RECORD_HEALTH)
			health = *each;
		else if ((*each)->type == RECORD_PORT && (!port || (*each)->seq > port->seq))
			port = *each;
	return port && port->port.link == LINK_ABSENT && !port->port.missing && health &&
	       health->seq > port->seq && health->health.unused && !health->health.drains;
}

static bool keep(struct standing *standing, const struct record *record)
{
	const char *port_id = origin_key(&record->origin);
	struct record_list *list = map_obtain_zeroed(&standing->ports, port_id, sizeof(*list));

	ARRAY_EACH(kept, *list) {
		if (!same_kind(*kept, record))
			continue;
		if ((*kept)->seq > record->seq)
			return false;
		record_free(*kept);
		ARRAY_REMOVE(*list, kept);
		break;
	}
	record_list_add(list, record_copy(record));
	if (is_forgotten(list))
		list_free(map_remove(&standing->ports, port_id));
	return true;
}

static void append(struct standing *standing, json_t *stolen)
{
	CLEANUP(json_decref) json_t *object = stolen;
	CLEANUP(free) char *text = must(json_dumps(object, JSON_LINE));
	CLEANUP(free) char *line = must_format("%08x %s\n", checksum(text, strlen(text)), text);

	if (write_exactly(standing->fd, line, strlen(line), standing->size) == 0)
		standing->size += (off_t)strlen(line);
	else
		standing->stale = true;
}

/* Whether it bears on a drain or a hold, which the records of a storm do not. */
static bool is_vital(const struct standing *standing, const struct record *record)
{
	const struct record_list *list = map_get(&standing->ports, origin_key(&record->origin));

	for (size_t i = 0; record->type == RECORD_HEALTH && list && i < list->count; i++) {
		const struct record *kept = list->items[i];

		if (kept->type == RECORD_HEALTH && kept->health.state == record->health.state &&
		    (kept->health.drains == record->health.drains ||
		     json_equal(kept->health.drains, record->health.drains)))
			return false;
	}
	return record->type != RECORD_LINK_DOWN && record->type != RECORD_LINK_UP &&
	       record->type != RECORD_INCIDENT;
}

void standing_note(struct standing *standing, const struct record *record,
		   enum standing_write write)
{
	bool now = write == WRITE_ALL || (write == WRITE_VITAL && is_vital(standing, record));

	if (!stands(record) || !keep(standing, record))
		return;
	if (now)
		append(standing, record_to_json(record));
	else
		standing->stale = true;
}

static json_t *commit_line(json_t *state, int64_t last_seq)
{
	return json_pack("{sO* sI}", "state", state, "last_seq", (json_int_t)last_seq);
}

void standing_note_commit(struct standing *standing, json_t *state, int64_t last_seq,
			  enum standing_write write)
{
	json_object_update(standing->state, state);
	standing->last_seq = MAX(standing->last_seq, last_seq);
	standing->stale |= write != WRITE_ALL;
	if (write == WRITE_ALL) {
		append(standing, commit_line(state, standing->last_seq));
		standing->ahead = false;
	} else if (write == WRITE_VITAL && last_seq && !standing->ahead) {
		append(standing, commit_line(NULL, standing->last_seq));
		standing->ahead = true;
	}
}

static bool take_line(struct standing *standing, const char *line, size_t length)
{
	if (length <= CHECKSUM_WIDTH + 1 ||
	    strtoul(line, NULL, 16) != checksum(line + CHECKSUM_WIDTH, length - CHECKSUM_WIDTH - 1))
		return false;

	CLEANUP(json_decref) json_t *object = json_loads(line + CHECKSUM_WIDTH, 0, NULL);
	CLEANUP(record_free) struct record *record = NULL;
	struct error ignored;

	if (record_from_json(object, &record, &ignored) == 0) {
		(void)keep(standing, record);
		return true;
	}
	json_object_update(standing->state, json_object_get(object, "state"));
	standing->last_seq =
		CLAMP(json_get_integer(object, "last_seq", 0), standing->last_seq, SEQ_LIMIT - 1);
	standing->whole |= json_get_flag(object, "whole");
	return true;
}

void standing_load(struct standing *standing, const char *directory)
{
	standing->path = must_format("%s/standing.log", directory);
	standing->state = must(json_object());
	standing->stale = true;

	CLEANUP(fclose) FILE *file = fopen(standing->path, "re");
	CLEANUP(free) char *line = NULL;
	size_t room = 0;

	if (!file)
		return;
	/* A last line without its end was being written when the disk or the power failed. */
	for (ssize_t length; (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';
	     standing->size += length)
		standing->damaged |= !take_line(standing, line, length);
	standing->damaged |= ferror(file) || !standing->size;
	standing->whole &= !standing->damaged;
	standing->fd = open(standing->path, O_WRONLY | O_CLOEXEC);
}

/* False only on a full disk: not every file system can do it. */
static bool reserve_room(const struct standing *standing)
{
	return fallocate(standing->fd, FALLOC_FL_KEEP_SIZE, standing->size, RESERVE) == 0 ||
	       errno != ENOSPC;
}

/* The file no longer has their earlier values. */
static void drop_deleted_keys(json_t *state)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(state, next, key, value) if (json_is_null(value))
		json_object_del(state, key);
}

static void rewrite(struct standing *standing)
{
	CLEANUP(free) char *path = must_format("%s.new", standing->path);
	struct standing copy = { .fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640) };
	json_t *last = commit_line(standing->state, standing->last_seq);

	MAP_EACH(port, standing->ports)
		ARRAY_EACH(record, *(struct record_list *)port->value)
			append(&copy, record_to_json(*record));
	json_put_flag(last, "whole", standing->whole);
	append(&copy, last);
	if (copy.stale || !reserve_room(&copy) || fsync(copy.fd) < 0 ||
	    rename(path, standing->path) < 0) {
		(void)unlink(path);
		close_cleanup(&copy.fd);
		return;
	}
	close_cleanup(&standing->fd);
	standing->fd = copy.fd;
	standing->size = standing->compact_size = copy.size;
	standing->stale = false;
	drop_deleted_keys(standing->state);
}

void standing_save(struct standing *standing, bool sync)
{
	struct stat status;

	if (!standing->stale &&
	    (stat(standing->path, &status) < 0 || status.st_size != standing->size))
		standing->stale = standing->damaged = true;
	if (standing->stale || standing->size > 2 * standing->compact_size + RESERVE)
		rewrite(standing);
	else
		(void)reserve_room(standing);
	if (sync)
		(void)fdatasync(standing->fd);
}

void standing_clear(struct standing *standing)
{
	map_clear(&standing->ports, list_free);
	json_decref(standing->state);
	close_cleanup(&standing->fd);
	free(standing->path);
}
