// SPDX-License-Identifier: GPL-2.0-or-later
/* zeroflap-query answers one request at a time. A request is a line, and its reply is a JSON object
 * that ends with a NUL byte. */
#include <fnmatch.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/text.h"
#include "base/version.h"
#include "capture/process.h"
#include "services/service.h"
#include "varlink/varlink.h"

#define EXIT_USAGE 2
#define HEX "[0-9a-f]"
#define BUS_AND_SLOT ":" HEX HEX ":[01]" HEX ".[0-7]"
#define LAST_DOWN " last-down"

static const char usage[] =
	"Usage: zeroflap-query firmware|neighbour|jobs [OPTION]...\n"
	"Answer zeroflapd's questions that need rights which it lacks. systemd starts it when\n"
	"there is one.\n"
	"\n"
	"  firmware         run mlxlink or mstlink, with fixed options that change nothing\n"
	"  neighbour        ask the InfiniBand switch for its name and our port's errors\n"
	"  jobs             tell which Slurm job or Kubernetes pod a process belongs to\n"
	"\n"
	"  --socket PATH    listen there, and not on a socket from systemd\n"
	"  --tool PATH      mlxlink or mstlink, if it is not in a usual place\n"
	"  --timeout TIME   after which the tool is killed; default 20s, at most 30s\n"
	"  --help, --version\n";

struct service {
	bool is_firmware, is_jobs;
	const char *socket_path;
	struct tool_options tool;
};

/* A domain has five digits behind Intel's VMD. */
static bool is_pci_address(const char *text)
{
	return !fnmatch(HEX HEX HEX HEX BUS_AND_SLOT, text, 0) ||
	       !fnmatch(HEX HEX HEX HEX HEX BUS_AND_SLOT, text, 0);
}

static int answer_job(const char *line, json_t *reply, struct error *error)
{
	if (!*line || strlen(line) > 9 || line[strspn(line, "0123456789")])
		return error_set(error, -EINVAL, "a request is a line with the id of a process");
	json_put(reply, "job", job_of_process((pid_t)strtol(line, NULL, 10)));
	return 0;
}

static int answer(const struct service *service, int client, json_t *reply, struct error *error)
{
	char line[32] = "";
	ssize_t size = recv(client, line, sizeof(line) - 1, 0);
	struct request request = { .address = line };

	if (size > 0 && strcspn(line, "\n") == (size_t)size - 1 && line[size - 1] == '\n')
		line[size - 1] = '\0';
	else
		line[0] = '\0';
	if (service->is_jobs)
		return answer_job(line, reply, error);

	char *rest = line + strcspn(line, " ");

	request.last_down = service->is_firmware && text_equal(rest, LAST_DOWN);
	if (request.last_down)
		*rest = '\0';
	if (!is_pci_address(line))
		return error_set(error, -EINVAL,
				 "a request is a line with a PCI address, such as 0000:1a:00.0");
	/* It has given up while it waited for its turn. */
	if (poll(&(struct pollfd){ .fd = client }, 1, 0) > 0)
		return error_set(error, -EPIPE, "the client has left");
	return service->is_firmware ? mlxlink_ask(&request, &service->tool, reply, error)
				    : mad_ask_neighbour(&request, reply, error);
}

static void serve(const struct service *service, int client)
{
	static const struct timeval patience = { .tv_sec = 2 };
	CLEANUP(json_decref) json_t *reply = must(json_object());
	struct varlink_buffer out = {};
	struct error error;

	(void)setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	(void)setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (answer(service, client, reply, &error) < 0)
		json_put_text(reply, "error", error.message);
	varlink_queue(&out, reply);
	(void)varlink_flush(&out, client);
	varlink_buffer_clear(&out);
}

static int open_listener(const char *path, struct error *error)
{
	struct sockaddr_un address;
	struct stat status;

	if (!path && sd_listen_fds(true) != 1)
		return error_set(error, -EINVAL, "systemd has passed no socket; try --help");
	if (!path)
		return SD_LISTEN_FDS_START;
	if (varlink_address(path, &address, error) < 0)
		return -ENAMETOOLONG;
	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		(void)unlink(path);

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	mode_t mask = umask(0117);
	bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

	umask(mask);
	if (!bound || listen(fd, 8) < 0)
		return error_set(error, negative_errno(), "cannot listen on %s: %m", path);
	return fd;
}

static int run(const struct service *service, struct error *error)
{
	int listener = open_listener(service->socket_path, error);

	if (listener < 0)
		return listener;
	signal(SIGCHLD, SIG_DFL);
	for (;;) {
		(void)poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1);

		CLEANUP(close) int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (client >= 0)
			serve(service, client);
		else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
			return error_set(error, negative_errno(), "cannot accept a client: %m");
	}
}

static int refuse(const char *why, int status)
{
	fprintf(stderr, "zeroflap-query: %s\n", why);
	return status;
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "tool", required_argument, NULL, 't' },
		{ "timeout", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	struct service service = { .tool.timeout_us = 20 * SECOND };
	int64_t *timeout_us = &service.tool.timeout_us;
	struct error error;

	for (int option; (option = getopt_long(argc, argv, "h", long_options, NULL)) != -1;)
		switch (option) {
		case 's':
			service.socket_path = optarg;
			break;
		case 't':
			if (optarg[0] != '/' || strchr(optarg, '\''))
				return refuse("--tool takes an absolute path without quotes",
					      EXIT_USAGE);
			service.tool.path = optarg;
			break;
		case 'o':
			if (duration_parse(optarg, timeout_us) < 0 || *timeout_us <= 0 ||
			    *timeout_us > 30 * SECOND)
				return refuse("--timeout takes a time of up to 30s", EXIT_USAGE);
			break;
		case 'h':
		case 'V':
			fputs(option == 'h' ? usage : "zeroflap-query " ZEROFLAP_VERSION "\n",
			      stdout);
			return EXIT_SUCCESS;
		default:
			return refuse("try --help", EXIT_USAGE);
		}

	service.is_firmware = text_equal(argv[optind], "firmware");
	service.is_jobs = text_equal(argv[optind], "jobs");
	if (optind != argc - 1 ||
	    !(service.is_firmware || service.is_jobs || text_equal(argv[optind], "neighbour")))
		return refuse("say \"firmware\", \"neighbour\" or \"jobs\"; try --help",
			      EXIT_USAGE);
	(void)run(&service, &error);
	return refuse(error.message, EXIT_FAILURE);
}
