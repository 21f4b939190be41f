// SPDX-License-Identifier: GPL-2.0-or-later
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>

#include "cli/output.h"
#include "command.h"
#include "zfctl/render/prometheus.h"

#define USUAL_HOST "127.0.0.1"
#define USUAL_PORT "9587"
#define MAX_CONNECTIONS 64
#define MAX_CONNECTIONS_PER_PEER 16
#define IDLE_TIMEOUT_S 10
#define DAEMON_TIMEOUT_MS 3000

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* Without the daemon it gives zeroflap_up 0, and fails. `ret` is set either way. */
static int scrape(struct invocation *invocation, char **ret)
{
	CLEANUP(client)
	struct client client = { .invocation = invocation, .timeout_ms = DAEMON_TIMEOUT_MS };
	CLEANUP(json_decref)
	json_t *families = prometheus_families(client_ask(&client, "Status", NULL));
	size_t size;
	CLEANUP(fclose) FILE *out = must(open_memstream(ret, &size));

	if (invocation->json)
		json_print_line(families, out);
	else
		prometheus_print(families, out);
	return client.result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	bool reads = text_equal(method, "GET") || text_equal(method, "HEAD");
	unsigned code = !reads			      ? MHD_HTTP_METHOD_NOT_ALLOWED
			: text_equal(url, "/metrics") ? MHD_HTTP_OK
						      : MHD_HTTP_NOT_FOUND;
	char *body = NULL;

	*upload_size = 0;
	if (code == MHD_HTTP_OK)
		(void)scrape(context, &body);
	else
		body = must_format("Try GET /metrics\n");

	struct MHD_Response *response =
		must(MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE));

	(void)MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				      "text/plain; version=0.0.4; charset=utf-8");

	enum MHD_Result result = MHD_queue_response(connection, code, response);

	MHD_destroy_response(response);
	return result;
}

/* An IPv6 socket takes IPv4 too, but a kernel can be without IPv6. */
static const char *every_address(void)
{
	CLEANUP(close) int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 ? "::" : "0.0.0.0";
}

/* "9587", "10.0.0.5:9587" or "[::]:9587". As with other exporters, ":9587" is every address. */
static int parse_address(const char *text, struct addrinfo **ret, struct error *error)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int brackets = colon && text[0] == '[' && colon[-1] == ']';
	CLEANUP(free)
	char *host = !colon	     ? must_format(USUAL_HOST)
		     : colon == text ? must_format("%s", every_address())
				     : must_format("%.*s", (int)(colon - text) - 2 * brackets,
						   text + brackets);

	if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX)
		return error_set(error, -EUSAGE,
				 "--listen: \"%s\" is not like " USUAL_PORT ", 10.0.0.5:" USUAL_PORT
				 " or [::]:" USUAL_PORT,
				 text);

	int r = getaddrinfo(host, port, &hints, ret);

	return r ? error_set(error, -EUSAGE, "--listen: %s: %s", host, gai_strerror(r)) : 0;
}

static int listen_on(const char *text, struct error *error)
{
	CLEANUP(freeaddrinfo) struct addrinfo *address = NULL;
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	int r = parse_address(text, &address, error);

	if (r < 0)
		return r;

	CLEANUP(close) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* Whatever net.ipv6.bindv6only says. */
	if (text[0] == ':')
		(void)setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, address->ai_addr, address->ai_addrlen) < 0 ||
	    listen(fd, MAX_CONNECTIONS) < 0 ||
	    getsockname(fd, address->ai_addr, &address->ai_addrlen) < 0)
		return error_set(error, negative_errno(), "cannot listen on %s: %m", text);
	(void)getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port,
			  sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	fprintf(stderr,
		address->ai_family == AF_INET6 ? "Serving http://[%s]:%s/metrics\n"
					       : "Serving http://%s:%s/metrics\n",
		host, port);
	r = fd;
	fd = -1;
	return r;
}

/* Until SIGINT or SIGTERM. One thread answers, so the daemon is asked for at most one status at a
 * time. */
static int serve(struct invocation *invocation, const char *address)
{
	sigset_t stop;
	int received;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	(void)sigprocmask(SIG_BLOCK, &stop, NULL);

	int fd = listen_on(address, &invocation->error);

	if (fd < 0)
		return fd;

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, invocation,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_PEER,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);

	if (!server)
		return error_set(&invocation->error, -EIO, "cannot start the HTTP server");
	(void)sigwait(&stop, &received);
	MHD_stop_daemon(server);
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *listen = invocation->options[OPTION_LISTEN],
		   *path = invocation->options[OPTION_OUTPUT];

	if (invocation->operands[0] && (!listen || *listen))
		return usage_error(invocation);
	if (listen && (path || invocation->json))
		return error_set(&invocation->error, -EUSAGE,
				 "--listen goes with neither --output nor --json");
	if (listen)
		return serve(invocation, *listen ? listen : invocation->operands[0] ?: USUAL_PORT);

	CLEANUP(free) char *text = NULL;
	int r = scrape(invocation, &text);

	/* node_exporter must never see half a file, nor yesterday's health. */
	if (path)
		return output_replace(path, text, &invocation->error) ?: r;
	fputs(text, stdout);
	return r;
}

const struct command metrics_command = {
	.name = "metrics",
	.synopsis = "[--output FILE | --listen [[ADDRESS:]PORT]]",
	.summary = "Print or serve metrics for Prometheus",
	.help = "It needs only to read the daemon's socket. Without the daemon it gives "
		"zeroflap_up 0.\n\n"
		"  --output FILE   replace the file at once, for node_exporter's textfile "
		"collector\n"
		"  --listen        serve /metrics, on " USUAL_HOST ":" USUAL_PORT
		" unless told otherwise\n\n"
		"Example: zfctl metrics --listen 10.0.0.5:" USUAL_PORT "\n",
	.options = TAKES(LISTEN) | TAKES(OUTPUT),
	.most_operands = 1,
	.run = run,
};
