// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>
#include <malloc.h>

#include "base/version.h"
#include "core/log.h"
#include "manager.h"
#include "reload.h"
#include "varlink/varlink.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/zeroflap"
#define EXIT_USAGE 2

static const char usage[] =
	"Usage: zeroflapd [OPTION]...\n"
	"Record every link flap and the optics' readings, and apply policy. Runs in the "
	"foreground.\n"
	"\n"
	"  --config FILE    default " DEFAULT_CONFIG ", if it exists\n"
	"  --state-dir DIR  default " DEFAULT_STATE_DIRECTORY "\n"
	"  --socket PATH    default " VARLINK_DEFAULT_SOCKET "\n"
	"  --port GLOB      watch the ports whose name or id matches, and not every physical\n"
	"                   port; may be repeated\n"
	"  --check-config   check the configuration and exit\n"
	"  --help, --version\n"
	"\n"
	"SIGHUP reloads the configuration.\n"
	"Example: zeroflapd --port 'ens*'\n";

static int run(const struct options *options, bool check_only, struct error *error)
{
	CLEANUP(manager_free) struct manager *manager = NULL;
	CLEANUP(json_decref) json_t *priors = NULL;
	struct config config;
	int r = reload_read(options->config_path, &config, &priors, error);

	if (r < 0 || check_only)
		return r;
	r = manager_new(&config, priors, options, &manager, error);
	if (r < 0)
		return r;
	r = sd_event_loop(manager->loop.event);
	return r < 0 ? error_set(error, r, "the event loop failed: %s", strerror(-r)) : 0;
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "state-dir", required_argument, NULL, 'd' },
		{ "socket", required_argument, NULL, 's' },
		{ "port", required_argument, NULL, 'p' },
		{ "check-config", no_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	CLEANUP(free) const char **patterns = must_calloc(argc + 1, sizeof(char *));
	struct options options = { DEFAULT_STATE_DIRECTORY, VARLINK_DEFAULT_SOCKET, patterns,
				   NULL };
	size_t pattern_count = 0;
	bool check_only = false;
	struct error error;

	for (int option; (option = getopt_long(argc, argv, "h", long_options, NULL)) != -1;)
		switch (option) {
		case 'c':
			options.config_path = optarg;
			break;
		case 'd':
			options.state_directory = optarg;
			break;
		case 's':
			options.socket_path = optarg;
			break;
		case 'p':
			patterns[pattern_count++] = optarg;
			break;
		case 't':
			check_only = true;
			break;
		case 'h':
		case 'V':
			fputs(option == 'h' ? usage : "zeroflapd " ZEROFLAP_VERSION "\n", stdout);
			return EXIT_SUCCESS;
		default:
			fputs("Try \"zeroflapd --help\".\n", stderr);
			return EXIT_USAGE;
		}

	log_init();
	if (optind < argc) {
		log_error("unexpected argument \"%s\"; try --help", argv[optind]);
		return EXIT_USAGE;
	}
	/* The threads free what the others allocate, so more arenas would only hold more memory. */
	mallopt(M_ARENA_MAX, 1);
	if (run(&options, check_only, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
