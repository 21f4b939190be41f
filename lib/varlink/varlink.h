/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Varlink's framing: JSON objects on a stream, each ended by a NUL byte. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "base/units.h"

#define VARLINK_INTERFACE "io.zeroflap.Host"
#define VARLINK_DEFAULT_SOCKET "/run/zeroflap/zeroflap.sock"
#define VARLINK_MAX_REQUEST (2 * MIB)
#define VARLINK_MAX_REPLY (64 * MIB)

/* Beside its socket, the daemon writes a part of Status for all to read, at least this often. */
#define BULLETIN_SUFFIX ".health"
#define BULLETIN_INTERVAL (10 * SECOND)
/* And in this folder a file for each job that it has warned. */
#define WARNINGS_SUFFIX ".warnings"

/* The longest that Verify may watch. */
#define VERIFY_LONGEST (7 * DAY)

/* The text of io.zeroflap.Host.varlink. */
extern const char varlink_description[];

/* Bytes on their way in or out. Starts zeroed. */
struct varlink_buffer {
	char *data;
	size_t start, end, capacity;
	size_t searched; /* no message ends before this */
};

void varlink_buffer_clear(struct varlink_buffer *buffer);

static inline size_t varlink_buffer_size(const struct varlink_buffer *buffer)
{
	return buffer->end - buffer->start;
}

/* One recv(): the number of bytes, 0 at the end of the stream, or a negative errno. */
int varlink_receive(struct varlink_buffer *in, int fd);
/* 1 with a message, 0 if none is complete, -EMSGSIZE past `limit`, or -EBADMSG. */
int varlink_take(struct varlink_buffer *in, size_t limit, json_t **ret);

void varlink_queue(struct varlink_buffer *out, const json_t *message);
/* Send all that the socket takes. -EAGAIN if some is left. */
int varlink_flush(struct varlink_buffer *out, int fd);

int varlink_address(const char *path, struct sockaddr_un *ret, struct error *error);
