// SPDX-License-Identifier: GPL-2.0-or-later
/* Bytes from a client, to a whole daemon in this process. It keeps its state from one input to the
 * next, in the working directory, and watches only the veth port that run.sh makes for it. */
#include "varlink/varlink.h"

#include <sys/socket.h>

#include "fuzz.h"
#include "manager.h"

#define SOCKET "fuzz.sock"
/* Some calls never end, so a client leaves once the daemon has been idle for this long. */
#define PATIENCE_US (20 * MILLISECOND)

static struct manager *manager;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const char *const patterns[] = { "fuzz0", NULL };
	struct options options = { "state", SOCKET, patterns, "/dev/null" };
	struct config config = config_default();
	struct error error;

	config.ring_bytes = 4 * MIB;
	if (manager_new(&config, NULL, &options, &manager, &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		abort();
	}
	while (!manager->loop.ready)
		REQUIRE(sd_event_run(manager->loop.event, UINT64_MAX) >= 0);
	return 0;
}

static void check_replies(struct varlink_buffer *in)
{
	for (;;) {
		CLEANUP(json_decref) json_t *reply = NULL;
		int r = varlink_take(in, VARLINK_MAX_REPLY, &reply);

		if (r == 0)
			return;
		REQUIRE(r > 0 && json_is_object(json_object_get(reply, "parameters")));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const struct sockaddr_un address = { AF_UNIX, SOCKET };
	struct varlink_buffer in = {};
	int received, busy;

	REQUIRE(connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0);
	REQUIRE(send(fd, data, size, 0) == (ssize_t)size && shutdown(fd, SHUT_WR) == 0);
	do {
		busy = sd_event_run(manager->loop.event, PATIENCE_US);
		REQUIRE(busy >= 0);
		received = varlink_receive(&in, fd);
		check_replies(&in);
	} while (received > 0 || (received == -EAGAIN && busy));
	varlink_buffer_clear(&in);
	return 0;
}
