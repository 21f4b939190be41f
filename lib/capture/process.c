// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/process.h"

#include <fnmatch.h>
#include <glob.h>

#include "base/text.h"
#include "base/units.h"

#define POD_LOGS "/var/log/pods/"
#define DIGITS "0123456789"
/* From release 26.05, Slurm names a job's group by "s" and 13 of these. */
#define SLUID_CHARACTERS DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"
#define SLUID_LENGTH 14
/* A static pod has a hash in place of a UUID. */
#define POD_HASH_LENGTH 32
#define UUID_LENGTH 36
#define START_TIME_FIELD 22

static json_t *job_new(enum scheduler scheduler, const char *id)
{
	return json_pack("{ss ss}", "scheduler", code_name(&scheduler_codes, scheduler), "id", id);
}

static bool matches(const char *pattern, const char *name)
{
	return name && !fnmatch(pattern, name, 0);
}

/* The digits of a name such as "job_42"; NULL if it is none. */
static const char *number_after(const char *prefix, const char *name)
{
	if (!name || strncmp(name, prefix, strlen(prefix)) != 0)
		return NULL;
	name += strlen(prefix);
	return *name && strlen(name) <= 10 && !name[strspn(name, DIGITS)] ? name : NULL;
}

/* Below slurm/ in version 1, and below slurmstepd.scope/ in version 2. */
static json_t *slurm_job_in(char *rest)
{
	const char *name = strsep(&rest, "/"), *uid = number_after("uid_", name);

	if (uid)
		name = strsep(&rest, "/");

	const char *id = number_after("job_", name);

	if (matches("s*", name) && strlen(name) == SLUID_LENGTH &&
	    strspn(name + 1, SLUID_CHARACTERS) == SLUID_LENGTH - 1)
		id = name;

	json_t *job = id ? job_new(SCHEDULER_SLURM, id) : NULL;

	if (job && uid)
		json_put_integer(job, "uid", strtoll(uid, NULL, 10));
	return job;
}

/* "podUID", or with systemd's driver "kubepods-burstable-podUID.slice", whose UID has "_" for "-".
 */
static json_t *pod_named(const char *name)
{
	const char *at = matches("pod*", name) ? name : strstr(name, "-pod");
	char id[JOB_ID_SIZE];

	if (!at)
		return NULL;
	at = strstr(at, "pod") + strlen("pod");

	size_t length = strspn(at, DIGITS "abcdef-_");

	if (length != UUID_LENGTH && length != POD_HASH_LENGTH)
		return NULL;
	snprintf(id, sizeof(id), "%.*s", (int)length, at);
	for (char *gap; (gap = strchr(id, '_'));)
		*gap = '-';
	return job_id_is_valid(id) ? job_new(SCHEDULER_KUBERNETES, id) : NULL;
}

/* Users and containers can name the groups below their own as they like. So the outermost job
 * counts, and none in a user's session does. */
static json_t *job_in_path(char *path)
{
	bool among_pods = false;

	for (const char *name; (name = strsep(&path, "/")) && !text_equal(name, "user.slice");) {
		if (matches("*slurmstepd.scope", name) || text_equal(name, "slurm") ||
		    matches("slurm_*", name))
			return slurm_job_in(path);
		among_pods |= matches("*kubepods*", name);

		json_t *pod = among_pods ? pod_named(name) : NULL;

		if (pod)
			return pod;
	}
	return NULL;
}

json_t *job_of_cgroups(const char *text)
{
	CLEANUP(free) char *copy = must(strdup(text));
	json_t *job = NULL;

	for (char *rest = copy, *line; !job && (line = strsep(&rest, "\n"));)
		job = job_in_path(strchr(line, '/'));
	return job;
}

static char *read_process_file(pid_t pid, const char *name)
{
	CLEANUP(free) char *path = must_format("/proc/%d/%s", (int)pid, name);
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	CLEANUP(free) char *text = NULL;
	size_t room = 0;

	return file && getdelim(&text, &room, '\0', file) > 0 ? TAKE(text) : NULL;
}

bool process_status(pid_t pid, const char *key, int base, uint64_t *ret)
{
	CLEANUP(free) char *status = read_process_file(pid, "status");
	CLEANUP(free) char *start = must_format("\n%s", key);
	const char *line = status ? strstr(status, start) : NULL;

	if (line)
		*ret = strtoull(line + strlen(start), NULL, base);
	return line;
}

int64_t process_started_us(pid_t pid)
{
	CLEANUP(free) char *stat = read_process_file(pid, "stat");
	const char *field = stat ? strrchr(stat, ')') : NULL;

	/* The name, which can have any character, is the second field. */
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoll(field, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
}

/* The kubelet has a folder NAMESPACE_NAME_UID for each pod's logs. */
static void add_pod_name(json_t *pod)
{
	CLEANUP(free) char *pattern = must_format(POD_LOGS "*_*_%s", json_get_text(pod, "id"));
	glob_t found = {};

	if (glob(pattern, 0, NULL, &found) == 0) {
		char *name = found.gl_pathv[0] + strlen(POD_LOGS);

		*strrchr(name, '_') = '\0';
		*strchr(name, '_') = '/';
		json_put(pod, "name", json_from_format("%s", name));
	}
	globfree(&found);
}

json_t *job_of_process(pid_t pid)
{
	CLEANUP(free) char *cgroups = read_process_file(pid, "cgroup");
	json_t *job = cgroups ? job_of_cgroups(cgroups) : NULL;
	uint64_t uid;

	if (job_scheduler(job) == SCHEDULER_KUBERNETES)
		add_pod_name(job);
	else if (job && !json_object_get(job, "uid") && process_status(pid, "Uid:", 10, &uid))
		json_put_integer(job, "uid", (int64_t)uid);
	return job;
}
