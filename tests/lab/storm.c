// SPDX-License-Identifier: GPL-2.0-or-later
/* Plays zfsim's firmware to make edges as fast as asked, and accounts for them as a subscriber of
 * zeroflap.ko. Half way, one more cable has its only edge. Prints the totals as JSON.
 *
 *   storm PORTS EDGES RATE BUFFER-KIB [paused]
 *
 * RATE is in edges a second, or 0 for no limit. A paused subscriber reads only when the module
 * has announced the last edge.
 */
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "../../tools/zfsim/driver/zfsim_ioctl.h"
#include "base/text.h"
#include "core/clock.h"
#include "kernel/kmod.h"

#define ALL_SLICES 0xff

struct tally {
	uint32_t changes; /* the sum of the port's carrier counters, as last heard */
	long timed, inferred, lost;
};

struct storm {
	long cables, edges, rate; /* cable number `cables` is the quiet one */
	int firmware;
	bool lit[ZFSIM_MAX_PORTS / 2];
	long injected[ZFSIM_MAX_PORTS / 2]; /* on each end */
	double seconds;
	atomic_bool finished;

	struct kernel *kernel;
	struct netlink *listener;
	struct family family;
	struct tally ports[ZFSIM_MAX_PORTS];
	uint64_t seq, events_lost;
	long overruns;
	bool behind;
};

static void check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "storm: cannot %s: %m\n", what);
		exit(EXIT_FAILURE);
	}
}

static void set_wire(struct storm *storm, long cable, bool lit)
{
	struct zfsim_wire wire = { .cable = cable, .slices_up = lit ? ALL_SLICES : 0 };

	check(ioctl(storm->firmware, ZFSIM_WIRE, &wire), "switch a cable");
	storm->lit[cable] = lit;
}

static void create_cable(struct storm *storm, long number)
{
	struct zfsim_cable cable = { .cable = number, .lanes = 8, .personality = ZFSIM_MLX5 };
	CLEANUP(close) int any_socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	for (int end = 0; end < 2; end++)
		snprintf(cable.names[end], sizeof(cable.names[end]), "sim%ld", 2 * number + end);
	check(ioctl(storm->firmware, ZFSIM_CREATE, &cable), "create a cable");
	for (int end = 0; end < 2; end++) {
		struct ifreq request = { .ifr_flags = IFF_UP };

		memcpy(request.ifr_name, cable.names[end], IFNAMSIZ);
		check(ioctl(any_socket, SIOCSIFFLAGS, &request), "open a port");
	}
	set_wire(storm, number, true);
}

static void toggle(struct storm *storm, long cable)
{
	set_wire(storm, cable, !storm->lit[cable]);
	storm->injected[cable]++;
}

static void *inject(void *context)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct storm *storm = context;
	long toggles = storm->edges / 2;
	int64_t start = clock_boot();

	for (long n = 0; n < toggles; n++) {
		int64_t early_us =
			storm->rate ? start + n * 2000000 / storm->rate - clock_boot() : 0;

		if (early_us > 1000)
			usleep(early_us);
		toggle(storm, nrand48(seed) % storm->cables);
		if (n == toggles / 2)
			toggle(storm, storm->cables);
	}
	storm->seconds = (double)(clock_boot() - start) / 1e6;
	storm->finished = true;
	return NULL;
}

/* NULL for a port that is not ours. */
static struct tally *tally_of(struct storm *storm, const struct nlattr *nest, uint32_t *ret_changes)
{
	struct attributes port = attributes_of_nest(nest);
	char name[IFNAMSIZ];

	ATTRIBUTE_STRING(name, port.of[ZEROFLAP_A_PORT_IFNAME]);
	if (strncmp(name, "sim", 3) != 0)
		return NULL;
	*ret_changes = attribute_number(port.of[ZEROFLAP_A_PORT_CARRIER_DOWNS], 0) +
		       attribute_number(port.of[ZEROFLAP_A_PORT_CARRIER_UPS], 0);
	return &storm->ports[strtoul(name + 3, NULL, 10) % ZFSIM_MAX_PORTS];
}

static void on_event(const struct nlmsghdr *message, void *context)
{
	struct attributes event = attributes_of_generic(message);
	uint64_t seq = attribute_number(event.of[ZEROFLAP_A_EVENT_SEQ], 0);
	uint64_t lost = attribute_number(event.of[ZEROFLAP_A_EVENT_LOST], 0);
	uint64_t timing = attribute_number(event.of[ZEROFLAP_A_EVENT_TIMING], 0);
	struct storm *storm = context;
	uint32_t changes;

	if (seq != storm->seq + 1 + lost) {
		storm->behind |= seq > storm->seq;
		return;
	}
	storm->seq = seq;
	storm->events_lost += lost;

	struct tally *port = tally_of(storm, event.of[ZEROFLAP_A_EVENT_PORT], &changes);
	uint32_t count = attribute_number(event.of[ZEROFLAP_A_EVENT_COUNT], 1);

	if (!port || !timing)
		return;
	*(timing == ZEROFLAP_TIMING_EDGE ? &port->timed : &port->inferred) += count;
	port->lost += (int32_t)(changes - port->changes - count);
	port->changes = changes;
}

/* What the counters have gained without an event was lost. */
static void on_port(const struct nlmsghdr *message, void *context)
{
	uint32_t changes;
	struct tally *port = tally_of(
		context, attributes_of_generic(message).of[ZEROFLAP_A_EVENT_PORT], &changes);

	if (port) {
		port->lost += (int32_t)(changes - port->changes);
		port->changes = changes;
	}
}

static void dump(struct storm *storm, uint8_t command, netlink_handler handler)
{
	struct nlmsghdr *message = netlink_begin_generic(storm->kernel->generic, storm->family.id,
							 command, NLM_F_DUMP);

	if (command == ZEROFLAP_CMD_EVENT_GET)
		mnl_attr_put_u64(message, ZEROFLAP_A_EVENT_SEQ, storm->seq + 1);
	check(netlink_talk(storm->kernel->generic, handler, storm), "dump");
}

/* Returns whether there was anything to read. */
static bool listen_once(struct storm *storm)
{
	struct pollfd readable = { mnl_socket_get_fd(storm->listener->socket), POLLIN, 0 };
	int r = netlink_receive(storm->listener, on_event, storm);

	if (r == -ENOBUFS) {
		storm->overruns++;
		storm->behind = true;
	}
	if (r != -EAGAIN)
		return true;
	if (storm->behind) {
		storm->behind = false;
		dump(storm, ZEROFLAP_CMD_EVENT_GET, on_event);
	}
	(void)poll(&readable, 1, 100);
	return false;
}

/* Whether the module has announced all edges. The test's timeout ends a wait that is in vain. */
static bool all_announced(struct storm *storm, const struct tally *before)
{
	CLEANUP(free) struct storm *now = must_calloc(1, sizeof(*now));

	now->kernel = storm->kernel;
	now->family = storm->family;
	dump(now, ZEROFLAP_CMD_PORT_GET, on_port);
	for (long i = 0; i < 2 * (storm->cables + 1); i++)
		if (now->ports[i].changes - before[i].changes < storm->injected[i / 2])
			return false;
	return true;
}

static void on_first_state(const struct nlmsghdr *message, void *context)
{
	struct attributes port =
		attributes_of_nest(attributes_of_generic(message).of[ZEROFLAP_A_EVENT_PORT]);
	struct storm *storm = context;
	uint32_t changes;
	struct tally *tally =
		tally_of(storm, attributes_of_generic(message).of[ZEROFLAP_A_EVENT_PORT], &changes);

	if (tally) {
		tally->changes = changes;
		storm->behind |= !port.of[ZEROFLAP_A_PORT_LINK];
	}
}

static void subscribe(struct storm *storm, int buffer_size)
{
	uint64_t epoch;

	check(kernel_open(&storm->kernel) ?: kernel_find_families(storm->kernel, &storm->family),
	      "find the family");
	do {
		storm->behind = false;
		dump(storm, ZEROFLAP_CMD_PORT_GET, on_first_state);
	} while (storm->behind);

	check(netlink_open(NETLINK_GENERIC, true, &storm->listener)
		      ?: netlink_join(storm->listener, storm->family.group),
	      "subscribe");
	check(setsockopt(mnl_socket_get_fd(storm->listener->socket), SOL_SOCKET, SO_RCVBUFFORCE,
			 &buffer_size, sizeof(buffer_size)),
	      "size the buffer");
	check(kmod_get_log(storm->kernel, storm->family.id, &epoch, &storm->seq), "get the log");
}

static void report(const struct storm *storm)
{
	printf("{\"seconds\": %.2f, \"overruns\": %ld, \"events_lost\": %lu, \"ports\": [",
	       storm->seconds, storm->overruns, (unsigned long)storm->events_lost);
	for (long i = 0; i < 2 * (storm->cables + 1); i++)
		printf("%s{\"injected\": %ld, \"timed\": %ld, \"inferred\": %ld, \"lost\": %ld}",
		       i ? ", " : "", storm->injected[i / 2], storm->ports[i].timed,
		       storm->ports[i].inferred, storm->ports[i].lost);
	puts("]}");
}

int main(int argc, char **argv)
{
	static struct tally before[ZFSIM_MAX_PORTS];
	static struct storm storm;
	bool paused = argc > 5;
	pthread_t injector;

	storm.cables = argc < 5 ? 0 : strtol(argv[1], NULL, 10) / 2;
	if (storm.cables < 1 || storm.cables >= ZFSIM_MAX_PORTS / 2) {
		fputs("usage: storm PORTS EDGES RATE BUFFER-KIB [paused]\n", stderr);
		return 2;
	}
	storm.edges = strtol(argv[2], NULL, 10);
	storm.rate = strtol(argv[3], NULL, 10);
	storm.firmware = open("/dev/zfsim", O_RDWR | O_CLOEXEC);
	check(storm.firmware, "open /dev/zfsim");
	for (long cable = 0; cable <= storm.cables; cable++)
		create_cable(&storm, cable);
	subscribe(&storm, (int)strtol(argv[4], NULL, 10) * 1024);
	memcpy(before, storm.ports, sizeof(before));

	errno = pthread_create(&injector, NULL, inject, &storm);
	check(-errno, "start a thread");
	while (!paused && !storm.finished)
		listen_once(&storm);
	pthread_join(injector, NULL);

	while (!all_announced(&storm, before)) {
		while (!paused && listen_once(&storm))
			;
		usleep(10000);
	}
	while (listen_once(&storm))
		;
	dump(&storm, ZEROFLAP_CMD_PORT_GET, on_port);
	report(&storm);
	return EXIT_SUCCESS;
}
