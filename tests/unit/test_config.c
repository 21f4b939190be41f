// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "config/config.h"
#include "support.h"

static int read_text(const char *text, struct config *config, struct error *error)
{
	CLEANUP(fclose) FILE *file = must(fmemopen((void *)text, strlen(text), "r"));

	*config = config_default();
	return config_read(config, file, "z.conf", error);
}

static void a_file_as_people_save_it(void **state)
{
	struct config config;
	struct error error;

	assert_int_equal(read_text("\xef\xbb\xbf# pasted\r\n  [Daemon]  ; main\r\n  Mode = "
				   "\"Enforce\"\r\n\tstartup_grace:\xc2\xa0"
				   "1h 30min # long\r\n[rule: flapping]\r\nwhen=flaps>2\r\nwithin "
				   "= 10 min\r\naction = degrade,admin-down\r\n"
				   "[rule:flapped]\naction = none\n[port:ens*]\nmodule_reads = "
				   "off\n[port:pci/*/p1]\nmodule_reads = no-flags",
				   &config, &error),
			 0);

	const struct rule *rule = &config.policy.rules[5];

	assert_true(config.policy.enforce);
	assert_int_equal(config.policy.grace_us, 90 * MINUTE);
	assert_int_equal(config.policy.rule_count, policy_default().rule_count);
	assert_int_equal(config.policy.rules[0].actions[0], ACTION_NONE);
	assert_true(rule->conditions[0].threshold == 3 && rule->window_us == 10 * MINUTE &&
		    rule->actions[1] == ACTION_ADMIN_DOWN);
	assert_int_equal(
		config_for_port(&config, (const char *[]){ "ens1", "pci/a/p0", NULL }).module_reads,
		READS_OFF);
	assert_int_equal(
		config_for_port(&config, (const char *[]){ "ens1", "pci/a/p1", NULL }).module_reads,
		READS_NO_FLAGS);
	assert_int_equal(
		config_for_port(&config, (const char *[]){ "eth0", "pci/a/p0", NULL }).module_reads,
		READS_ALL);
}

static void each_key_sets_its_own_value(void **state)
{
	struct config config;
	struct error error;

	assert_int_equal(
		read_text("[daemon]\nstartup_grace = 1s\nsample_interval = 2s\nquiet_time = 3s\n"
			  "job_timeout = 4s\ntrial_after = 5s\ntrial_length = 6s\nretention = 7d\n"
			  "ring_size = 8MiB\nledger_size = 9GiB\nread_budget = 50%\nber_warning = "
			  "1e-8\n"
			  "hook_timeout = 10s\nslower_link = yes\naddress_hook = \"/a b\"\n"
			  "[part:X 1]\nber_critical = 1e-4\n"
			  "[port:eth0]\ndegrade_deadline = 11s\nfar_end_interval = "
			  "12s\nmodule_commands = yes\n"
			  "far_end_hook = '/my hook' 'one argument'\ndegrade_command = "
			  "/d\nfar_end_command = /f",
			  &config, &error),
		0);

	const struct policy *policy = &config.policy;
	struct port_config port = config_for_port(&config, (const char *[]){ "eth0", NULL });

	assert_true(policy->grace_us == SECOND && config.sample_interval_us == 2 * SECOND);
	assert_true(policy->quiet_us == 3 * SECOND && policy->job_timeout_us == 4 * SECOND);
	assert_true(policy->trial_after_us == 5 * SECOND && policy->trial_length_us == 6 * SECOND);
	assert_true(config.retention_us == 7 * DAY && config.read_budget == 0.5);
	assert_true(config.ring_bytes == 8 * MIB && config.ledger_bytes == 9 * KIB * MIB);
	assert_true(policy->ber.warning == 1e-8 && policy->ber.critical == 1e-5);
	assert_true(policy->parts[0].ber.warning == 0 && policy->parts[0].ber.critical == 1e-4);
	assert_true(port.hook_timeout_us == 10 * SECOND && port.degrade_deadline_us == 11 * SECOND);
	assert_true(port.far_end_interval_us == 12 * SECOND && port.slower_link);
	assert_true(port.module_commands && !config.ports.module_commands);
	assert_string_equal(port.address_hook, "/a b");
	assert_string_equal(port.far_end_hook, "'/my hook' 'one argument'");
	assert_string_equal(port.degrade_command, "/d");
	assert_string_equal(port.far_end_command, "/f");
}

static void a_mistake_names_file_line_and_key(void **state)
{
	static const char *const cases[][2] = {
		{ "mode = enforce", "z.conf:1: mode: it comes before any section" },
		{ "[daemon]\n\nmode = enforced",
		  "z.conf:3: mode: \"enforced\" is not observe or enforce" },
		{ "[daemon]\nmod = enforce", "z.conf:2: mod: unknown key" },
		{ "[daemon]\nmode enforce", "z.conf:2: mode enforce: expected" },
		{ "[daemon]\nmode = enforce\n[daemon]\nmode = observe",
		  "z.conf:4: mode: this key is set twice" },
		{ "[daemon]\nmode = enforce\nstartup_grace = 10",
		  "z.conf:3: startup_grace: \"10\" is not a duration" },
		{ "[daemon]\nread_budget = 0.05", "z.conf:2: read_budget:" },
		{ "[daemon]\nring_size = 1MiB",
		  "z.conf:2: ring_size: \"1MiB\" is not a size from 4 MiB to 4 GiB" },
		{ "\n[deamon]\n", "z.conf:2: [deamon]: unknown section" },
		{ "[rule:a]\nwhen = flaps >= 3\naction = warn\n[daemon]",
		  "z.conf:1: within: this key is missing" },
		{ "[rule:a]\nwhen = flaps >= 0", "z.conf:2: when:" },
		{ "[rule:a]\nwhen = flaps = 3", "z.conf:2: when: expected >=" },
		{ "[rule:a]\nwhen = rx_power < 1", "z.conf:2: when: \"rx_power\" is not flaps" },
		{ "[rule:a]\nwhen = rx_power_mw < -6", "write \"-6 dBm\"" },
		{ "[rule:a]\nwhen = temperature_c > 70 dBm", "is not a number in C" },
		{ "[rule:a]\nwhen = verdict = fibre", "\"fibre\" is not one of host" },
		{ "[rule:a]\nwhen = media_ber > 1e-5\nwithin = 5min\naction = warn",
		  "takes for instead" },
		{ "[rule:a]\nwhen = health >= warning\naction = run",
		  "command: this key is missing" },
		{ "[rule:a]\nwhen = penalty > 900\nhalf_life = 1s\nrelease = 2000\naction = warn",
		  "release: it must be below" },
		{ "[daemon]\nfar_end_hook = split.sh | tee",
		  "does not start with an absolute path" },
		{ "[daemon]\nfar_end_hook = /bin/sh -c 'a ; b'", "has a quote that is not closed" },
		{ "[port:eth0, eth1]",
		  "z.conf:1: [port:eth0, eth1]: \"eth0, eth1\" is not one pattern" },
		{ "[rule:a]\nports = eth0 eth1",
		  "z.conf:2: ports: \"eth0 eth1\" is not one pattern" },
		{ "[rule:a]\nwhen = health = warning", "z.conf:2: when: expected >=" },
		{ "[rule:a]\nwhen = temperature_c = 70", "z.conf:2: when: expected <, <=" },
		{ "[port:*]\nmode = enforce", "z.conf:2: mode: unknown key" },
		{ "[daemon]\ntrial_after = 0", "is not a duration from 1 s to 7 days, or off" },
		{ "# old\r[daemon]\r\n\rmod = enforce", "z.conf:4: mod: unknown key" },
		{ "[part:X*]\nber_warning = 1e-3\nber_critical = 1e-4",
		  "z.conf:1: ber_warning: 0.001 is above" },
		{ "[rule:a]\naction = reboot", "z.conf:2: action: \"reboot\" is not" },
		{ "[rule:a]\naction = warn, admin-down",
		  "z.conf:2: action: warn is always possible" },
	};
	struct config config;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(read_text(cases[i][0], &config, &error) < 0);
		assert_contains(error.message, cases[i][1]);
		assert_false(config.policy.enforce);
	}
	assert_true(config_load(&config, "/dev/zero", &error) < 0);
	assert_contains(error.message, "not a text file");
}

static void write_file(const char *folder, const char *name, const char *text)
{
	CLEANUP(free) char *path = must_format("%s/%s", folder, name);
	CLEANUP(fclose) FILE *file = must(fopen(path, "we"));

	assert_true(fputs(text, file) >= 0);
}

static void drop_ins_follow_in_order_and_a_bad_one_changes_nothing(void **state)
{
	CLEANUP(free) char *path = must_format("%s/z.conf", (char *)*state);
	CLEANUP(free) char *folder = must_format("%s/conf.d", (char *)*state);
	struct config config = config_default();
	struct error error;

	assert_int_equal(mkdir(folder, 0700), 0);
	write_file(folder, "20-b.conf", "[daemon]\nmax_isolated = 4\n");
	write_file(folder, "10-a.conf", "[daemon]\nmax_isolated = 3\nmode = enforce\n");
	write_file(folder, "30-c.conf.dpkg-old", "nonsense");
	assert_int_equal(config_load(&config, path, &error), -ENOENT);
	assert_int_equal(config_load_optional(&config, path, &error), 0);
	assert_true(config.policy.enforce && config.policy.max_isolated == 4);

	write_file(*state, "z.conf", "[daemon]\njob_timeout = 1s\n");
	write_file(folder, "40-d.conf", "[daemon]\nmax_isolated = many\n");
	assert_true(config_load(&config, path, &error) < 0);
	assert_contains(error.message, "conf.d/40-d.conf:2: max_isolated:");
	assert_int_equal(config.policy.job_timeout_us, 30 * SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_as_people_save_it),
		cmocka_unit_test(each_key_sets_its_own_value),
		cmocka_unit_test(a_mistake_names_file_line_and_key),
		cmocka_unit_test_setup_teardown(
			drop_ins_follow_in_order_and_a_bad_one_changes_nothing, folder_setup,
			folder_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
