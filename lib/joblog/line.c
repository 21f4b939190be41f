// SPDX-License-Identifier: GPL-2.0-or-later
/* Whose line it is, and of when, from the prefixes that NCCL, UCX and launchers give it. */
#include "joblog/line.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/text.h"
#include "capture/paste.h"

#define DIGITS "0123456789"
/* A line without a time takes that of one of so many before it. */
#define LINES_BACK 40
/* Like events that are further apart than this are kept apart. */
#define EVENT_SPACING (10 * MINUTE)
#define EVENT_SPACING_BYTES MIB
#define CLOSE_IN_TIME (2 * MINUTE)
#define QUARTER_HOUR (15 * MINUTE)

const char *text_after(const char *text, const char *word)
{
	const char *found = text ? strstr(text, word) : NULL;

	return found ? found + strlen(word) : NULL;
}

static int number_at(const char *text)
{
	size_t digits = text ? strspn(text, DIGITS) : 0;

	return digits && digits < 10 ? (int)strtol(text, NULL, 10) : -1;
}

int number_after(const char *text, const char *word)
{
	return number_at(text_after(text, word));
}

static bool is_word_part(char character, const char *punctuation)
{
	return isascii(character) &&
	       (isalnum(character) || (character && strchr(punctuation, character)));
}

void copy_word(char *out, size_t size, const char *text, const char *punctuation)
{
	size_t length = 0;

	/* An IPv4 address in a GID. */
	if (text && !strncmp(text, "::ffff:", 7) && text[7 + strspn(text + 7, DIGITS)] == '.')
		text += 7;
	for (; text && length + 1 < size && is_word_part(text[length], punctuation); length++)
		out[length] = text[length];
	out[length] = '\0';
}

/* A progress bar ends its lines with a return, and NFS leaves holes of zeros. */
static bool ends_line(char character)
{
	return character == '\n' || character == '\r' || !character;
}

static const char *line_start(const char *first, const char *at)
{
	const char *limit = at - MIN(at - first, LINE_REACH);

	while (at > limit && !ends_line(at[-1]))
		at--;
	return at;
}

void line_copy(const char *from, const char *end, struct line_text *ret)
{
	size_t length = MIN(end - from, LINE_REACH);
	const char *newline = memchr(from, '\n', length);

	length = newline ? (size_t)(newline - from) : length;
	memcpy(ret->text, from, length);
	ret->text[length] = '\0';
	ret->text[strcspn(ret->text, "\r")] = '\0';
}

static void clean(struct line_text *line)
{
	if (!paste_clean(line->text, strlen(line->text)))
		line->text[0] = '\0';
}

void line_head(const struct hit *hit, struct line_text *ret)
{
	line_copy(line_start(hit->first, hit->at), hit->at, ret);
	clean(ret);
}

void line_tail(const struct hit *hit, struct line_text *ret)
{
	line_copy(hit->at + strlen(hit->phrase->text), hit->end, ret);
}

struct stamp stamp_before(const char *first, const char *at, const char *end, bool *ret_is_earlier)
{
	struct stamp stamp = {};
	struct line_text line;

	for (int back = 0; !stamp.form && back <= LINES_BACK; back++) {
		at = line_start(first, at);
		line_copy(at, end, &line);
		clean(&line);
		stamp = stamp_find(line.text, NULL);
		*ret_is_earlier = back > 0;
		if (at-- == first)
			break;
	}
	return stamp;
}

static struct stamp stamp_after(const char *at, const char *end)
{
	struct stamp stamp = {};
	struct line_text line;

	for (int ahead = 0; !stamp.form && ahead < LINES_BACK; ahead++) {
		while (at < end && !ends_line(*at))
			at++;
		if (at++ == end)
			break;
		line_copy(at, end, &line);
		clean(&line);
		stamp = stamp_find(line.text, NULL);
	}
	return stamp;
}

/* A line between two that are close in time is as good as dated. */
static void date_event(const struct hit *hit, struct job_event *event)
{
	event->stamp = stamp_before(hit->first, hit->at, hit->end, &event->stamp_is_earlier);
	if (!event->stamp.form || !event->stamp_is_earlier)
		return;

	struct stamp next = stamp_after(hit->at, hit->at + MIN(hit->end - hit->at, LOOK_AHEAD));
	int64_t latest = MAX(next.us, event->stamp.us);
	int64_t between = stamp_time(next, &(int64_t){ 0 }, latest) -
			  stamp_time(event->stamp, &(int64_t){ 0 }, latest);

	if (next.form && between >= 0 && between <= CLOSE_IN_TIME) {
		event->stamp = next;
		event->stamp_is_earlier = false;
	}
}

static struct job_host *obtain_host(struct job_log *log, const char *name)
{
	if (!*name || (log->hosts.count >= JOB_MAX_PROCESSES && !map_get(&log->hosts, name)))
		return NULL;

	struct job_host *host = map_obtain_zeroed(&log->hosts, name, sizeof(*host));

	host->name = host->name ?: log->hosts.last->key;
	return host;
}

void log_note_owner(struct job_log *log, const char *name, struct job_host *host)
{
	if (*name && host && log->owners.count < 4 * (size_t)JOB_MAX_PROCESSES)
		map_obtain(&log->owners, name)->value = host;
}

/* srun's "12: " and mpirun's "[1,12]<stdout>:" */
static int task_of(const char *head)
{
	const char *mpi = strstr(head, "]<std");

	if (mpi) {
		while (mpi > head && isdigit((unsigned char)mpi[-1]))
			mpi--;
		return number_at(mpi);
	}

	const char *end = head + strspn(head, DIGITS);

	return *end == ':' && (end[1] == ' ' || !end[1]) ? number_at(head) : -1;
}

/* Finds the last "HOST:PID:TID [" of NCCL, or "[HOST:PID:" of UCX, and gives "HOST:PID". */
static bool find_process(const char *head, char name[JOB_NAME_SIZE + 16])
{
	bool found = false;

	for (const char *colon = head; (colon = strchr(colon, ':')); colon++) {
		const char *start = colon, *pid_end = colon + 1 + strspn(colon + 1, DIGITS);
		const char *second = pid_end + strspn(pid_end, " ");

		while (start > head && is_word_part(start[-1], "_-."))
			start--;
		if (start == colon || colon - start >= JOB_NAME_SIZE || number_at(colon + 1) < 0 ||
		    *second != ':' || number_at(second + 1) < 0)
			continue;

		const char *end = second + 1 + strspn(second + 1, DIGITS);
		bool is_clock = pid_end - colon == 3 && end - second == 3 && colon - start >= 2 &&
				isdigit((unsigned char)colon[-2]) &&
				(colon - start == 2 || colon[-3] == 'T');

		if (is_clock || !(!strncmp(end, " [", 2) || (start > head && start[-1] == '[' &&
							     (*end == ':' || *end == ']'))))
			continue;
		snprintf(name, JOB_NAME_SIZE + 16, "%.*s", (int)(pid_end - start), start);
		found = true;
	}
	return found;
}

static struct job_process *process_of(struct job_log *log, const char *head)
{
	char name[JOB_NAME_SIZE + 16], task[24];

	if (!find_process(head, name))
		return NULL;

	struct job_process *process = map_get(&log->processes, name);

	if (process || log->processes.count >= JOB_MAX_PROCESSES)
		return process;

	struct map_entry *entry = map_obtain(&log->processes, name);
	struct job_host *host = obtain_host(log, strtok(name, ":"));

	if (!host)
		return NULL;
	process = entry->value = must_calloc(1, sizeof(*process));
	*process = (struct job_process){ host, .nic = -1 };
	snprintf(task, sizeof(task), "task %d", task_of(head));
	log_note_owner(log, task_of(head) < 0 ? "" : task, host);
	return process;
}

struct job_process *line_process(const struct hit *hit)
{
	struct line_text head;

	line_head(hit, &head);
	return process_of(hit->log, head.text);
}

/* An INFO log has little else than such lines, so their "HOST:PID" is looked up as it stands. */
struct job_process *line_nccl_process(const struct hit *hit)
{
	struct job_log *log = hit->log;
	const char *limit = hit->at - MIN(hit->at - hit->first, 256), *end = hit->at;

	while (end > limit && !ends_line(end[-1]) && !(end[0] == '[' && end[-1] == ' '))
		end--;
	while (end > limit && !ends_line(end[-1]) && *end != ':')
		end--;

	const char *start = end;

	while (start > limit && start[-1] > ' ')
		start--;
	if (*end != ':' || start == end)
		return NULL;

	uint64_t hash = hash_bytes(0, start, end - start);
	size_t slot = (hash ^ hash >> 32) % (ARRAY_SIZE(log->recent) - 3);

	for (size_t i = slot; i < slot + 4; i++)
		if (log->recent_hashes[i] == hash)
			return log->recent[i];
	for (size_t i = slot + 3; i > slot; i--) {
		log->recent_hashes[i] = log->recent_hashes[i - 1];
		log->recent[i] = log->recent[i - 1];
	}
	log->recent_hashes[slot] = hash;
	return log->recent[slot] = line_process(hit);
}

/* The "gpu017: " of pdsh, clush and DeepSpeed, the "[pod/NAME/" of kubectl, and Slurm's own forms.
 * A word before a colon is a host only if it has a digit, or is known as one. */
static struct job_host *launcher_host(struct job_log *log, const char *head)
{
	const char *named = text_after(head, "[pod/") ?: text_after(head, "slurmstepd-");
	char name[JOB_NAME_SIZE];

	if (!named && strstr(head, ": task"))
		named = text_after(head, "error: ");
	copy_word(name, sizeof(name), named ?: head, "_-.");
	if (named)
		return obtain_host(log, name);
	if (head[strlen(name)] != ':' || !strchr(" ", head[strlen(name) + 1]))
		return NULL;
	if (islower((unsigned char)name[0]) && strpbrk(name, DIGITS) &&
	    strncmp(name, "rank", 4) != 0 && strncmp(name, "python", 6) != 0)
		return obtain_host(log, name);
	return map_get(&log->hosts, name);
}

struct job_host *line_host(const struct hit *hit)
{
	struct line_text head;

	line_head(hit, &head);

	const struct job_process *process = process_of(hit->log, head.text);

	return process ? process->host : launcher_host(hit->log, head.text);
}

static void learn_zone(struct job_log *log, const char *head)
{
	struct stamp zoneless, whole = stamp_find(head, &zoneless);

	if (!zoneless.form)
		return;

	int64_t ahead = stamp_time(zoneless, &(int64_t){ 0 }, whole.us) - whole.us;
	int64_t zone = llround((double)ahead / QUARTER_HOUR) * QUARTER_HOUR;

	if (llabs(ahead - zone) < 2 * MINUTE && llabs(zone) <= 14 * HOUR) {
		log->zone_us = zone;
		log->has_zone = true;
	}
}

/* Each process of a host prints its port's events, and so only a change of state is kept. */
static bool is_known(struct job_log *log, const struct job_event *event)
{
	bool is_state = event->kind == JOB_PORT_DOWN || event->kind == JOB_PORT_UP;
	bool is_general = event->kind == JOB_HUNG || event->kind == JOB_AFTERMATH;
	int64_t when = event->stamp.form ? event->stamp.us / EVENT_SPACING
					 : event->offset / EVENT_SPACING_BYTES;
	char key[512];

	snprintf(key, sizeof(key), "%d %s %s %s %d %s %s %d %" PRIu32 " %" PRId64,
		 is_state ? -1 : (int)event->kind, is_general ? "" : event->host, event->device,
		 event->peer, event->peer_port, event->local_gid, event->remote_gid,
		 event->host[0] || is_general ? -1 : event->rank,
		 event->stamp.form ? 0 : event->file, is_state ? 0 : when);

	size_t *number = map_obtain_zeroed(&log->known_events, key, sizeof(*number));
	struct job_event *known = *number ? &log->events.items[*number - 1] : NULL;

	if (!known || known->kind != event->kind ||
	    (is_state && llabs(known->stamp.us - event->stamp.us) > MINUTE)) {
		*number = log->events.count + 1;
		return false;
	}
	if (known->file == event->file)
		known->last_offset = event->offset;
	/* Of a hang, the earliest start is wanted. */
	if (event->stamp.form == known->stamp.form && !event->stamp_is_earlier &&
	    event->stamp.us - event->waited_us < known->stamp.us - known->waited_us) {
		known->stamp = event->stamp;
		known->waited_us = event->waited_us;
	}
	return true;
}

/* The device of a process that uses only one. */
static void name_device(const struct job_process *process, struct job_event *event)
{
	char label[16];

	if (event->device[0] || event->kind != JOB_PATH_DEAD || !process || process->nic < 0)
		return;
	snprintf(label, sizeof(label), "[%d]", process->nic);
	COPY_DEVICE(event->device, text_after(process->devices, label));
}

void line_add_event(const struct hit *hit, struct job_event event)
{
	struct job_log *log = hit->log;
	struct line_text head;

	line_head(hit, &head);

	const struct job_process *process = process_of(log, head.text);
	const struct job_host *host = process ? process->host : launcher_host(log, head.text);

	if (!event.host[0])
		TEXT_COPY(event.host, host ? host->name : NULL);
	name_device(process, &event);
	event.rank = number_after(head.text, "[rank");
	event.task = task_of(head.text);
	date_event(hit, &event);
	event.file = log->files;
	event.offset = event.last_offset = hit->offset;
	if (event.stamp.form == STAMP_WHOLE && !log->has_zone)
		learn_zone(log, head.text);

	if (log->events.count == JOB_MAX_EVENTS) {
		log->events.count /= 2;
		memmove(log->events.items, log->events.items + log->events.count,
			log->events.count * sizeof(event));
		map_clear(&log->known_events, free);
		log->has_forgotten = true;
	}
	if (!is_known(log, &event))
		ARRAY_ADD(log->events, event);
}
