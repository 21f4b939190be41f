// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs mlxlink, or its open twin mstlink. What it prints is parsed by the daemon, which is not
 * root.
 */
#include <sys/resource.h>

#include "base/text.h"
#include "core/hook.h"
#include "kernel/device.h"
#include "kernel/sysfs.h"
#include "services/service.h"

/* Many other options of the tool change the port or clear its counters. */
#define LINK_OPTIONS "-m -c -e --rx_fec_histogram --show_histogram --json"
#define LAST_DOWN_OPTION "--amber_collect"
/* An answer is about 10 KiB. */
#define MAX_OUTPUT (256 * KIB)

struct run {
	json_t *reply;
	bool ended;
	int result;
	struct error *error;
};

static const char *find_tool(const struct tool_options *tool)
{
	static const char *const places[] = { "/usr/bin/mlxlink", "/usr/local/bin/mlxlink",
					      "/usr/bin/mstlink", "/usr/local/bin/mstlink" };

	for (size_t i = 0; !tool->path && i < ARRAY_SIZE(places); i++)
		if (access(places[i], X_OK) == 0)
			return places[i];
	return tool->path;
}

/* Only ASCII is of use, and other bytes might not make a JSON string. */
static void put_output(json_t *reply, const char *bytes, size_t size)
{
	CLEANUP(free) char *text = must_calloc(size + 1, 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)(bytes[i] && !(bytes[i] & 0x80) ? bytes[i] : '?');
	json_put_text(reply, "output", text);
}

/* It fails if one section does, as the histogram of a link that is down, and prints the rest. */
static void on_ended(void *context, const struct hook_result *result)
{
	struct run *run = context;

	/* If it cannot open the NIC, it prints nothing but codes for colours. */
	if (run->reply &&
	    (!result->error || (result->error == -EIO && strchr(result->output, ':'))))
		put_output(run->reply, result->output, result->output_size);
	run->ended = true;
	run->result = result->error;
	*run->error = result->why;
}

/* Its output is added to `reply`, unless that is NULL. */
static int run_tool(const char *command, int64_t timeout_us, json_t *reply, struct error *error)
{
	struct run run = { .reply = reply, .error = error };
	struct loop loop = {};
	int r = sd_event_new(&loop.event);

	if (r < 0)
		return error_set(error, r, "cannot start the tool: %s", strerror(-r));
	hook_run(&loop, command, NULL, timeout_us, reply ? MAX_OUTPUT : 0, on_ended, &run);
	while (!run.ended && sd_event_run(loop.event, UINT64_MAX) >= 0)
		continue;
	hooks_cancel(&loop);
	sd_event_unref(loop.event);
	return run.result;
}

/* The tool writes the names of its columns only into a file that does not exist yet. */
static int collect_last_down(const char *start, int64_t timeout_us, json_t *reply,
			     struct error *error)
{
	CLEANUP(free)
	char *folder = must_format("%s/amber-XXXXXX", getenv("RUNTIME_DIRECTORY") ?: "/tmp");

	if (!mkdtemp(folder))
		return error_set(error, negative_errno(), "cannot make %s: %m", folder);

	CLEANUP(free) char *path = must_format("%s/amber.csv", folder);
	CLEANUP(free) char *command = must_format("%s " LAST_DOWN_OPTION " '%s'", start, path);
	CLEANUP(free) char *bytes = must_calloc(MAX_OUTPUT, 1);
	int r = run_tool(command, timeout_us, NULL, error);
	CLEANUP(fclose) FILE *file = r == 0 || r == -EIO ? fopen(path, "re") : NULL;

	if (file)
		put_output(reply, bytes, fread(bytes, 1, MAX_OUTPUT, file));
	(void)unlink(path);
	(void)rmdir(folder);
	return r;
}

static double cpu_seconds(void)
{
	struct rusage used = {};

	(void)getrusage(RUSAGE_CHILDREN, &used);
	return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
	       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / SECOND;
}

static bool is_locked_down(void)
{
	char modes[64];

	return sysfs_text(modes, sizeof(modes), "/sys/kernel/security/lockdown") &&
	       !strstr(modes, "[none]");
}

int mlxlink_ask(const struct request *request, const struct tool_options *tool, json_t *reply,
		struct error *error)
{
	struct link_info link = { .bus = "pci", .physical = true };
	const char *path = find_tool(tool);

	TEXT_COPY(link.device, request->address);
	if (!device_is_mlx5_port(&link))
		return error_set(error, -ENODEV, "%s is not a physical function of an mlx5 NIC",
				 request->address);
	if (!path)
		return error_set(error, -ENOENT,
				 "neither mlxlink nor mstlink is installed; install the package "
				 "mstflint, or NVIDIA's MFT");

	CLEANUP(free) char *start = must_format("'%s' -d %s", path, request->address);
	CLEANUP(free) char *command = must_format("%s " LINK_OPTIONS, start);
	double before = cpu_seconds();
	int r = request->last_down ? collect_last_down(start, tool->timeout_us, reply, error)
				   : run_tool(command, tool->timeout_us, reply, error);

	json_put_number(reply, "cpu_s", cpu_seconds() - before);
	if (r == -EIO && !json_object_get(reply, "output") && is_locked_down())
		error_describe(error,
			       "the kernel is locked down, as under Secure Boot, and the tool then "
			       "needs fwctl or its own signed kernel module: %s",
			       error->message);
	return r;
}
