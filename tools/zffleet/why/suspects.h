/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ports that may have killed or slowed a job, with what speaks against each. */
#pragma once

#include "cli/terminal.h"
#include "joblog/job_log.h"
#include "zffleet/analysis/fleet.h"

/* Looking one up takes time, and nobody reads so many. */
#define MOST_SUSPECTS_KEPT 1000

/* What is not known is empty. */
struct suspect {
	char host[JOB_NAME_SIZE], device[PORT_NAME_SIZE], gid[48];
	bool host_is_address;	/* the log gives no name for it */
	bool device_is_assumed; /* to be on the same rail as the ports that complained */
	bool is_whole_host;	/* it stopped answering on several rails */
	bool may_be_old;	/* all that is against it is a flap without a time */
	const struct fleet_link *link;
	double score;
	json_t *evidence;
};

typedef ARRAY_OF(struct suspect) suspect_list;

void suspect_list_cleanup(suspect_list *suspects);
/* Each is added if it is not there yet, which may move the others. A suspect without a device
 * stands for any of its host's. */
struct suspect *suspect_named(suspect_list *suspects, const char *host, const char *device);
struct suspect *suspect_of_link(suspect_list *suspects, const struct fleet_link *link,
				int64_t time);
/* Gives it the link's names. */
void suspect_bind(struct suspect *suspect, const struct fleet_link *link, int64_t time);
void suspects_remove(suspect_list *suspects, struct suspect *suspect);

/* "gpu017 mlx5_3" */
struct safe_text suspect_words(const struct suspect *suspect);
/* Sorts them, and gives the likeliest few. */
json_t *suspects_rank(suspect_list *suspects);

/* Whether NCCL or UCX would call the link so. */
bool link_has_device(const struct fleet_link *link, const char *device, int64_t time);
/* "; likeliest cause: dirty connector", or empty. `incident` may be NULL. */
struct safe_text likeliest_words(const struct record *incident);
