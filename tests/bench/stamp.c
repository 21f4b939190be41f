// SPDX-License-Identifier: GPL-2.0-or-later
/* Hears of link changes in one of several ways, and prints each message after the boot time, in
 * microseconds, at which it came. The first line has the wall time in place of a message.
 *
 *   stamp netlink      zeroflap.ko's events, as "PORT up|down|closed BOOT-US"
 *   stamp varlink      the daemon's answers to Monitor
 *   stamp lines        standard input
 *   stamp poll FILE    the file's first line, once a second
 */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/text.h"
#include "core/clock.h"
#include "kernel/kmod.h"
#include "varlink/varlink.h"

static volatile sig_atomic_t stopping;

static void on_signal(int number)
{
	stopping = true;
}

static void check(int result, const char *what)
{
	if (result) {
		fprintf(stderr, "stamp: cannot %s\n", what);
		exit(EXIT_FAILURE);
	}
}

static void on_event(const struct nlmsghdr *message, void *context)
{
	int64_t now = clock_boot();
	struct kmod_event event;

	if (!kmod_parse_event(message, &event))
		return;
	image_clear(&event.evidence.image);
	if (event.type == ZEROFLAP_EVENT_TYPE_LINK_DOWN ||
	    event.type == ZEROFLAP_EVENT_TYPE_LINK_UP ||
	    (event.type == ZEROFLAP_EVENT_TYPE_PORT_CHANGE && !event.link.admin_up))
		printf("%ld %s %s %ld\n", (long)now, event.link.name,
		       !event.link.admin_up ? "closed"
		       : event.link.up	    ? "up"
					    : "down",
		       (long)event.boot_us);
}

static void hear_netlink(void)
{
	struct netlink *listener = NULL;
	struct kernel *kernel = NULL;
	struct family family = {};

	check(kernel_open(&kernel) ?: kernel_find_families(kernel, &family), "find the family");
	check(netlink_open(NETLINK_GENERIC, true, &listener)
		      ?: netlink_join(listener, family.group),
	      "subscribe");

	struct pollfd readable = { mnl_socket_get_fd(listener->socket), POLLIN, 0 };

	while (!stopping && poll(&readable, 1, -1) > 0)
		(void)netlink_receive(listener, on_event, NULL);
	netlink_free(listener);
	kernel_free(kernel);
}

static void hear_stream(FILE *stream, int delimiter)
{
	CLEANUP(free) char *message = NULL;
	size_t room = 0;

	for (ssize_t length;
	     !stopping && (length = getdelim(&message, &room, delimiter, stream)) > 0;)
		printf("%ld %.*s\n", (long)clock_boot(), (int)length - 1, message);
}

static void hear_varlink(void)
{
	static const char call[] = "{\"method\":\"" VARLINK_INTERFACE ".Monitor\",\"more\":true}";
	CLEANUP(fclose)
	FILE *stream = must(fdopen(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "r"));
	struct sockaddr_un address = { AF_UNIX, VARLINK_DEFAULT_SOCKET };

	check(connect(fileno(stream), (struct sockaddr *)&address, sizeof(address)), "connect");
	check(write(fileno(stream), call, sizeof(call)) != sizeof(call), "subscribe");
	hear_stream(stream, '\0');
}

static void poll_file(const char *path)
{
	for (; !stopping; sleep(1)) {
		CLEANUP(fclose) FILE *file = must(fopen(path, "re"));

		hear_stream(file, '\n');
	}
}

int main(int argc, char **argv)
{
	struct moment_us now = clock_now();

	/* Without SA_RESTART, so that the wait ends and the output is flushed. */
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	printf("%ld %ld\n", (long)now.boot, (long)now.wall);
	if (argc == 2 && text_equal(argv[1], "netlink"))
		hear_netlink();
	else if (argc == 2 && text_equal(argv[1], "varlink"))
		hear_varlink();
	else if (argc == 2 && text_equal(argv[1], "lines"))
		hear_stream(stdin, '\n');
	else if (argc == 3 && text_equal(argv[1], "poll"))
		poll_file(argv[2]);
	else
		check(-1, "tell what to hear: netlink, varlink, lines or poll FILE");
	return EXIT_SUCCESS;
}
