// SPDX-License-Identifier: GPL-2.0-or-later
#include "sources/query.h"

#include <sys/socket.h>

#include "base/text.h"

/* The service gives up sooner, unless it is stuck itself. */
#define TIMEOUT (40 * SECOND)
#define MAX_REPLY (2 * MIB)

static struct port *hang_up(struct query *query)
{
	query->source = sd_event_source_disable_unref(query->source);
	varlink_buffer_clear(&query->in);
	if (query->port)
		query->port->holds--;
	return TAKE(query->port);
}

static void finish(struct query *query, const json_t *reply)
{
	struct port *port = hang_up(query);

	timer_set(&query->timer, NEVER);
	query->link_changed =
		port->link_changes != query->link_changes || port->link.up != query->was_up;
	if (port->present)
		query->done(query->context, port, reply);
}

static void fail(void *context)
{
	struct query *query = context;
	CLEANUP(json_decref) json_t *reply = must(json_object());

	json_put_text(reply, "error", query->failure.message);
	finish(query, reply);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct query *query = context;
	CLEANUP(json_decref) json_t *reply = NULL;
	int size = varlink_receive(&query->in, fd);
	int r = size > 0 ? varlink_take(&query->in, MAX_REPLY, &reply) : size ?: -ECONNRESET;

	if (r > 0) {
		finish(query, reply);
	} else if (r < 0 && r != -EAGAIN) {
		error_describe(&query->failure, "zeroflap-%s.service gave no answer: %s",
			       query->service, strerror(-r));
		fail(query);
	}
	return 0;
}

static int send_request(struct query *query, const char *path, const char *line)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	int r = varlink_address(path, &address, &query->failure);

	if (r < 0)
		return r;
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    send(fd, line, strlen(line), MSG_NOSIGNAL) < 0)
		return negative_errno();
	r = sd_event_add_io(query->loop->event, &query->source, fd, EPOLLIN, on_readable, query);
	if (r < 0)
		return r;
	fd = -1;
	return sd_event_source_set_io_fd_own(query->source, true);
}

void query_start(struct query *query, const char *socket_path, struct port *port,
		 const char *suffix)
{
	CLEANUP(free) char *line = must_format("%s%s\n", port->link.device, suffix);
	int r = send_request(query, socket_path, line);

	query->port = port;
	query->asked_us = clock_boot();
	query->link_changes = port->link_changes;
	query->was_up = port->link.up;
	port->holds++;
	if (r < 0)
		error_describe(&query->failure,
			       "cannot reach %s: %s; is zeroflap-%s.socket started?", socket_path,
			       strerror(-r), query->service);
	else
		error_describe(&query->failure, "zeroflap-%s.service did not answer in %s",
			       query->service, duration_format(TIMEOUT).text);
	timer_set(&query->timer, r < 0 ? 0 : query->asked_us + TIMEOUT);
}

void query_init(struct query *query, struct loop *loop, const char *service, query_done_fn done,
		void *context)
{
	*query = (struct query){
		.loop = loop, .service = service, .done = done, .context = context
	};
	timer_init(&query->timer, loop, fail, query);
}

void query_clear(struct query *query)
{
	(void)hang_up(query);
	timer_clear(&query->timer);
}
