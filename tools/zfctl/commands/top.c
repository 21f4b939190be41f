// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "command.h"

#define RECENT_EVENTS 8

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	if (number != SIGWINCH)
		interrupted = true;
}

/* With a new connection each time, the view outlasts a restart of the daemon. */
static int draw(struct invocation *invocation, bool on_terminal)
{
	CLEANUP(json_decref) json_t *everything = must(json_object());
	CLIENT(client, invocation);
	const json_t *status = client_ask(&client, "Status", NULL),
		     *daemon = json_object_get(status, "daemon");

	if (on_terminal)
		fputs("\033[H\033[J", stdout);
	if (!status || invocation->json)
		return client_print(&client, status, NULL);
	printf("%s  %s%s\n\n", text_at(daemon, "host", "").text,
	       time_at(daemon, "time", "%F %T").text, on_terminal ? "  (q quits)" : "");
	status_print(status);
	putchar('\n');
	return events_print(&client, everything, RECENT_EVENTS);
}

static void wait_for_key(void)
{
	struct pollfd keys = { .fd = STDIN_FILENO, .events = POLLIN };
	char key;

	if (poll(&keys, isatty(STDIN_FILENO), 1000) > 0 &&
	    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
		interrupted = true;
}

static int run(struct invocation *invocation)
{
	struct sigaction action = { .sa_handler = on_signal };
	struct termios before, raw;

	if (invocation->json || !isatty(STDOUT_FILENO))
		return draw(invocation, false);

	bool has_keys = tcgetattr(STDIN_FILENO, &before) == 0;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGWINCH, &action, NULL);
	if (has_keys) {
		raw = before;
		raw.c_lflag &= ~(ICANON | ECHO);
		(void)tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	}
	/* A frame goes out whole, on the other screen, with no cursor. */
	setvbuf(stdout, NULL, _IOFBF, 64 * KIB);
	fputs("\033[?1049h\033[?25l", stdout);

	int r = draw(invocation, true);

	while (r == 0 && !interrupted) {
		(void)fflush(stdout);
		wait_for_key();
		if (!interrupted && draw(invocation, true) < 0)
			puts(invocation->error.message);
	}
	fputs("\033[?25h\033[?1049l", stdout);
	if (has_keys)
		(void)tcsetattr(STDIN_FILENO, TCSANOW, &before);
	return r;
}

const struct command top_command = {
	.name = "top",
	.synopsis = "",
	.summary = "Watch the status and the latest events, refreshed every second",
	.help = "Press q to quit. Into a pipe, or with --json, it prints once.\n\nExample: zfctl "
		"top\n",
	.run = run,
};
