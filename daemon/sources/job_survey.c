// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/job_survey.h"

#include <inttypes.h>
#include <sys/socket.h>

#include "base/text.h"
#include "capture/process.h"
#include "core/clock.h"
#include "core/log.h"
#include "kernel/queue_pairs.h"
#include "kernel/rdma_domains.h"
#include "kernel/sysfs.h"
#include "varlink/varlink.h"

#define MAX_REPLY (4 * KIB)
/* A program that is in no job is looked at again in every so many surveys. */
#define RECHECK_EVERY 4

/* It is kept while its domain lasts, since the thread that tells of it may end sooner. */
struct owner {
	json_t *job; /* NULL if none is known */
	uint64_t surveys;
};

static void owner_free(void *pointer)
{
	struct owner *owner = pointer;

	json_decref(owner->job);
	free(owner);
}

static int ask_service(const char *path, pid_t thread, json_t **ret)
{
	static const struct timeval patience = { .tv_sec = 5 };
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	CLEANUP(json_decref) json_t *reply = NULL;
	struct varlink_buffer in = {};
	struct sockaddr_un address;
	struct error ignored;

	if (!*path || fd < 0 || varlink_address(path, &address, &ignored) < 0)
		return -ENOENT;
	(void)setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	(void)setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    dprintf(fd, "%d\n", (int)thread) < 0)
		return negative_errno();
	while (varlink_receive(&in, fd) > 0 && varlink_take(&in, MAX_REPLY, &reply) == 0)
		continue;
	varlink_buffer_clear(&in);
	*ret = json_incref(json_object_get(reply, "job"));
	return reply ? 0 : -ETIMEDOUT;
}

/* The unit hides other users' processes from the daemon. One that is run by hand sees them. */
static json_t *job_of_thread(struct survey *survey, struct surveyor *surveyor, pid_t thread)
{
	json_t *job = NULL;

	if (ask_service(survey->socket, thread, &job) == 0)
		return job;
	if (survey->socket[0] && !surveyor->has_complained && !sysfs_exists("/proc/1")) {
		log_warning(
			"jobs cannot be named, since %s does not answer; is zeroflap-jobs.socket "
			"started?",
			survey->socket);
		surveyor->has_complained = true;
	}
	/* One wait is enough for a survey. */
	survey->socket[0] = '\0';
	return job_of_process(thread);
}

static void identify(struct survey *survey, struct surveyor *surveyor,
		     const struct rdma_domain *domain, struct owner *owner)
{
	uint64_t age = owner->surveys++;
	bool is_round = (age & (age - 1)) == 0;
	pid_t thread = domain->thread;

	if (owner->job)
		return;
	/* This can cost firmware commands, so the waits between tries double. */
	if (!thread && is_round) {
		int64_t start = clock_boot();

		thread = rdma_domain_other_thread(domain);
		survey->asked_us += clock_boot() - start;
	}
	if (thread && (is_round || age % RECHECK_EVERY == 0))
		owner->job = job_of_thread(survey, surveyor, thread);
}

static json_t *jobs_by_device(struct survey *survey, struct surveyor *surveyor,
			      const rdma_domain_list *domains)
{
	json_t *by_device = must(json_object());
	struct map owners = {};

	ARRAY_EACH(domain, *domains) {
		char key[32];

		snprintf(key, sizeof(key), "%" PRIu32 " %" PRIu32, domain->device_index,
			 domain->number);
		if (map_get(&owners, key))
			continue;

		struct owner *owner = map_obtain(&owners, key)->value =
			map_remove(&surveyor->owners, key) ?: must_calloc(1, sizeof(*owner));

		identify(survey, surveyor, domain, owner);

		CLEANUP(json_decref) json_t *one = json_pack("[O*]", owner->job);
		json_t *jobs = json_incref(json_object_get(by_device, domain->device));

		(void)jobs_merge(&jobs, one);
		json_put(by_device, domain->device, jobs);
	}
	map_clear(&surveyor->owners, owner_free);
	surveyor->owners = owners;
	return by_device;
}

static void give_to_carriers(struct survey *survey, struct topology *topology, const char *folder,
			     const json_t *by_device)
{
	struct rdma_port rdma = rdma_port_in(folder);
	char device[sizeof(rdma.link.name)];

	snprintf(device, sizeof(device), "%.*s", (int)strcspn(rdma.link.name, "/"), rdma.link.name);

	const json_t *jobs = json_object_get(by_device, device);

	if (!jobs)
		return;
	(void)rdma_mark_carriers(topology, &rdma);
	ARRAY_EACH(port, survey->ports) {
		const struct host_link *link =
			port->link.netns ? NULL : topology_find(topology, port->link.ifindex);

		if (link ? link->marked
			 : text_equal(port->link.name, rdma.link.name) ||
				    rdma_shares_wire(&rdma, &port->link))
			(void)jobs_merge(&port->jobs, jobs);
	}
	ARRAY_EACH(link, *topology)
		link->marked = false;
}

static int give_to_ports(struct survey *survey, struct surveyor *surveyor, const json_t *by_device)
{
	CLEANUP(globfree) glob_t folders = sysfs_glob(RDMA_PORTS);
	CLEANUP(topology) struct topology topology = {};
	int r = (surveyor->kernel ? 0 : kernel_open(&surveyor->kernel))
			?: topology_read(surveyor->kernel, &topology);

	for (size_t i = 0; r == 0 && i < folders.gl_pathc; i++)
		give_to_carriers(survey, &topology, folders.gl_pathv[i], by_device);
	return r;
}

void survey_run(struct survey *survey, struct surveyor *surveyor)
{
	CLEANUP(json_decref) json_t *by_device = NULL;
	rdma_domain_list domains = {};

	survey->result = rdma_domains_list(&domains);
	if (survey->result == 0)
		by_device = jobs_by_device(survey, surveyor, &domains);
	free(domains.items);
	/* Only news is worth taking rtnl for. */
	if (!by_device || (!survey->ports_changed && json_equal(by_device, surveyor->by_device)))
		return;
	if (json_object_size(by_device))
		survey->result = give_to_ports(survey, surveyor, by_device);
	survey->result = survey->result ?: 1;
	json_decref(surveyor->by_device);
	surveyor->by_device = TAKE(by_device);
}

void survey_clear(struct survey *survey)
{
	ARRAY_EACH(port, survey->ports)
		json_decref(port->jobs);
	free(survey->ports.items);
}

void surveyor_clear(struct surveyor *surveyor)
{
	kernel_free(surveyor->kernel);
	map_clear(&surveyor->owners, owner_free);
	json_decref(surveyor->by_device);
}
