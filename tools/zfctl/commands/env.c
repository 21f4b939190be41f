// SPDX-License-Identifier: GPL-2.0-or-later
/* It runs before every task of every job, and Slurm cancels the task if it fails. */
#include <pthread.h>
#include <signal.h>

#include "cli/fitness.h"
#include "command.h"
#include "zfctl/schedulers/job_settings.h"

#define DEADLINE (800 * MILLISECOND)

static const char *const variables[LIBRARY_COUNT] = { "NCCL_IB_HCA", "UCX_NET_DEVICES" };

struct steering {
	struct invocation *invocation;
	json_t *set, *unset;
	json_t *stuck;	 /* the variables that still choose a critical device */
	json_t *unknown; /* why health is not known, or NULL */
};

/* srun hands the batch script's variables to the other nodes, whose rails are not ours. So an edit
 * comes with a note, "EDITED" or "EDITED@ORIGINAL", by which they undo it. Returns the value as the
 * user set it, or NULL. */
static const char *undo_edit(const char *value, const char *note)
{
	size_t length = value ? strlen(value) : 0;

	if (!value || !note || strncmp(note, value, length) != 0)
		return value;
	return !note[length] ? NULL : note[length] == '@' ? note + length + 1 : value;
}

static void note_edit(struct steering *steering, const char *name, const char *edited,
		      const char *original)
{
	const char *nodes = getenv("SLURM_JOB_NUM_NODES");
	CLEANUP(free)
	char *note = must_format("%s%s%s", edited ?: "", original ? "@" : "", original ?: "");

	if (edited && nodes && !text_equal(nodes, "1") && choice_is_plain(original ?: ""))
		json_put_text(steering->set, name, note);
	else if (getenv(name))
		json_add_text(steering->unset, "%s", name);
}

static void steer(struct steering *steering, enum library library, const job_device_list *devices)
{
	const char *name = variables[library], *inherited = getenv(name);
	CLEANUP(free) char *note_name = must_format("ZEROFLAP_%s", name);
	const char *own = undo_edit(inherited, getenv(note_name));
	CLEANUP(free) char *filed = NULL;
	CLEANUP(free) char *edited = NULL;
	bool any_critical = false;

	/* On a healthy host, it touches neither the user's files nor the name service. */
	ARRAY_EACH(device, *devices)
		any_critical |= device->critical;
	if (any_critical) {
		filed = own ? NULL : setting_in_files(library, name);

		const char *value = own ?: filed;
		bool is_idle =
			library == UCX && text_equal(value ?: "all", "all") && !ucx_uses_rdma();

		if (!is_idle && choice_steer(library, value, devices, &edited) < 0)
			json_add_text(steering->stuck, "%s", name);
	}
	if (edited || (own != inherited && own && choice_is_plain(own)))
		json_put(steering->set, name, json_string(edited ?: own));
	else if (own != inherited && !own)
		json_add_text(steering->unset, "%s", name);
	note_edit(steering, note_name, edited, own);
}

static void *work(void *context)
{
	struct steering *steering = context;
	CLEANUP(json_decref) json_t *status = fitness_public_status(steering->invocation);
	job_device_list devices = job_devices_of(status);

	if (!status)
		steering->unknown = json_from_format("%s", steering->invocation->error.message);
	for (int library = 0; library < LIBRARY_COUNT; library++)
		steer(steering, library, &devices);
	ARRAY_CLEAR(devices);
	return NULL;
}

static void print_lines(const struct steering *steering)
{
	const char *name;
	json_t *value;

	json_object_foreach(steering->set, name, value)
		printf("export %s=%s\n", name, json_string_value(value));
	JSON_EACH(each, steering->unset)
		printf("unset %s\n", json_string_value(each));
	if (json_array_size(steering->stuck))
		fprintf(stderr, "zfctl: a critical port stays in %s: no good port can replace it\n",
			join_texts(steering->stuck, " and ").text);
}

static int run(struct invocation *invocation)
{
	struct steering steering = { invocation, must(json_object()), must(json_array()),
				     must(json_array()), NULL };
	CLEANUP(json_decref)
	json_t *answer = json_pack("{so so so}", "set", steering.set, "unset", steering.unset,
				   "stuck", steering.stuck);
	int64_t end = wall_now() + DEADLINE;
	pthread_t thread;

	/* No signal would end a wait for a home folder on a dead NFS server, but an exit does. */
	if (pthread_create(&thread, NULL, work, &steering) != 0 ||
	    pthread_timedjoin_np(thread, NULL,
				 &(struct timespec){ end / SECOND, end % SECOND * 1000 }) != 0)
		_exit(EXIT_SUCCESS);

	(void)signal(SIGPIPE, SIG_IGN);
	json_put(answer, "unknown", steering.unknown);
	if (invocation->json)
		json_print_line(answer, stdout);
	else
		print_lines(&steering);
	(void)fflush(stdout);
	clearerr(stdout);
	return 0;
}

const struct command env_command = {
	.name = "env",
	.synopsis = "",
	.summary = "Print the settings that keep a new job off the critical rails",
	.help = "It prints lines for Slurm's TaskProlog or for a shell, which take critical ports "
		"out of\n"
		"NCCL_IB_HCA and UCX_NET_DEVICES. It edits what the environment or the libraries' "
		"files\n"
		"have set, and never leaves a job without a good rail. On a healthy host it "
		"prints\n"
		"nothing. Any user may run it, and it always exits with 0 within a second.\n\n"
		"Example: eval \"$(zfctl env)\"\n",
	.run = run,
};
