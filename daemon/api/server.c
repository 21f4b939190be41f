// SPDX-License-Identifier: GPL-2.0-or-later
#include "api/server.h"

#include <libgen.h>
#include <stdarg.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "api/call.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "varlink/varlink.h"

#define MAX_CLIENTS 2048
/* Past this, only root and the daemon's own user get in. */
#define MAX_READERS 1536
/* Only an import needs large requests. */
#define MAX_READER_REQUEST (16 * KIB)
/* A subscriber that falls this far behind is cut off. */
#define MAX_BACKLOG (4 * MIB)
#define MAX_TOTAL_BACKLOG (128 * MIB)

struct api_client {
	struct server *server;
	LIST_ENTRY(api_client) link;
	int fd;
	uid_t uid;
	sd_event_source *source, *resume_source;
	struct varlink_buffer in, out;
	struct call *call; /* under way */
	bool input_ended, doomed;
};

struct server {
	struct loop *loop;
	const char *path;
	struct api api;
	int fd;
	sd_event_source *source;
	struct timer pause_timer;
	LIST_HEAD(, api_client) clients;
	size_t client_count, total_backlog;
};

static bool is_privileged(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static void call_free(struct call *call)
{
	if (call->client)
		call->client->call = NULL;
	json_decref(call->parameters);
	free(call);
}

static void client_free(struct api_client *client)
{
	/* A call that a worker has is freed when it comes back. */
	if (client->call && (client->call->on_record || client->call->on_drained))
		call_free(client->call);
	else if (client->call)
		client->call->client = NULL;

	LIST_REMOVE(client, link);
	client->server->client_count--;
	client->server->total_backlog -= varlink_buffer_size(&client->out);
	sd_event_source_disable_unref(client->source);
	sd_event_source_disable_unref(client->resume_source);
	close_cleanup(&client->fd);
	varlink_buffer_clear(&client->in);
	varlink_buffer_clear(&client->out);
	free(client);
}

/* The first message goes out at once. Those that follow it, a failure to send, and freeing are left
 * to the client's own turn of the loop. */
static void send_message(struct call *call, json_t *stolen)
{
	CLEANUP(json_decref) json_t *message = stolen;
	struct api_client *client = call->client;

	if (!client)
		return;

	size_t before = varlink_buffer_size(&client->out);

	client->doomed |= before > MAX_BACKLOG ||
			  (before && client->server->total_backlog > MAX_TOTAL_BACKLOG);
	if (!client->doomed && !call->oneway)
		varlink_queue(&client->out, message);
	if (!before && sd_event_source_get_enabled(client->resume_source, NULL) == 0)
		(void)varlink_flush(&client->out, client->fd);
	client->server->total_backlog += varlink_buffer_size(&client->out) - before;
	(void)sd_event_source_set_enabled(client->resume_source, SD_EVENT_ONESHOT);
}

void call_continue(struct call *call, json_t *stolen)
{
	send_message(call, json_pack("{so sb}", "parameters", stolen, "continues", true));
}

void call_reply(struct call *call, json_t *stolen)
{
	send_message(call, json_pack("{so}", "parameters", stolen));
	call_free(call);
}

void call_fail_varlink(struct call *call, const char *error, const char *key, const char *value)
{
	json_t *parameters = must(json_object());

	if (key)
		json_put(parameters, key, json_from_format("%s", value));
	send_message(call, json_pack("{ss so}", "error", error, "parameters", parameters));
	call_free(call);
}

static const char *error_of(int code)
{
	switch (code) {
	case -ENOENT:
		return VARLINK_INTERFACE ".NotFound";
	case -ENOTUNIQ:
		return VARLINK_INTERFACE ".Ambiguous";
	case -ENODATA:
		return VARLINK_INTERFACE ".NoData";
	case -EBUSY:
		return VARLINK_INTERFACE ".Busy";
	case -EPERM:
		return VARLINK_INTERFACE ".PermissionDenied";
	default:
		return VARLINK_INTERFACE ".Failed";
	}
}

void call_fail(struct call *call, int code, const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	call_fail_varlink(call, error_of(code), "message", message);
}

void call_fail_parameter(struct call *call, const char *name)
{
	call_fail_varlink(call, SERVICE ".InvalidParameter", "parameter", name);
}

bool call_get_time(struct call *call, const char *name, int64_t *value)
{
	const char *text = json_get_text(call->parameters, name);

	if (!text || timestamp_parse(text, value) == 0)
		return true;
	call_fail_parameter(call, name);
	return false;
}

static int begin_call(struct api_client *client)
{
	CLEANUP(json_decref) json_t *request = NULL;
	int r = varlink_take(&client->in,
			     is_privileged(client->uid) ? VARLINK_MAX_REQUEST : MAX_READER_REQUEST,
			     &request);

	if (r == 0)
		return 0;

	struct call *call = client->call = must_calloc(1, sizeof(*call));

	*call = (struct call){
		.api = &client->server->api,
		.client = client,
		.parameters = json_incref(json_object_get(request, "parameters")),
		.uid = client->uid,
		.privileged = is_privileged(client->uid),
		.wants_more = json_get_flag(request, "more"),
		.oneway = json_get_flag(request, "oneway"),
	};
	if (r > 0) {
		call->api->dispatch(call, json_get_text(request, "method"));
		return 1;
	}

	/* There is no telling where the next message would begin. */
	call_fail(call, r,
		  r == -EMSGSIZE ? "the request is too large" : "the request is not a JSON object");
	varlink_buffer_clear(&client->in);
	client->input_ended = true;
	return 1;
}

static void client_step(struct api_client *client)
{
	size_t before = varlink_buffer_size(&client->out);
	int r = varlink_flush(&client->out, client->fd);
	bool blocked = r == -EAGAIN;

	client->server->total_backlog -= before - varlink_buffer_size(&client->out);

	if (r == 0 && client->call && client->call->on_drained)
		TAKE(client->call->on_drained)(client->call);

	/* The next call waits until the last reply is out, which bounds a client's queue. */
	bool idle = r == 0 && !client->call && !client->doomed && !begin_call(client);

	if (client->doomed || (r < 0 && !blocked) || (idle && client->input_ended))
		client_free(client);
	else
		(void)sd_event_source_set_io_events(client->source, blocked ? EPOLLOUT
								    : idle  ? EPOLLIN
									    : 0);
}

static int on_client_resume(sd_event_source *source, void *context)
{
	client_step(context);
	return 0;
}

static int on_client_io(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct api_client *client = context;

	if (events & EPOLLIN) {
		int r = varlink_receive(&client->in, fd);

		client->input_ended |= r == 0;
		client->doomed |= r < 0 && r != -EAGAIN && r != -EINTR;
	} else if (events & (EPOLLHUP | EPOLLERR)) {
		client->doomed = true;
	}
	client_step(client);
	return 0;
}

static void take_connections(void *context)
{
	(void)sd_event_source_set_enabled(((struct server *)context)->source, SD_EVENT_ON);
}

static int on_connection(sd_event_source *source, int listen_fd, uint32_t events, void *context)
{
	CLEANUP(close) int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct server *server = context;
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	/* Out of descriptors, the socket stays readable, and would spin the loop. */
	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
		(void)sd_event_source_set_enabled(source, SD_EVENT_OFF);
		timer_set(&server->pause_timer, clock_boot() + 100 * MILLISECOND);
	}
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    server->client_count >= (is_privileged(peer.uid) ? MAX_CLIENTS : MAX_READERS))
		return 0;

	struct api_client *client =
		NEW(struct api_client, .server = server, .fd = fd, .uid = peer.uid);
	sd_event *loop = server->loop->event;

	fd = -1;
	LIST_INSERT_HEAD(&server->clients, client, link);
	server->client_count++;
	if (sd_event_add_io(loop, &client->source, client->fd, EPOLLIN, on_client_io, client) < 0 ||
	    sd_event_add_defer(loop, &client->resume_source, on_client_resume, client) < 0)
		client_free(client);
	return 0;
}

void server_on_stored(void *context, const struct record *record)
{
	struct server *server = context;
	struct api_client *client;

	LIST_FOREACH(client, &server->clients, link)
		if (client->call && client->call->on_record)
			client->call->on_record(client->call, record);
}

/* Only a socket that nobody listens on is removed. */
static int clear_stale_socket(const struct sockaddr_un *address, struct error *error)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const char *path = address->sun_path;
	struct stat status;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return error_set(error, -EEXIST, "%s exists, and is not a socket", path);
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 ||
	    errno != ECONNREFUSED)
		return error_set(error, -EADDRINUSE, "%s is in use by another zeroflapd", path);
	(void)unlink(path);
	return 0;
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		(void)setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int server_start(struct loop *loop, const char *path, struct server **ret, struct error *error)
{
	CLEANUP(free) char *folder = must(strdup(path));
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	int r = varlink_address(path, &address, error) ?: clear_stale_socket(&address, error);

	if (r < 0)
		return r;
	(void)mkdir(dirname(folder), 0755);
	raise_file_limit();

	/* Nobody can connect before listen(), so the mode is in time. */
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(path, 0660) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_set(error, negative_errno(), "cannot listen on %s: %m", path);

	struct server *server = *ret = NEW(struct server, .loop = loop, .path = path, .fd = fd);

	fd = -1;
	timer_init(&server->pause_timer, loop, take_connections, server);
	r = sd_event_add_io(loop->event, &server->source, server->fd, EPOLLIN, on_connection,
			    server);
	if (r >= 0)
		r = sd_event_source_set_enabled(server->source, SD_EVENT_OFF);
	return r < 0 ? error_set(error, r, "cannot listen on %s: %s", path, strerror(-r)) : 0;
}

void server_open(struct server *server, const struct api *api)
{
	server->api = *api;
	take_connections(server);
}

void server_free(struct server *server)
{
	if (!server)
		return;
	for (struct api_client *client = LIST_FIRST(&server->clients), *next; client;
	     client = next) {
		next = LIST_NEXT(client, link);
		(void)varlink_flush(&client->out, client->fd);
		client_free(client);
	}
	sd_event_source_disable_unref(server->source);
	timer_clear(&server->pause_timer);
	(void)unlink(server->path);
	close_cleanup(&server->fd);
	free(server);
}
