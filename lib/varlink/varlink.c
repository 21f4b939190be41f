// SPDX-License-Identifier: GPL-2.0-or-later
#include "varlink/varlink.h"

#include <string.h>
#include <sys/socket.h>

#include "base/json.h"

#define RECEIVE_STEP ((size_t)16 * KIB)

__asm__(".pushsection .rodata\n"
	".global varlink_description\n"
	"varlink_description:\n"
	".incbin \"lib/varlink/io.zeroflap.Host.varlink\"\n"
	".byte 0\n"
	".popsection");

void varlink_buffer_clear(struct varlink_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct varlink_buffer){};
}

static void reserve(struct varlink_buffer *buffer, size_t room)
{
	if (buffer->capacity - buffer->end >= room)
		return;
	if (buffer->start) {
		memmove(buffer->data, buffer->data + buffer->start, varlink_buffer_size(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	if (buffer->capacity < 2 * buffer->end + room) {
		buffer->capacity = 2 * buffer->end + room;
		buffer->data = must_resize(buffer->data, buffer->capacity, 1);
	}
}

/* An idle connection keeps no memory. */
static void consume(struct varlink_buffer *buffer, size_t size)
{
	buffer->start += size;
	buffer->searched = 0;
	if (buffer->start == buffer->end)
		varlink_buffer_clear(buffer);
}

int varlink_receive(struct varlink_buffer *in, int fd)
{
	reserve(in, RECEIVE_STEP);

	ssize_t size = recv(fd, in->data + in->end, in->capacity - in->end, 0);

	if (size < 0)
		return negative_errno();
	in->end += size;
	return (int)size;
}

int varlink_take(struct varlink_buffer *in, size_t limit, json_t **ret)
{
	size_t size = varlink_buffer_size(in);

	if (!size)
		return 0;

	const char *start = in->data + in->start;
	const char *end = memchr(start + in->searched, '\0', size - in->searched);

	if ((end ? (size_t)(end - start) : size) > limit)
		return -EMSGSIZE;
	if (!end) {
		in->searched = size;
		return 0;
	}

	CLEANUP(json_decref) json_t *message = json_loadb(start, end - start, 0, NULL);

	consume(in, end - start + 1);
	if (!json_is_object(message))
		return -EBADMSG;
	*ret = TAKE(message);
	return 1;
}

static int append(const char *text, size_t size, void *context)
{
	struct varlink_buffer *out = context;

	reserve(out, size + 1);
	memcpy(out->data + out->end, text, size);
	out->end += size;
	return 0;
}

void varlink_queue(struct varlink_buffer *out, const json_t *message)
{
	(void)json_dump_callback(message, append, out, JSON_LINE);
	(void)append("", 1, out);
}

int varlink_flush(struct varlink_buffer *out, int fd)
{
	while (varlink_buffer_size(out)) {
		ssize_t sent =
			send(fd, out->data + out->start, varlink_buffer_size(out), MSG_NOSIGNAL);

		if (sent < 0)
			return negative_errno();
		consume(out, sent);
	}
	return 0;
}

int varlink_address(const char *path, struct sockaddr_un *ret, struct error *error)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(ret->sun_path))
		return error_set(error, -ENAMETOOLONG,
				 "a socket's path must be 1 to %zu bytes long: \"%s\"",
				 sizeof(ret->sun_path) - 1, path);
	memcpy(ret->sun_path, path, strlen(path));
	return 0;
}
