/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the output of a job says of its hosts and of its end: the lines of NCCL, RCCL, UCX, PyTorch
 * and Slurm, under whatever a launcher has put before them. Memory does not grow with its size. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "joblog/stamp.h"

#define JOB_MAX_PROCESSES 200000
/* Of those that differ. Past this, the older half is forgotten. */
#define JOB_MAX_EVENTS 50000
#define JOB_NAME_SIZE 72
#define JOB_DEVICE_SIZE 32

enum job_event_kind {
	JOB_PATH_DEAD, /* retries ran out, or a connection could not be made */
	JOB_PORT_DOWN, /* printed on the host whose port it is, as are the next four */
	JOB_PORT_UP,
	JOB_NIC_FAILED,
	JOB_FAILED_OVER,
	JOB_SLOWED,
	JOB_HUNG,
	JOB_OWN_FAULT, /* of the program, its memory or its GPU */
	JOB_HOST_LOST,
	JOB_AFTERMATH, /* it follows some other failure, which it does not name */
};

/* A text that is not known is empty, and a number -1. */
struct job_event {
	enum job_event_kind kind;
	const char *what; /* static words */
	char host[JOB_NAME_SIZE], device[JOB_DEVICE_SIZE];
	char peer[JOB_NAME_SIZE]; /* its address on the side channel, or a name, or "LID 7" */
	char local_gid[48], remote_gid[48];
	int peer_port, rank, task;
	int64_t waited_us; /* for which a hung collective had run */

	struct stamp stamp;
	bool stamp_is_earlier; /* it is that of a line before */
	uint32_t file;
	int64_t offset, last_offset; /* of its line, and of the last one like it */
};

struct job_host {
	const char *name;
	uint64_t devices; /* a bit for each of job_log.devices that NCCL said it uses */
	bool lacks_rdma;  /* NCCL found no device, and so uses TCP */
};

struct job_process {
	struct job_host *host;
	const char *devices; /* as NCCL listed them */
	int nic;   /* the index there of the one that it uses; -1 if unknown, -2 if several */
	int ranks; /* of the communicator whose rank it is known by */
	bool has_address;
	char size[20]; /* how a line gives its largest communicator, as in "anks 4096 " */
};

/* It starts zeroed. */
struct job_log {
	ARRAY_OF(struct job_event) events; /* in the order of the files */
	struct map hosts;		   /* a struct job_host by name */
	struct map owners;		   /* the job_host of an address, "rank 12" or "task 3" */
	struct map devices;		   /* only its keys, at most 64 */
	struct stamp first_stamp, last_stamp;
	/* What a line with two times has shown that a time without a zone is ahead of UTC. */
	int64_t zone_us;
	bool has_zone;

	bool has_info, has_warnings; /* lines of NCCL's own, which depend on NCCL_DEBUG */
	bool has_ucx, is_rccl, has_forgotten;
	bool hangs_name_hosts;	    /* every rank prints one, so then all hosts are known */
	int version;		    /* of NCCL, as 22100 for 2.21; 0 if unknown */
	int latest_version;	    /* that it can be, by the forms of its lines; 0 if unknown */
	int ib_timeout, ib_retries; /* each 1 more than the environment set it to; else 0 */
	int ranks;

	/* For reading. */
	struct map processes, known_events, texts;
	struct job_process *recent[16384];
	uint64_t recent_hashes[16384];
	uint32_t files, aftermath_file;
	int64_t aftermath_offset;
};

/* `name` is for errors. */
int job_log_read(struct job_log *log, FILE *file, const char *name, struct error *error);
/* After the last file: names the hosts of the events that had only a rank or a task. */
void job_log_conclude(struct job_log *log);
void job_log_cleanup(struct job_log *log);

/* For how long NCCL retries before it gives up on a peer, with an NCCL_IB_TIMEOUT from 1 to 31. */
static inline int64_t nccl_patience_us(int timeout, int tries)
{
	return (INT64_C(4096) << timeout) * tries / 1000;
}

/* The same by the settings in the log; NEVER for ever. */
int64_t job_log_patience(const struct job_log *log);
