// SPDX-License-Identifier: GPL-2.0-or-later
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

	const struct rule *rule = &config.policy.rules[2];

	assert_true(config.policy.enforce);
	assert_int_equal(config.policy.grace_us, 90 * MINUTE);
	assert_int_equal(config.policy.rule_count, policy_default().rule_count);
	assert_int_equal(config.policy.rules[0].actions[0], ACTION_NONE);
	assert_true(rule->threshold == 3 && rule->window_us == 10 * MINUTE &&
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
		{ "[daemon]\nring_size = 1MiB", "z.conf:2: ring_size: 1MiB is not between" },
		{ "\n[deamon]\n", "z.conf:2: [deamon]: unknown section" },
		{ "[rule:a]\nwhen = flaps >= 3\naction = warn\n[daemon]",
		  "z.conf:1: within: this key is missing" },
		{ "[rule:a]\nwhen = flaps >= 0", "z.conf:2: when:" },
		{ "[rule:a]\nwhen = flaps = 3", "z.conf:2: when: expected >=" },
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_as_people_save_it),
		cmocka_unit_test(a_mistake_names_file_line_and_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
