// SPDX-License-Identifier: GPL-2.0-or-later
/* A stand-in for a training job. Each step is an RDMA write over every rail that NCCL_IB_HCA
 * allows. The program plays both ends: rail N is the device rxeN, and its far end is farN.
 *
 * Usage: rdma_job CHECKPOINT FINISH
 *
 * It resumes from the file CHECKPOINT, and runs until the file FINISH exists. It saves every 1000
 * steps, and on SIGUSR1, after which it exits with 75. With $NO_HANDLER it leaves that signal
 * alone, and with $IN_A_THREAD it makes its protection domains in threads that then end. */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <sysexits.h>

#include "base/array.h"
#include "base/text.h"

#define SAVE_EVERY 1000
#define STEP_US 200000
/* It gives up after 7 tries of 0.54 s. rdma_rxe would take 7 retries to mean for ever. */
#define TIMEOUT 17
#define RETRIES 6
/* That of the device's IPv4 address. */
#define GID_INDEX 1

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			perror(#condition);                                                        \
			exit(EXIT_FAILURE);                                                        \
		}                                                                                  \
	} while (0)

struct end {
	struct ibv_qp *qp;
	struct ibv_mr *memory;
	union ibv_gid gid;
};

struct rail {
	const char *name;
	struct end near, far;
};

static ARRAY_OF(struct rail) rails;
static volatile sig_atomic_t is_warned;

/* As NCCL reads it: "^" leaves the listed ones out, and without "=" each is a prefix. */
static bool is_allowed(const char *name)
{
	CLEANUP(free) char *copy = must(strdup(getenv("NCCL_IB_HCA") ?: ""));
	bool excludes = *copy == '^', is_exact = copy[excludes] == '=';
	char *rest = copy + excludes + is_exact;

	if (!*rest)
		return true;
	for (const char *entry; (entry = strsep(&rest, ","));) {
		size_t length = strcspn(entry, ":");

		if (length && !strncmp(name, entry, length) && (!is_exact || !name[length]))
			return !excludes;
	}
	return excludes;
}

static void *make_domain(void *context)
{
	return ibv_alloc_pd(context);
}

static struct ibv_pd *domain_in(struct ibv_context *context)
{
	pthread_t thread;
	void *domain = NULL;

	if (!getenv("IN_A_THREAD"))
		return make_domain(context);
	CHECK(!pthread_create(&thread, NULL, make_domain, context) &&
	      !pthread_join(thread, &domain));
	return domain;
}

static struct end open_end(struct ibv_device *device)
{
	struct ibv_context *context = must(ibv_open_device(device));
	struct ibv_pd *domain = must(domain_in(context));
	struct ibv_cq *queue = must(ibv_create_cq(context, 4, NULL, NULL, 0));
	struct ibv_qp_init_attr wanted = {
		.send_cq = queue, .recv_cq = queue, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct end end = {
		.qp = must(ibv_create_qp(domain, &wanted)),
		.memory = must(ibv_reg_mr(domain, must_calloc(1, sizeof(long)), sizeof(long),
					  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)),
	};

	CHECK(!ibv_query_gid(context, 1, GID_INDEX, &end.gid));
	return end;
}

static void connect_end(const struct end *end, const struct end *other)
{
	struct ibv_qp_attr settings = {
		.qp_state = IBV_QPS_INIT,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = other->qp->qp_num,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = { .grh = { .dgid = other->gid, .sgid_index = GID_INDEX, .hop_limit = 8 },
			     .is_global = true,
			     .port_num = 1 },
		.port_num = 1,
		.timeout = TIMEOUT,
		.retry_cnt = RETRIES,
	};

	CHECK(!ibv_modify_qp(end->qp, &settings,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	settings.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(end->qp, &settings,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				     IBV_QP_MIN_RNR_TIMER));
	settings.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(end->qp, &settings,
			     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void connect_rails(void)
{
	struct ibv_device **devices = must(ibv_get_device_list(NULL));

	for (struct ibv_device **near = devices; *near; near++) {
		const char *name = (*near)->name;

		if (strncmp(name, "rxe", 3) != 0)
			continue;
		/* NCCL, too, opens the devices that it does not use. */
		if (!is_allowed(name)) {
			(void)must(ibv_open_device(*near));
			continue;
		}
		for (struct ibv_device **far = devices; *far; far++) {
			if (strncmp((*far)->name, "far", 3) != 0 ||
			    !text_equal((*far)->name + 3, name + 3))
				continue;

			const struct rail *rail =
				ARRAY_ADD(rails, { name, open_end(*near), open_end(*far) });

			connect_end(&rail->near, &rail->far);
			connect_end(&rail->far, &rail->near);
			printf("using %s\n", name);
		}
	}
}

static void exchange(const struct rail *rail, long step)
{
	const struct ibv_mr *ours = rail->near.memory, *theirs = rail->far.memory;
	struct ibv_sge data = { (uintptr_t)ours->addr, sizeof(step), ours->lkey };
	struct ibv_send_wr *refused, write = {
		.sg_list = &data,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)theirs->addr, theirs->rkey },
	};
	struct ibv_wc completion;
	int count;

	*(long *)ours->addr = step;
	CHECK(!ibv_post_send(rail->near.qp, &write, &refused));
	while (!(count = ibv_poll_cq(rail->near.qp->send_cq, 1, &completion)))
		usleep(10000);
	CHECK(count == 1);
	if (completion.status != IBV_WC_SUCCESS) {
		printf("step %ld failed on %s with status %d (%s)\n", step, rail->name,
		       completion.status, ibv_wc_status_str(completion.status));
		exit(EXIT_FAILURE);
	}
	CHECK(*(volatile long *)theirs->addr == step);
}

static long load(const char *path)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	char line[32];

	return file && fgets(line, sizeof(line), file) ? strtol(line, NULL, 10) : 0;
}

static void save(const char *path, long step)
{
	FILE *file = fopen(path, "we");

	CHECK(file && fprintf(file, "%ld\n", step) > 0 && fclose(file) == 0);
	printf("saved step %ld\n", step);
}

static void on_warning(int number)
{
	is_warned = true;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	setlinebuf(stdout);
	if (!getenv("NO_HANDLER"))
		signal(SIGUSR1, on_warning);
	connect_rails();
	CHECK(rails.count);

	for (long step = load(argv[1]) + 1; access(argv[2], F_OK) != 0; step++) {
		ARRAY_EACH(rail, rails)
			exchange(rail, step);
		printf("step %ld\n", step);
		usleep(STEP_US);

		bool stops = is_warned;

		if (stops || step % SAVE_EVERY == 0)
			save(argv[1], step);
		if (stops)
			return EX_TEMPFAIL;
	}
	puts("finished");
	return EXIT_SUCCESS;
}
