/* How `halbach` talks to the daemon, over a Unix stream socket: one request and one answer to a connection.
 *
 * A request is a line of JSON with "version", "command" and the command's arguments, and then as many raw bytes as its
 * "attached" says. The answer is JSON up to the end of the stream; one whose "error" is a string is a refusal.
 *
 * Ahead of the answer to "mirror" come chunks of its output: one at once, and then at least one a second, even if
 * empty. The client ends them by shutting its side. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

enum { PROTOCOL_VERSION = 1, MAX_REQUEST_LINE = 8192 };

/* Its first byte is one with which no JSON starts. */
enum { CHUNK_MARK = 1 };

struct chunk_head {
	uint32_t mark;
	uint32_t size; /* of what follows */
};

static inline bool send_all(int socket, const char *bytes, size_t size)
{
	for (ssize_t count; size; bytes += count, size -= count)
		if ((count = send(socket, bytes, size, MSG_NOSIGNAL)) < 0)
			return false;
	return true;
}
