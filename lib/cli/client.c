// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/client.h"

#include <sys/socket.h>
#include <sys/time.h>

#include "base/text.h"

#define USUAL_TIMEOUT_MS 30000

void client_cleanup(struct client *client)
{
	if (client->connected)
		(void)close(client->fd);
	varlink_buffer_clear(&client->in);
	json_decref(client->replies);
}

json_t *parameters_with(const char *key, const char *text)
{
	json_t *parameters = must(json_object());

	json_put_text(parameters, key, text);
	return parameters;
}

json_t *parameters_of_span(const char *port, int64_t since, int64_t until)
{
	json_t *parameters = parameters_with("port", port);

	json_put_time(parameters, "since", MAX(since, 0));
	json_put_time(parameters, "until", until);
	return parameters;
}

static void set_timeout(struct client *client, int ms)
{
	struct timeval timeout = { MAX(ms, 0) / 1000, MAX(ms, 0) % 1000 * MILLISECOND };

	client->timeout_ms = ms;
	(void)setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	(void)setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

static int lost_connection(struct client *client, int code)
{
	if (code == -EAGAIN)
		return error_set(&client->invocation->error, -ETIMEDOUT,
				 "zeroflapd has not answered for %g s",
				 client->timeout_ms / 1000.0);
	return error_set(&client->invocation->error, -ECONNRESET,
			 "zeroflapd closed the connection: it has stopped, or this client fell too "
			 "far behind");
}

const char *client_socket(const struct invocation *invocation)
{
	const char *variable = getenv("ZEROFLAP_SOCKET");

	return invocation->options[OPTION_SOCKET]
		       ?: variable && *variable ? variable
						: VARLINK_DEFAULT_SOCKET;
}

static int connect_once(struct client *client)
{
	const char *path = client_socket(client->invocation);
	struct error *error = &client->invocation->error;
	struct sockaddr_un address;

	if (client->connected)
		return 0;
	if (varlink_address(path, &address, error) < 0)
		return -EUSAGE;
	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (client->fd < 0)
		return error_set(error, negative_errno(), "cannot make a socket: %m");
	client->connected = true;
	set_timeout(client, client->timeout_ms ?: USUAL_TIMEOUT_MS);
	if (connect(client->fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return 0;

	if (errno == ENOENT || errno == ECONNREFUSED)
		return error_set(error, -ECONNREFUSED,
				 "zeroflapd is not running (nothing listens on %s). Start it with "
				 "\"sudo systemctl start zeroflapd\", or run \"sudo zeroflapd\".",
				 path);
	if (errno == EAGAIN)
		return lost_connection(client, -EAGAIN);
	if (errno == EACCES)
		return error_set(error, -EACCES,
				 "you may not use %s. Use sudo, or join the socket's group, which "
				 "is normally zeroflap.",
				 path);
	return error_set(error, negative_errno(), "%s: %m", path);
}

static int send_call(struct client *client, const char *method, json_t *stolen, bool more)
{
	CLEANUP(json_decref) json_t *request = must(json_object());
	struct varlink_buffer out = {};
	int r;

	json_put(request, "method", json_from_format(VARLINK_INTERFACE ".%s", method));
	json_put(request, "parameters", stolen);
	json_put_flag(request, "more", more);
	r = connect_once(client);
	if (r < 0)
		return r;

	varlink_queue(&out, request);
	r = varlink_flush(&out, client->fd);
	varlink_buffer_clear(&out);
	return r < 0 ? lost_connection(client, r) : 0;
}

static int code_of(const char *error)
{
	if (text_equal(error, VARLINK_INTERFACE ".NotFound"))
		return -ENOENT;
	return text_equal(error, VARLINK_INTERFACE ".NoData") ? -ENODATA : -EREMOTEIO;
}

int client_next(struct client *client, json_t **ret_reply)
{
	CLEANUP(json_decref) json_t *message = NULL;
	int r;

	while ((r = varlink_take(&client->in, VARLINK_MAX_REPLY, &message)) == 0) {
		r = varlink_receive(&client->in, client->fd);
		if (r <= 0 && r != -EINTR)
			return lost_connection(client, r);
	}
	if (r < 0)
		return error_set(&client->invocation->error, r,
				 "the answer is not Varlink; is this the socket of zeroflapd?");

	json_t *parameters = json_object_get(message, "parameters");
	const char *name = json_get_text(message, "error");

	if (name && json_get_text(parameters, "message"))
		return error_set(&client->invocation->error, code_of(name), "%s",
				 json_get_text(parameters, "message"));
	if (name)
		return error_set(&client->invocation->error, -EREMOTEIO, "zeroflapd answered %s %s",
				 name, json_get_text(parameters, "parameter") ?: "");
	*ret_reply = json_is_object(parameters) ? json_incref(parameters) : must(json_object());
	return 0;
}

int client_call(struct client *client, const char *method, json_t *stolen, json_t **ret_reply)
{
	return send_call(client, method, stolen, false) ?: client_next(client, ret_reply);
}

json_t *client_ask(struct client *client, const char *method, json_t *stolen)
{
	CLEANUP(json_decref) json_t *parameters = stolen;
	json_t *reply = NULL;

	client->result = client->result ?: client_call(client, method, TAKE(parameters), &reply);
	client->replies = client->replies ?: must(json_array());
	json_array_append_new(client->replies, reply);
	return reply;
}

json_t *client_ask_if_found(struct client *client, const char *method, json_t *stolen)
{
	int before = client->result;
	json_t *reply = client_ask(client, method, stolen);

	if (client->result == -ENOENT || client->result == -ENODATA)
		client->result = before;
	return reply;
}

json_t *client_ask_port(struct client *client, const char *name)
{
	return json_object_get(client_ask(client, "Show", parameters_with("port", name)), "port");
}

int client_print(struct client *client, const json_t *answer, void (*for_people)(const json_t *))
{
	if (client->result == 0 && client->invocation->json)
		json_print_line(answer ?: json_null(), stdout);
	else if (client->result == 0)
		for_people(answer);
	return client->result;
}

int client_send(struct client *client, const char *method, json_t *stolen)
{
	return send_call(client, method, stolen, false);
}

int client_subscribe(struct client *client, const char *method, json_t *stolen)
{
	CLEANUP(json_decref) json_t *first = NULL;
	int r = send_call(client, method, stolen, true) ?: client_next(client, &first);

	if (r == 0)
		set_timeout(client, CLIENT_NO_TIMEOUT);
	return r;
}

int client_records(struct client *client, json_t *parameters, record_visitor visit, void *context)
{
	int r = client->result;

	for (bool more = true; more && r >= 0;) {
		CLEANUP(json_decref) json_t *page = NULL;

		r = client_call(client, "Records", json_incref(parameters), &page);
		JSON_EACH(record, json_object_get(page, "records"))
			r = r < 0 ? r : visit(record, context);
		if (r >= 0 && ferror(stdout))
			r = error_set(&client->invocation->error, -EIO,
				      "cannot write the output: %m");
		if (r < 0)
			break;
		more = json_get_flag(page, "more");
		json_put_integer(parameters, "after", json_get_integer(page, "cursor", 0));
		json_object_del(parameters, "last");
	}
	return client->result = MIN(r, 0);
}
