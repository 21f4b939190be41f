// SPDX-License-Identifier: GPL-2.0-or-later
/* Callers of the driver hold rtnl while they wait for us, so nothing here may use netlink. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "base/json.h"
#include "base/text.h"
#include "memory_map.h"
#include "modes.h"

#define DEVICE "/dev/zfsim"
#define TICK (250 * MILLISECOND)
#define MESSAGE_SIZE 4096

static const struct sockaddr_un control_address = { AF_UNIX, "/run/zfsim.sock" };

struct firmware {
	struct world world;
	struct script script;
	int device, control, waiter;
	struct zfsim_transfer delayed;
	int64_t answer_at, tick_at, advanced_at;
	bool was_up[ZFSIM_MAX_PORTS / 2];
};

static int64_t boot_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* A slice works if every lane that has a part in it does. */
static uint32_t slices_up(const struct cable *cable)
{
	unsigned lanes = cable->ends[0].lane_count;
	uint32_t slices = (1U << ZFSIM_SLICES) - 1;

	for (unsigned part = 0; part < lanes * ZFSIM_SLICES; part++)
		if (!(cable->lanes_up >> part / ZFSIM_SLICES & 1))
			slices &= ~(1U << part / lanes);
	return slices;
}

/* The edges that are printed are those of one link over all lanes. */
static void on_wire(struct world *world, size_t index)
{
	struct firmware *firmware = world->context;
	const struct cable *cable = world->cables[index];
	struct zfsim_wire wire = { .cable = index, .slices_up = slices_up(cable) };

	if (ioctl(firmware->device, ZFSIM_WIRE, &wire) < 0 || firmware->was_up[index] == cable->up)
		return;
	firmware->was_up[index] = cable->up;
	printf("%s %s %" PRIu64 "\n", cable->ends[0].name, cable->up ? "up" : "down",
	       (uint64_t)wire.boot_ns / 1000);
}

static struct end *end_of(const struct world *world, size_t port)
{
	return port / 2 < world->cable_count ? &world->cables[port / 2]->ends[port % 2] : NULL;
}

static void tick(struct firmware *firmware)
{
	struct world *world = &firmware->world;
	int64_t now = world->now;

	world->now = firmware->advanced_at;
	world_advance(world, now);
	firmware->advanced_at = now;
	/* Or the physics of hundreds of cables would leave no time to answer. */
	firmware->tick_at = now + TICK * (int64_t)(1 + world->cable_count / 16);
	for (size_t port = 0; port < 2 * world->cable_count; port++) {
		struct end *end = end_of(world, port);

		if (ioctl(firmware->device, ZFSIM_COUNTERS, &end->counters) == 0)
			end->closed = end->counters.closed;
	}
}

/* It fails only if the driver has given up waiting. */
static void answer(struct firmware *firmware)
{
	struct end *end = end_of(&firmware->world, firmware->delayed.port);

	firmware->delayed.result = -ENODEV;
	if (end)
		memory_transfer(end, &firmware->delayed, firmware->world.now);
	(void)!write(firmware->device, &firmware->delayed, sizeof(firmware->delayed));
	firmware->answer_at = NEVER;
}

/* A byte takes nine clocks. Three of them address a read, and four more select an upper page. */
static int64_t bus_time(const struct bus_fault *bus, const struct zfsim_transfer *transfer)
{
	int64_t bytes = transfer->length + 3 + (transfer->offset >= 128 ? 4 : 0);

	return bus->delay + (bus->khz ? bytes * 9 * MILLISECOND / bus->khz : 0);
}

static void take_transfer(struct firmware *firmware)
{
	if (read(firmware->device, &firmware->delayed, sizeof(firmware->delayed)) !=
	    sizeof(firmware->delayed))
		return;

	const struct end *end = end_of(&firmware->world, firmware->delayed.port);

	firmware->answer_at =
		end && end->fault.hang
			? NEVER
			: firmware->world.now +
				  (end ? bus_time(&end->fault, &firmware->delayed) : 0);
}

static int describe(const struct world *world, const char *name, struct error *reply)
{
	for (size_t port = 0; port < 2 * world->cable_count; port++) {
		const struct registers *registers = &end_of(world, port)->registers;

		if (!text_equal(end_of(world, port)->name, name))
			continue;

		json_t *reads = must(json_object());
		char name_of_page[3];

		for (unsigned page = 0; page < 256; page++) {
			snprintf(name_of_page, sizeof(name_of_page), "%02x", page);
			if (!page || registers->reads[page])
				json_put_integer(reads, name_of_page, registers->reads[page]);
		}

		CLEANUP(json_decref)
		json_t *stats = json_pack("{si si si si si so}", "writes", registers->writes,
					  "vendor_commands", registers->vendor_commands, "freezes",
					  registers->freezes, "frozen", !!registers->freeze,
					  "bytes_read", registers->bytes_read, "reads", reads);
		CLEANUP(free) char *text = must(json_dumps(stats, JSON_LINE));

		TEXT_APPEND(reply->message, "%s\n", text);
		return 0;
	}
	return error_set(reply, -ENOENT, "there is no port \"%s\"", name);
}

/* The first byte of a reply says whether it worked. */
static void reply_and_close(int fd, int result, const char *text)
{
	CLEANUP(free) char *message = must_format("%c%s", result < 0 ? '-' : '+', text);

	(void)send(fd, message, strlen(message), MSG_NOSIGNAL);
	(void)close(fd);
}

static void run_due_steps(struct firmware *firmware)
{
	while (script_next(&firmware->script) <= (firmware->world.now = boot_now()))
		script_run_next(&firmware->script);
}

static void take_command(struct firmware *firmware)
{
	int fd = accept4(firmware->control, NULL, NULL, SOCK_CLOEXEC), r;
	struct error reply = { "" };
	char line[MESSAGE_SIZE] = "";

	if (fd < 0)
		return;
	(void)recv(fd, line, sizeof(line) - 1, 0);
	firmware->world.now = boot_now();

	if (text_equal(line, "wait") && firmware->waiter < 0) {
		firmware->waiter = fd;
		return;
	}
	if (!strncmp(line, "stats ", 6))
		r = describe(&firmware->world, line + 6, &reply);
	else if (!strncmp(line, "cable ", 6))
		r = error_set(&reply, -EBUSY, "cables are laid only at the start");
	else
		r = script_add_line(&firmware->script, line, &reply);
	run_due_steps(firmware);
	reply_and_close(fd, r, reply.message);
}

static void run_once(struct firmware *firmware)
{
	struct pollfd fds[] = { { firmware->device, POLLIN, 0 }, { firmware->control, POLLIN, 0 } };
	int64_t next =
		MIN(MIN(firmware->tick_at, firmware->answer_at), script_next(&firmware->script));
	int64_t now = boot_now(), wait = MAX(next - now, 0);

	(void)fflush(stdout);
	(void)ppoll(fds, ARRAY_SIZE(fds), &(struct timespec){ wait / SECOND, wait % SECOND * 1000 },
		    NULL);
	run_due_steps(firmware);
	if (fds[0].revents)
		take_transfer(firmware);
	if (firmware->answer_at <= firmware->world.now)
		answer(firmware);
	if (firmware->tick_at <= firmware->world.now)
		tick(firmware);
	if (fds[1].revents)
		take_command(firmware);

	if (firmware->waiter >= 0 && script_next(&firmware->script) == NEVER) {
		(void)fflush(stdout);
		reply_and_close(firmware->waiter, 0, "");
		firmware->waiter = -1;
	}
}

static int lay_cables(const struct firmware *firmware, struct error *error)
{
	for (size_t i = 0; i < firmware->world.cable_count; i++) {
		const struct cable *cable = firmware->world.cables[i];
		struct zfsim_cable request = { .cable = i,
					       .lanes = MIN(cable->ends[0].lane_count, 8),
					       .personality = cable->personality,
					       .twin = cable->twin };

		memcpy(request.names[0], cable->ends[0].name, sizeof(request.names[0]));
		memcpy(request.names[1], cable->ends[1].name, sizeof(request.names[1]));
		if (ioctl(firmware->device, ZFSIM_CREATE, &request) < 0)
			return error_set(error, negative_errno(), "cannot create %s and %s: %m",
					 cable->ends[0].name, cable->ends[1].name);
	}
	return ioctl(firmware->device, ZFSIM_SERVE, 0) < 0
		       ? error_set(error, negative_errno(), DEVICE ": %m")
		       : 0;
}

int serve(const char *scenario, struct error *error)
{
	static struct firmware firmware = { .waiter = -1, .answer_at = NEVER };
	int r;

	firmware.advanced_at = boot_now();
	firmware.world = (struct world){
		.now = firmware.advanced_at, .noise = 1, .on_wire = on_wire, .context = &firmware
	};
	firmware.script =
		(struct script){ .world = &firmware.world, .interval = SECOND, .is_live = true };
	r = script_load(&firmware.script, scenario, error);
	if (r < 0)
		return r;

	firmware.device = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (firmware.device < 0)
		return error_set(error, negative_errno(),
				 DEVICE ": %m; \"make lab\" gives a guest that has it");
	r = lay_cables(&firmware, error);
	if (r < 0)
		return r;
	tick(&firmware);

	firmware.control = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	(void)unlink(control_address.sun_path);
	if (firmware.control < 0 ||
	    bind(firmware.control, (const struct sockaddr *)&control_address,
		 sizeof(control_address)) < 0 ||
	    listen(firmware.control, 16) < 0)
		return error_set(error, negative_errno(), "%s: %m", control_address.sun_path);
	puts("ready");
	for (;;)
		run_once(&firmware);
}

int send_command(char **words, struct error *error)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	char line[MESSAGE_SIZE] = "", reply[MESSAGE_SIZE] = "";

	for (; *words; words++)
		TEXT_APPEND(line, "%s%s", line[0] ? " " : "", *words);
	if (fd < 0 ||
	    connect(fd, (const struct sockaddr *)&control_address, sizeof(control_address)) < 0)
		return error_set(error, negative_errno(), "no \"zfsim run\" is serving (%s: %m)",
				 control_address.sun_path);
	if (send(fd, line, strlen(line), MSG_NOSIGNAL) < 0 ||
	    recv(fd, reply, sizeof(reply) - 1, 0) <= 0)
		return error_set(error, -EIO, "zfsim did not answer");
	if (reply[0] != '+')
		return error_set(error, -EINVAL, "%s", reply + 1);
	fputs(reply + 1, stdout);
	return 0;
}
