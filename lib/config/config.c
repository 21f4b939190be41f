// SPDX-License-Identifier: GPL-2.0-or-later
/* The defaults, the files that change them, and what they amount to for a port. */
#include "config/config.h"

#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/text.h"
#include "config/keys.h"
#include "model/infiniband.h"

struct config config_default(void)
{
	return (struct config){
		.policy = policy_default(),
		.sample_interval_us = SECOND,
		.read_budget = 0.05,
		.ring_bytes = 64 * MIB,
		.ledger_bytes = 512 * MIB,
		.state_bytes = 2048 * MIB,
		.retention_us = 396 * DAY,
		.firmware_socket = "/run/zeroflap-firmware.sock",
		.neighbour_socket = "/run/zeroflap-neighbour.sock",
		.jobs_socket = "/run/zeroflap-jobs.sock",
		.ports = { .firmware_interval_us = 5 * MINUTE,
			   .hook_timeout_us = 30 * SECOND,
			   .degrade_deadline_us = MINUTE,
			   .far_end_interval_us = 5 * MINUTE },
	};
}

static int load_file(struct config *config, const char *path, struct error *error)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");

	if (!file)
		return error_set(error, negative_errno(), "%s: %m", path);
	return config_read(config, file, path, error);
}

static int is_drop_in(const struct dirent *entry)
{
	return !fnmatch("*.conf", entry->d_name, FNM_PERIOD);
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_all(struct config *config, const char *path, bool optional, struct error *error)
{
	CLEANUP(free) struct config *changed = must_calloc(1, sizeof(*changed));
	CLEANUP(free) char *copy = must(strdup(path));
	CLEANUP(free) char *folder = must_format("%s/conf.d", dirname(copy));
	CLEANUP(free) struct dirent **entries = NULL;

	*changed = *config;

	int r = load_file(changed, path, error);
	int count = scandir(folder, &entries, is_drop_in, by_bytes);

	if (r == -ENOENT && optional)
		r = 0;
	if (r == 0 && count < 0 && errno != ENOENT && errno != ENOTDIR)
		r = error_set(error, negative_errno(), "%s: %m", folder);
	if (r == 0 && count > MAX_DROP_INS)
		r = error_set(error, -E2BIG, "%s has more than %d files", folder, MAX_DROP_INS);
	for (int i = 0; i < count; i++) {
		CLEANUP(free) char *drop_in = must_format("%s/%s", folder, entries[i]->d_name);

		r = r ?: load_file(changed, drop_in, error);
		free(entries[i]);
	}
	if (r == 0)
		*config = *changed;
	return r;
}

int config_load(struct config *config, const char *path, struct error *error)
{
	return load_all(config, path, false, error);
}

int config_load_optional(struct config *config, const char *path, struct error *error)
{
	return load_all(config, path, true, error);
}

struct port_config config_for_rdma_port(const struct config *config, const char *const *names,
					const char *rdma)
{
	struct port_config settings = config->ports;

	for (size_t i = 0; i < config->section_count; i++) {
		const struct port_section *section = &config->sections[i];
		const char *const *name = names;

		while (*name && !port_name_matches(section->pattern, *name))
			name++;
		if (*name || rdma_name_matches(section->pattern, rdma))
			port_keys_overlay(&settings, section);
	}
	return settings;
}
