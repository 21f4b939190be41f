// SPDX-License-Identifier: GPL-2.0-or-later
/* Which job a process is in, which jobs an incident names, and when they are warned. */
#include "bench.h"
#include "capture/process.h"
#include "model/summary.h"

#define UID "0f4c2a1e-7b3d-4c58-9a66-d2e1b0c9f877"
#define UID_ "0f4c2a1e_7b3d_4c58_9a66_d2e1b0c9f877"
#define HASH "9c5d1f0e8a7b4c3d2e1f0a9b8c7d6e5f"
#define SCOPE "0::/system.slice/slurmstepd.scope/"

static void each_form_of_path_gives_its_job(void **state)
{
	static const char *const cases[][2] = {
		{ "4:memory:/\n3:freezer:/slurm/uid_1000/job_7/step_0\n0::/",
		  "Slurm job 7 (uid 1000)" },
		{ "2:cpu,cpuacct:/slurm_gpu1/uid_0/job_8/step_batch/task_0",
		  "Slurm job 8 (uid 0)" },
		{ SCOPE "job_48213/step_0/user/task_3\n", "Slurm job 48213" },
		{ SCOPE "job_9/step_extern/user/task_special", "Slurm job 9" },
		{ "0::/hpc.slice/gpu1_slurmstepd.scope/job_9/step_batch/user/task_0",
		  "Slurm job 9" },
		{ SCOPE "sEKNKTV3WPV500/step_0/user/task_0", "Slurm job sEKNKTV3WPV500" },
		{ "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_
		  ".slice/cri-containerd-1.scope",
		  "pod " UID },
		{ "0::/kubepods.slice/kubepods-pod" UID_ ".slice/crio-1.scope", "pod " UID },
		{ "5:pids:/kubepods/besteffort/pod" UID "/1", "pod " UID },
		{ "0::/../../kubepods/pod" HASH "/1", "pod " HASH },
		{ "0::/system.slice/containerd.service/kubepods-pod" UID_ ".slice:cri-containerd:1",
		  "pod " UID },
		/* What is below a job's own group, or a user's, is theirs to name. */
		{ "0::/kubepods/pod" UID "/1/slurmstepd.scope/job_1", "pod " UID },
		{ SCOPE "job_2/step_0/user/kubepods/pod" UID, "Slurm job 2" },
		{ "0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_1", "" },
		{ SCOPE "system", "" },
		{ SCOPE "job_", "" },
		{ SCOPE "job_1x", "" },
		{ SCOPE "sEKNKTV3WPV50U", "" },
		{ "0::/system.slice/slurmstepd.scope", "" },
		{ "3:freezer:/slurm/uid_1000", "" },
		{ "0::/system.slice/job_1", "" },
		{ "0::/kubepods/pod1234", "" },
		{ "0::/machine.slice/libpod-pod" UID, "" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(json_decref) json_t *jobs = json_pack("[o*]", job_of_cgroups(cases[i][0]));

		assert_string_equal(summary_of_jobs(jobs).text, cases[i][1]);
	}
}

/* Each letter is the id of one. */
static void run_jobs(struct bench *bench, double second, const char *ids)
{
	struct error list = { "" };

	for (const char *id = ids; *id; id++)
		TEXT_APPEND(list.message, "%s{'id':'%c'}", id > ids ? "," : "", *id);
	feed_format(bench, "eth0", second, "jobs", "'jobs':[%s]", list.message);
}

#define assert_named(bench, words)                                                                 \
	assert_string_equal(summary_of_jobs(last(bench, RECORD_INCIDENT)->incident.jobs).text,     \
			    words)

static void an_incident_names_the_jobs_that_it_touched(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	run_jobs(bench, 1, "ab");
	run_jobs(bench, 2, "b");
	flap(bench, 100, 1);
	assert_named(bench, "job b");
	/* This one was seen a moment late, and the next began after the flap. */
	run_jobs(bench, 101, "bc");
	run_jobs(bench, 120, "d");
	assert_named(bench, "job b, job c");
	assert_status(bench, "eth0", "\"jobs\":[{\"id\":\"d\"}]");
	flap(bench, 130, 1);
	assert_named(bench, "job b, job c, job d");

	run_jobs(bench, 140, "");
	restart(bench);
	tick(bench, 300);
	assert_true(last(bench, RECORD_INCIDENT)->incident.closed);
	assert_named(bench, "job b, job c, job d");
	flap(bench, 400, 1);
	assert_named(bench, "");
}

static void a_finding_names_the_jobs_that_come_while_it_lasts(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", OPTIC_UP);
	run_jobs(bench, 1, "a");

	int at = shine(bench, shine(bench, 10, 1200, LIGHT()), 600, LIGHT(.lane_rx = -3));

	run_jobs(bench, at, "bcdefgh");
	assert_named(bench, "job a, job b, job c, job d, job e and 3 more");
}

static void the_jobs_from_before_a_restart_are_not_taken_to_be_there(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	run_jobs(bench, 1, "a");
	restart(bench);
	feed(bench, 9000, "port", PORT_UP);
	flap(bench, 9000, 1);
	run_jobs(bench, 9001, "b");
	assert_named(bench, "job b");
}

static void a_list_from_outside_is_cut_to_what_can_be_a_job(void **state)
{
	struct bench *bench = *state;
	json_t *many = NULL;

	feed(bench, 0, "port", PORT_UP);
	feed(bench, 1, "jobs", "'jobs':7");
	feed(bench, 2, "jobs",
	     "'jobs':[3,{'id':'../x'},{'id':'-a'},{'id':'1','name':'\\u001b'},{'id':'1'}]");
	flap(bench, 3, 1);
	assert_named(bench, "job \\x1b");

	for (int i = 0; i < 2 * MAX_JOBS; i++) {
		CLEANUP(json_decref)
		json_t *one = json_pack("[{so}]", "id", json_from_format("%d", i));

		assert_int_equal(jobs_merge(&many, one), i < MAX_JOBS);
	}
	json_decref(many);
}

#define assert_warned(bench, words)                                                                \
	assert_string_equal(summary_of_jobs(last(bench, RECORD_ACTION)->action.jobs).text, words)

/* As the daemon does, which gives the request's keys back. */
static void deliver(struct bench *bench, double second)
{
	CLEANUP(free) char *jobs = json_dumps(last(bench, RECORD_ACTION)->action.jobs, 0);
	CLEANUP(free) char *keys = must_format("'result':'done','jobs':%s", jobs);

	answer(bench, second, keys);
}

/* Job a is on the port, whose lane loses 4.5 dB. Returns the time of the next sample. */
static int fade(struct bench *bench)
{
	feed(bench, 0, "port", OPTIC_UP);
	run_jobs(bench, 1, "a");

	int at = shine(bench, shine(bench, 10, 1200, LIGHT()), 300, LIGHT(.lane_rx = -3));

	assert_state(bench, "warning");
	assert_results(bench, "");
	return shine(bench, at, 30, LIGHT(.lane_rx = -4.5));
}

static void fading_light_warns_once_and_keeps_jobs_off_for_a_while(void **state)
{
	struct bench *bench = *state;
	int at = fade(bench);

	assert_warned(bench, "job a");
	assert_contains(
		summary_for_job(last(bench, RECORD_ACTION)).text,
		"zeroflap: link eth0 is failing: the loss of light is 4.5 dB on lane 4. Verdict:");
	deliver(bench, at - 29);
	assert_state(bench, "critical");

	/* Neither a job that comes later is warned, nor the same one after a restart. */
	run_jobs(bench, at, "ab");
	at = shine(bench, at, 60, LIGHT(.lane_rx = -4.5));
	restart(bench);
	assert_health(bench, "eth0", "critical");
	restart_without_samples(bench);
	feed(bench, at, "port", OPTIC_UP);
	run_jobs(bench, at, "a");
	at = shine(bench, at, 1500, LIGHT(.lane_rx = -4.5));
	assert_state(bench, "critical");
	(void)shine(bench, at, 300, LIGHT(.lane_rx = -4.5));
	assert_state(bench, "warning");
	assert_results(bench, "requested done");
}

static void the_flaps_that_soon_follow_warn_only_new_jobs(void **state)
{
	struct bench *bench = *state;
	int at = fade(bench);

	deliver(bench, at - 29);
	at = shine(bench, at, 120, LIGHT(.lane_rx = -4.5));
	run_jobs(bench, at, "ab");
	flap(bench, at + 1, 1);
	assert_warned(bench, "job b");
	deliver(bench, at + 2);
	restart(bench);
	flap(bench, at + 3, 1);
	assert_results(bench, "requested done requested done");
}

static void each_incident_warns_once_from_the_second_flap_on(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	run_jobs(bench, 1, "a");
	flap(bench, 10, 1);
	assert_results(bench, "");
	flap(bench, 20, 1);
	deliver(bench, 21);
	restart(bench);
	flap(bench, 30, 1);
	assert_results(bench, "requested done");
	flap(bench, 200, 1);
	assert_results(bench, "requested done requested");

	/* The daemon stops before it answers. A second signal could kill a job that is saving. */
	restart(bench);
	feed(bench, 201, "port", PORT_UP);
	run_jobs(bench, 201, "a");
	tick(bench, 203);
	assert_results(bench, "requested done requested interrupted");
}

static void observing_is_a_dry_run_that_changes_no_health(void **state)
{
	struct bench *bench = *state;

	reconfigure(bench, "[daemon]\nmode = observe\n");

	int at = shine(bench, fade(bench), 900, LIGHT(.lane_rx = -4.5));

	assert_results(bench, "dry-run");
	assert_warned(bench, "job a");
	assert_never(bench, "critical");
	assert_null(strstr(status_of(bench, "eth0").message, "notify"));
	reconfigure(bench, "[daemon]\nmode = enforce\n");
	flap(bench, at, 1);
	assert_results(bench, "dry-run requested");
}

static void a_rule_notifies_beside_its_other_actions(void **state)
{
	struct bench *bench = *state;

	feed(bench, 0, "port", PORT_UP);
	reconfigure(bench,
		    "[rule:a]\nwhen = flaps >= 1\nwithin = 1h\naction = notify-job and drain\n"
		    "[rule:b]\nwhen = light_loss > 2 dB\ncommand = /bin/true\n"
		    "action = degrade, drain and notify-job and run\n");

	const struct rule *rule = &bench->policy.rules[rule_by_name(&bench->policy, "b")];

	assert_true(rule->notifies && rule->also_runs && rule->actions[1] == ACTION_DRAIN &&
		    !rule->actions[2]);
	flap(bench, 10, 1);
	assert_state(bench, "critical");
	assert_results(bench, "");
	/* The daemon sees the job a moment after the flap. */
	run_jobs(bench, 11, "a");
	assert_said(bench, ACTION, "rule", "\"a\"");
	answer(bench, 11, "'result':'failed'");
	tick(bench, 3000);
	assert_results(bench, "requested failed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_of_path_gives_its_job),
		TEST(an_incident_names_the_jobs_that_it_touched),
		TEST(a_finding_names_the_jobs_that_come_while_it_lasts),
		TEST(the_jobs_from_before_a_restart_are_not_taken_to_be_there),
		TEST(a_list_from_outside_is_cut_to_what_can_be_a_job),
		TEST(fading_light_warns_once_and_keeps_jobs_off_for_a_while),
		TEST(the_flaps_that_soon_follow_warn_only_new_jobs),
		TEST(each_incident_warns_once_from_the_second_flap_on),
		TEST(observing_is_a_dry_run_that_changes_no_health),
		TEST(a_rule_notifies_beside_its_other_actions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
