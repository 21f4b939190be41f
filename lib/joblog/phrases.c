// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines that matter in a job's log. Every form is taken from every version, since a network
 * plugin may be older than its NCCL. */
#include "base/text.h"
#include "joblog/line.h"

#define MEMORY_FAULT "a memory protection fault in an RDMA request"
#define BAD_REQUEST "an RDMA request that was not valid"
#define NOT_READY "a receiver that was not ready for an RDMA request"
#define RETRIES_RAN_OUT "ran out of retries"
#define FLUSHED "RDMA requests that were flushed after an earlier error"

#define INFO "NCCL INFO"

/* For a hit on that. */
static inline bool follows(const struct hit *hit, const char *text)
{
	const char *at = hit->at + strlen(INFO);

	return (size_t)(hit->end - at) >= strlen(text) && !memcmp(at, text, strlen(text));
}

static void read_plainly(const struct hit *hit)
{
	line_add_event(hit, JOB_EVENT(hit->phrase->kind, .what = hit->phrase->what));
}

/* Programs also print exceptions that they have caught. PyTorch puts the rank before the others. */
static void read_exception(const struct hit *hit)
{
	struct line_text head;

	line_head(hit, &head);
	if (number_after(head.text, "[rank") >= 0 && head.text[strlen(head.text) - 1] == ':')
		read_plainly(hit);
}

static void note_rank(const struct hit *hit, struct job_process *process, const char *tail)
{
	int ranks = MAX(number_after(tail, " nranks "), number_after(tail, " nRanks "));
	char name[24];

	/* The ranks of a launcher are those of the largest communicator. */
	if (ranks <= process->ranks || ranks < hit->log->ranks)
		return;
	process->ranks = hit->log->ranks = ranks;
	snprintf(process->size, sizeof(process->size), "anks %d ", ranks);
	snprintf(name, sizeof(name), "rank %d", number_after(tail, " rank "));
	log_note_owner(hit->log, name, process->host);
}

static void note_address(const struct hit *hit, struct job_process *process, const char *interface)
{
	char address[JOB_NAME_SIZE];

	COPY_ADDRESS(address, text_after(interface, ":"));
	log_note_owner(hit->log, address, process->host);
	process->has_address |= address[0] != '\0';
}

/* "Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/IB [RO]; OOB eth0:10.0.0.1<0>" */
static void note_devices(const struct hit *hit, struct job_process *process, char *list)
{
	struct job_log *log = hit->log;

	note_address(hit, process, text_after(list, "OOB "));
	list[strcspn(list, ";")] = '\0';
	if (log->texts.count < 1024)
		process->devices = map_obtain(&log->texts, list)->key;
	for (const char *at = list; (at = text_after(at, "]"));) {
		char device[JOB_DEVICE_SIZE];
		uint64_t bit = 1;

		COPY_DEVICE(device, at);
		if (device[0] && log->devices.count < 64)
			(void)map_obtain(&log->devices, device);
		MAP_EACH(entry, log->devices) {
			process->host->devices |= text_equal(entry->key, device) ? bit : 0;
			bit <<= 1;
		}
	}
}

/* "... [send] via NET/IB/3/GDRDMA". With "3(11)", the NIC is that of another rank. */
static void note_channel(const struct hit *hit, struct job_process *process)
{
	const char *end = memchr(hit->at, '\n', MIN(hit->end - hit->at, 160));
	const char *at = end;
	int nic = 0;

	for (int slashes = 0; at && slashes < 4; slashes++) {
		at = memrchr(hit->at, '/', at - hit->at);
		if (at && at[1] >= '0' && at[1] <= '9' && at[-1] > '9')
			break;
	}
	if (!at || at[1] < '0' || at[1] > '9' || at[-1] <= '9')
		return;
	for (at++; *at >= '0' && *at <= '9' && nic < 1000; at++)
		nic = 10 * nic + *at - '0';
	if (*at != '(')
		process->nic = process->nic == -1 || process->nic == nic ? nic : -2;
}

static void read_speed_change(const struct hit *hit, const char *tail)
{
	struct job_event event = JOB_EVENT(JOB_SLOWED, .what = "became slower");
	int before = number_after(tail, "detected: "), after = number_after(tail, "-> ");

	COPY_DEVICE(event.device, text_after(tail, ": "));
	if (after > 0 && after < before)
		line_add_event(hit, event);
}

static void read_setup(const struct hit *hit, struct job_process *process)
{
	struct job_log *log = hit->log;
	struct line_text tail;

	line_tail(hit, &tail);
	if (follows(hit, " NET/IB") && strstr(tail.text, "Using ["))
		note_devices(hit, process, strstr(tail.text, "Using ["));
	else if (follows(hit, " NET/IB") && strstr(tail.text, "No device found"))
		process->host->lacks_rdma = true;
	else if (strstr(tail.text, "speed change detected"))
		read_speed_change(hit, tail.text);
	else if (strstr(tail.text, ": Using "))
		note_address(hit, process, text_after(tail.text, ": Using "));
	else if (follows(hit, " NCCL_IB_TIMEOUT set"))
		log->ib_timeout = 1 + number_after(tail.text, " to ");
	else if (follows(hit, " NCCL_IB_RETRY_CNT set"))
		log->ib_retries = 1 + number_after(tail.text, " to ");
	else
		note_rank(hit, process, tail.text);
}

/* A process says the same again for each communicator, and once is enough. */
static bool is_news(const struct hit *hit, const struct job_process *process)
{
	if (follows(hit, " Bootstrap"))
		return !process->has_address;
	if (follows(hit, " NET/"))
		return !process->devices || !follows(hit, " NET/IB : Using [");
	if (!follows(hit, " comm ") && !follows(hit, " ncclCommInitRank"))
		return follows(hit, " NCCL_IB_");
	return !process->size[0] ||
	       !memmem(hit->at, MIN(hit->end - hit->at, 80), process->size, strlen(process->size));
}

static void read_info(const struct hit *hit)
{
	struct job_process *process = line_nccl_process(hit);

	hit->log->has_info = true;
	if (process && follows(hit, " Channel "))
		note_channel(hit, process);
	else if (process && is_news(hit, process))
		read_setup(hit, process);
}

static void read_warning(const struct hit *hit)
{
	hit->log->has_warnings = true;
	(void)line_nccl_process(hit);
}

/* "2.21.5+cuda12.4", or RCCL's " : 2.21.5-HEAD" */
static void read_version(const struct hit *hit)
{
	struct line_text tail;

	if (hit->log->version)
		return;
	line_tail(hit, &tail);

	const char *digits = tail.text + strspn(tail.text, " :");
	int minor = number_after(digits, "2.");

	if (*digits == '2' && minor >= 0 && minor < 100) {
		hit->log->version = 20000 + 100 * minor;
		hit->log->is_rccl = *hit->at == 'R';
	}
}

static void read_gids(struct job_event *event, const char *local, const char *remote)
{
	COPY_ADDRESS(event->local_gid, local);
	COPY_ADDRESS(event->remote_gid, remote);
	/* InfiniBand goes by LIDs. */
	if (!strpbrk(event->local_gid, "123456789abcdef") ||
	    !strpbrk(event->remote_gid, "123456789abcdef"))
		event->local_gid[0] = event->remote_gid[0] = '\0';
}

/* The numbers are those of enum ibv_wc_status. */
static struct job_event event_of_status(int status)
{
	switch (status) {
	case 12:
		return JOB_EVENT(JOB_PATH_DEAD, .what = RETRIES_RAN_OUT);
	case 4:
	case 10:
		return JOB_EVENT(JOB_OWN_FAULT, .what = MEMORY_FAULT);
	case 1:
	case 2:
	case 9:
		return JOB_EVENT(JOB_OWN_FAULT, .what = BAD_REQUEST);
	case 13:
		return JOB_EVENT(JOB_OWN_FAULT, .what = NOT_READY);
	case 5:
		return JOB_EVENT(JOB_AFTERMATH, .what = FLUSHED);
	default:
		return JOB_EVENT(JOB_AFTERMATH, .what = "an RDMA request that failed");
	}
}

/* Such lines can fill a log, and one a megabyte tells as much. */
static bool repeats_aftermath(const struct hit *hit)
{
	struct job_log *log = hit->log;

	if (log->aftermath_file == log->files && hit->offset < log->aftermath_offset + MIB)
		return true;
	log->aftermath_file = log->files;
	log->aftermath_offset = hit->offset;
	return false;
}

static void read_aftermath(const struct hit *hit)
{
	if (!repeats_aftermath(hit))
		read_plainly(hit);
}

static void read_completion(const struct hit *hit)
{
	struct line_text tail;

	line_tail(hit, &tail);

	const char *named = text_after(tail.text, "status="),
		   *peer = text_after(tail.text, "peer ");
	int status = !named	     ? number_after(tail.text, "with error ")
		     : *named == 'I' ? number_after(named, "(")
				     : number_after(tail.text, "status=");
	struct job_event event = event_of_status(status);

	if (status < 0 || (event.kind == JOB_AFTERMATH && repeats_aftermath(hit)))
		return;
	COPY_ADDRESS(event.peer, peer);
	event.peer_port = MAX(number_after(peer, "<"), number_after(peer, "\\u003c"));
	COPY_DEVICE(event.device, text_after(tail.text, " hca "));

	const char *remote = text_after(tail.text, "remoteGid");

	read_gids(&event, text_after(tail.text, "localGid "),
		  remote ? remote + strspn(remote, "s ") : NULL);
	if (!named)
		hit->log->latest_version = strstr(tail.text, "from peer") ? 21900 : 20900;
	line_add_event(hit, event);
}

/* The texts are those of ibv_event_type_str(). */
static void add_async_event(const struct hit *hit, const char *text, const char *device)
{
	static const struct {
		const char *text;
		enum job_event_kind kind;
		const char *what;
	} known[] = {
		{ "port error", JOB_PORT_DOWN, "went down" },
		{ "port active", JOB_PORT_UP, "came up" },
		{ "local catastrophic error", JOB_NIC_FAILED, "had a fatal error of its NIC" },
		{ "access violation", JOB_OWN_FAULT, MEMORY_FAULT },
		{ "invalid request local work queue", JOB_OWN_FAULT, BAD_REQUEST },
		{ "work queue catastrophic", JOB_AFTERMATH, "a queue pair that failed" },
		{ "CQ error", JOB_OWN_FAULT, "a completion queue that overran" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strstr(text, known[i].text)) {
			struct job_event event = JOB_EVENT(known[i].kind, .what = known[i].what);

			COPY_DEVICE(event.device, device);
			line_add_event(hit, event);
			return;
		}
}

/* "NET/IB : mlx5_3:1 Got async event : port error", and until 2.19 without the device. */
static void read_nccl_event(const struct hit *hit)
{
	struct line_text head, tail;

	line_tail(hit, &tail);
	if (strstr(tail.text, "GID table") || strstr(tail.text, "reregistration"))
		return;
	line_head(hit, &head);

	const char *device = text_after(text_after(head.text, "NET/IB"), ": ");

	add_async_event(hit, tail.text, device && strchr(device, ':') ? device : NULL);
}

/* "IB Async event on mlx5_0: port error on port 1" */
static void read_ucx_event(const struct hit *hit)
{
	struct line_text tail;

	line_tail(hit, &tail);
	hit->log->has_ucx = true;
	add_async_event(hit, tail.text, tail.text);
}

/* It fails with one of these where the peer's address gets no answer. */
static void read_modify_qp(const struct hit *hit)
{
	struct job_event event = JOB_EVENT(JOB_PATH_DEAD, .what = "could not connect");
	struct line_text tail;

	line_tail(hit, &tail);
	if (!strstr(tail.text, "timed out") && !strstr(tail.text, "unreachable") &&
	    !strstr(tail.text, "No route") && !strstr(tail.text, "is down")) {
		event.kind = JOB_AFTERMATH;
		event.what = "a queue pair that could not be set up";
	}
	COPY_DEVICE(event.device, text_after(tail.text, "on dev "));
	read_gids(&event, text_after(text_after(tail.text, "GID index"), "local GID "),
		  text_after(tail.text, "remote GID "));
	line_add_event(hit, event);
}

/* "... on mlx5_1:1/IB (synd 0x15 vend 0x81 ...)", where the next line may name the peer. The
 * numbers are mlx5's. */
static void read_syndrome(const struct hit *hit)
{
	static const uint8_t statuses[] = { [0x01] = 1, [0x02] = 2,  [0x04] = 4,  [0x05] = 5,
					    [0x12] = 9, [0x13] = 10, [0x15] = 12, [0x16] = 13 };
	const char *newline = memchr(hit->at, '\n', MIN(hit->end - hit->at, LINE_REACH));
	struct line_text head, tail, next = { "" };

	line_head(hit, &head);
	line_tail(hit, &tail);
	if (newline)
		line_copy(newline + 1, hit->end, &next);

	unsigned long syndrome = strtoul(tail.text, NULL, 16);
	struct job_event event =
		event_of_status(syndrome < ARRAY_SIZE(statuses) ? statuses[syndrome] : 0);
	const char *request = strstr(next.text, " wqe[") ?: "";
	int lid = MAX(number_after(request, " rlid "), number_after(request, " dlid="));

	hit->log->has_ucx = true;
	COPY_DEVICE(event.device, text_after(head.text, " on "));
	COPY_ADDRESS(event.remote_gid, text_after(request, " dgid="));
	if (lid > 0 && lid < 0xc000 && !event.remote_gid[0])
		TEXT_APPEND(event.peer, "LID %d", lid);
	line_add_event(hit, event);
}

/* "Timeout(ms)=600000) ran for 600049 milliseconds", or "got stuck for 480 seconds" */
static void read_hang(const struct hit *hit)
{
	struct job_event event = JOB_EVENT(JOB_HUNG, .what = "PyTorch's watchdog");
	struct line_text tail;

	line_tail(hit, &tail);
	event.waited_us = *hit->at == 'T' ? number_after(tail.text, " ran for ") * MILLISECOND
					  : number_after(tail.text, "") * SECOND;
	if (event.waited_us < 0 || event.waited_us > 7 * DAY)
		return;
	hit->log->hangs_name_hosts |= line_host(hit) != NULL;
	line_add_event(hit, event);
}

#define PLAIN(text, kind, what)                                                                    \
	{                                                                                          \
		text, read_plainly, JOB_##kind, what                                               \
	}
#define AFTERMATH(text, what)                                                                      \
	{                                                                                          \
		text, read_aftermath, JOB_AFTERMATH, what                                          \
	}
#define EXCEPTION(text)                                                                            \
	{                                                                                          \
		text, read_exception, JOB_OWN_FAULT, "an exception of the program's own"           \
	}

/* clang-format off */
const struct phrase phrases[] = {
	{ INFO, .read = read_info },
	{ "NCCL WARN", .read = read_warning },
	{ "NCCL version", .read = read_version },
	{ "RCCL version", .read = read_version },
	{ "Got completion ", .read = read_completion },
	{ "Got async ", .read = read_nccl_event },
	{ "Got non-fatal async ", .read = read_nccl_event },
	{ "async fatal event", .read = read_nccl_event },
	{ "ibv_modify_qp failed", .read = read_modify_qp },
	{ "Async event on ", .read = read_ucx_event },
	{ " (synd 0x", .read = read_syndrome },
	{ "Timeout(ms)=", .read = read_hang },
	{ "watchdog got stuck for ", .read = read_hang },
	PLAIN("with error: transport retry", PATH_DEAD, RETRIES_RAN_OUT),
	PLAIN(" marked as failed. Initiating", FAILED_OVER, "had a NIC that NCCL gave up on"),

	PLAIN("CUDA out of memory", OWN_FAULT, "a GPU that ran out of memory"),
	PLAIN("HIP out of memory", OWN_FAULT, "a GPU that ran out of memory"),
	PLAIN("CUDA error: ", OWN_FAULT, "a CUDA error"),
	PLAIN("Cuda failure", OWN_FAULT, "a CUDA error"),
	PLAIN("HIP error: ", OWN_FAULT, "a HIP error"),
	PLAIN("HIP failure", OWN_FAULT, "a HIP error"),
	PLAIN("Memory access fault by GPU", OWN_FAULT, "a memory fault on a GPU"),
	PLAIN("uncorrectable ECC", OWN_FAULT, "a memory fault on a GPU"),
	PLAIN("Duplicate GPU detected", OWN_FAULT, "two ranks on one GPU"),
	PLAIN("Segmentation fault", OWN_FAULT, "a segmentation fault"),
	PLAIN("oom_kill event", OWN_FAULT, "a host that ran out of memory"),
	PLAIN("oom-kill event", OWN_FAULT, "a host that ran out of memory"),
	PLAIN(": Out Of Memory", OWN_FAULT, "a host that ran out of memory"),
	PLAIN("failed (exitcode: -9)", OWN_FAULT, "a process that was killed, perhaps for memory"),
	PLAIN("failed (exitcode: -11)", OWN_FAULT, "a segmentation fault"),
	PLAIN("Call to ibv_reg_mr", OWN_FAULT, "memory that could not be registered for RDMA"),
	PLAIN("No space left on device", OWN_FAULT, "a full disk or /dev/shm"),
	EXCEPTION("AssertionError"), EXCEPTION("AttributeError"), EXCEPTION("FileNotFoundError"),
	EXCEPTION("IndexError"), EXCEPTION("KeyError:"), EXCEPTION("ModuleNotFoundError"),
	EXCEPTION("TypeError"), EXCEPTION("ValueError"), EXCEPTION("ZeroDivisionError"),

	PLAIN("DUE TO NODE FAILURE", HOST_LOST, "Slurm lost contact with a host"),
	AFTERMATH("DUE TO TIME LIMIT", "Slurm's time limit"),
	AFTERMATH("DUE TO PREEMPTION", "a preemption by Slurm"),
	AFTERMATH("closed by remote peer", "a peer that closed its connection"),
	AFTERMATH("ncclRemoteError", "a peer that exited or could not be reached"),
	AFTERMATH("NET/OFI Request", "a request that failed in libfabric"),
	{},
};
/* clang-format on */
