/* SPDX-License-Identifier: GPL-2.0-or-later */
/* zeroflapd.conf. */
#pragma once

#include "base/error.h"
#include "engine/common/settings.h"

#define CONFIG_MAX_BYTES (256 * KIB)
#define MAX_PORT_SECTIONS 64
#define MAX_DROP_INS 64

enum module_reads {
	READS_ALL,
	READS_NO_FLAGS,
	READS_OFF
};

enum rail_setting {
	RAIL_AUTO,
	RAIL_YES,
	RAIL_NO
};

struct port_config {
	enum rail_setting rail;
	enum module_reads module_reads;
	bool module_commands;

	/* An absolute path and its arguments, or empty. */
	char far_end_hook[COMMAND_SIZE], address_hook[COMMAND_SIZE], degrade_command[COMMAND_SIZE];
	char far_end_command[COMMAND_SIZE], admin_hook[COMMAND_SIZE];
	lane_set far_lanes; /* of the optic at the far end; 0 if it does not say */
	bool slower_link;
	int64_t hook_timeout_us, degrade_deadline_us, far_end_interval_us, firmware_interval_us;
};

struct config {
	struct policy policy;
	int64_t sample_interval_us;
	double read_budget; /* the share of wall time that module reads may take */
	int64_t ring_bytes;
	int64_t ledger_bytes, state_bytes;
	int64_t retention_us;
	int64_t max_rails_left_out;
	char priors[COMMAND_SIZE]; /* an absolute path, or empty */
	char firmware_socket[COMMAND_SIZE], neighbour_socket[COMMAND_SIZE]; /* likewise */
	char jobs_socket[COMMAND_SIZE];
	char ethtool_series[PATTERN_SIZE]; /* the releases of the kernels that have it, or empty */

	struct port_config ports;
	struct port_section {
		char pattern[PATTERN_SIZE];
		struct port_config values;
		uint64_t keys_set; /* the section says nothing about the other values */
	} sections[MAX_PORT_SECTIONS];
	size_t section_count;
};

struct config config_default(void);

/* The file, and then those in conf.d beside it, in the order of their names. Errors name the file,
 * the line and the key. `config` is changed only on success. */
int config_load(struct config *config, const char *path, struct error *error);
/* The same, where the first file need not exist. */
int config_load_optional(struct config *config, const char *path, struct error *error);
int config_read(struct config *config, FILE *file, const char *name, struct error *error);

/* The settings of a port: later sections that match any of its names override earlier ones. The
 * list ends with NULL. A section may also have the very name of `rdma`, the RDMA port over it. */
struct port_config config_for_rdma_port(const struct config *config, const char *const *names,
					const char *rdma);

static inline struct port_config config_for_port(const struct config *config,
						 const char *const *names)
{
	return config_for_rdma_port(config, names, NULL);
}
