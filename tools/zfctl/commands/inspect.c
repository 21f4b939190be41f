// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "cli/input.h"
#include "command.h"
#include "config/config.h"
#include "config/priors_file.h"
#include "zfctl/inspect/inspection.h"

static int read_file(struct pastes *pastes, const char *path, struct error *error)
{
	CLEANUP(input) struct input input = {};
	int r = input_open_pasted(path, &input, error);

	if (r < 0)
		return r;
	r = pastes_read(pastes, input.file, input.name, error);
	return r < 0 ? error_set(error, r, "%s: %s", input.name, error->message) : 0;
}

static int read_options(struct invocation *invocation, struct config *config,
			struct inspection *inspection)
{
	const char *const *options = invocation->options;
	struct error *error = &invocation->error;

	if (!options[OPTION_FAR] && (options[OPTION_LANES] || options[OPTION_FAR_PORT]))
		return error_set(error, -EUSAGE,
				 "--lanes and --far-port are about the file of --far");
	if (options[OPTION_RECORDS] && options[OPTION_CHECK])
		return error_set(error, -EUSAGE,
				 "--records judges nothing, so there is no --check");

	int r = option_lanes(invocation, &inspection->far_lanes);

	if (r == 0 && options[OPTION_CONFIG])
		r = config_load(config, options[OPTION_CONFIG], error);
	if (r >= 0)
		r = priors_load(options[OPTION_PRIORS] ?: config->priors, &inspection->priors,
				error);
	if (r >= 0 && options[OPTION_FAR])
		r = optic_of_file(invocation, options[OPTION_FAR], OPTION_FAR_PORT, true,
				  &inspection->far);
	/* Nothing here can be acted on, and no port has just been found. */
	config->policy.enforce = false;
	config->policy.grace_us = MIN(config->policy.grace_us, policy_default().grace_us);
	return MIN(r, 0);
}

static int found_nothing(const struct inspection *inspection, struct error *error)
{
	if (inspection->only_port)
		return error_set(error, -ENOENT, "the files have no port or host called \"%s\"",
				 inspection->only_port);
	return error_set(
		error, -ENODATA,
		"no port was found, so nothing is known; %s. \"zfctl inspect --help\" lists "
		"what it reads",
		json_string_value(json_array_get(inspection->warnings, 0)) ?: "there is no text");
}

static int check_status(const struct inspection *inspection)
{
	enum health worst = inspection->ports.items[0].state;

	if (worst > HEALTH_OK || inspection->lacks_ports)
		return EXIT_FAILURE;
	return worst == HEALTH_UNKNOWN || json_array_size(inspection->warnings) ? EXIT_CANNOT_TELL
										: 0;
}

static int run(struct invocation *invocation)
{
	struct config config = config_default();
	CLEANUP(pastes) struct pastes pastes = { .now = wall_now() };
	CLEANUP(inspection)
	struct inspection inspection = { .policy = &config.policy,
					 .only_port = invocation->options[OPTION_PORT],
					 .prints_records = invocation->options[OPTION_RECORDS],
					 .needs_all_json = invocation->json };
	int r = read_options(invocation, &config, &inspection);

	for (char **path = invocation->operands; r == 0 && (*path || !pastes.files.count);
	     path += !!*path)
		r = read_file(&pastes, *path, &invocation->error);
	r = r ?: inspection_run(&inspection, &pastes, &invocation->error);
	if (r < 0 || !inspection.port_count)
		return r ?: found_nothing(&inspection, &invocation->error);

	if (inspection.prints_records)
		JSON_EACH(warning, inspection.warnings)
			fprintf(stderr, "zfctl: %s\n", json_string_value(warning));
	else
		(invocation->json ? inspection_print_json : inspection_print)(&inspection);
	invocation->status = invocation->options[OPTION_CHECK] ? check_status(&inspection) : 0;
	return 0;
}

const struct command inspect_command = {
	.name = "inspect",
	.synopsis = "[FILE|-]... [--far FILE] [--port NAME] [--records] [--check]",
	.summary = "Judge links from what other tools have printed; needs no daemon",
	.help = "It reads mlxlink and mstlink (text, JSON, amBER), ethtool (optic, counters, FEC), "
		"ibstat,\n"
		"perfquery, \"grep -r .\" of /sys/class/infiniband, the optics' readings of SONiC, "
		"Arista,\n"
		"Junos and NX-OS, kernel logs, dumps, and the output of zeroflap-collect. They may "
		"be\n"
		"mixed, pasted, or from pdsh or clush. Two captures of a port show whether its "
		"errors go\n"
		"on. At most 2 GiB in all, and 1,024 ports of one host.\n\n"
		"  --far FILE        the optic's readings at the other end of the link\n"
		"  --far-port NAME   which port in that file, if it has several\n"
		"  --lanes LANES     which lanes of a twin-port optic there lead here, as in 5-8\n"
		"  --port NAME       show only that port, HOST or HOST:PORT\n"
		"  --records         print records for \"zfctl replay\" and zffleet\n"
		"  --check           exit with 1 if a port is not well, and with 2 if that cannot "
		"be told\n"
		"  --config FILE     judge by the rules and levels of this zeroflapd.conf\n"
		"  --priors FILE     weigh the causes as \"zffleet learn\" has found them\n\n"
		"Example: sudo mlxlink -d mlx5_3 -m -c | zfctl inspect\n",
	.options = TAKES(FAR) | TAKES(FAR_PORT) | TAKES(LANES) | TAKES(PORT) | TAKES(RECORDS) |
		   TAKES(CHECK) | TAKES(CONFIG) | TAKES(PRIORS),
	.most_operands = INT_MAX,
	.failure_status = EXIT_CANNOT_TELL,
	.run = run,
};
