/* trace and capture: a mirror, whose output goes to the client in chunks ahead of the answer. */
#include "control/clock.h"
#include "control/config/notation.h"
#include "control/daemon/mirror/forms.h"
#include "control/daemon/mirror/reader.h"
#include "control/daemon/protocol.h"
#include "control/daemon/requests/requests.h"

#include <poll.h>
#include <stdlib.h>

enum { TURN = 10, HEARTBEAT = 1000, CHUNK_BYTES = 128 << 10 };

struct session {
	int socket;
	struct mirror_reader reader;
	form *write;
	uint64_t packets, most_packets;
	int64_t first_time;
	/* The chunk on its way. While it is, nothing more is read, so a slow client fills only the rings. */
	FILE *stream;
	char *chunk;
	size_t size, sent;
};

static void start_chunk(struct session *session)
{
	rewind(session->stream);
	fwrite(&(struct chunk_head){0}, sizeof(struct chunk_head), 1, session->stream);
}

static void end_chunk(struct session *session)
{
	fflush(session->stream);
	*(struct chunk_head *)session->chunk =
		(struct chunk_head){CHUNK_MARK, session->size - sizeof(struct chunk_head)};
	session->sent = 0;
}

/* Returns whether there was any. */
static bool add_packets(struct session *session)
{
	const uint64_t before = session->packets;
	const struct sighting *sighting;
	const struct config *config;

	while (session->packets < session->most_packets && ftell(session->stream) < CHUNK_BYTES &&
	       (sighting = mirror_next(&session->reader, &config))) {
		struct trace trace = sighting->trace;

		if (!session->packets)
			session->first_time = trace.nanoseconds;
		trace.number = ++session->packets;
		trace.nanoseconds -= session->first_time;
		session->write(session->stream, sighting, &trace, config);
	}
	return session->packets > before;
}

/* Returns false if the client has gone. */
static bool send_some(struct session *session)
{
	const ssize_t count = send(session->socket, session->chunk + session->sent, session->size - session->sent,
				   MSG_DONTWAIT | MSG_NOSIGNAL);

	session->sent += count > 0 ? count : 0;
	return count >= 0 || errno == EAGAIN;
}

/* Until the deadline, enough packets, or the client shuts its side. Then it is sent what had been seen by then. */
static bool relay(struct session *session, int64_t deadline, struct failure *failure)
{
	bool watching = true, sound = true;

	for (int64_t next_beat = steady_time() + HEARTBEAT;;) {
		struct pollfd client = {session->socket, watching ? POLLRDHUP : 0};
		const bool sending = session->sent < session->size;
		bool more = sending;

		if (!sending) {
			start_chunk(session);
			more = add_packets(session);
			end_chunk(session);
			if (more || steady_time() >= next_beat)
				next_beat = steady_time() + HEARTBEAT;
			else
				session->sent = session->size;
		}
		if (!more && !watching)
			return sound;
		client.events |= session->sent < session->size ? POLLOUT : 0;
		poll(&client, 1, TURN);
		if (client.revents & (POLLHUP | POLLERR) || (client.revents & POLLOUT && !send_some(session)))
			return true;
		if (!watching)
			continue;
		sound = mirror_turn(&session->reader, failure);
		watching = sound && !(client.revents & POLLRDHUP) && steady_time() < deadline &&
			   session->packets < session->most_packets;
		if (!watching)
			mirror_stop(&session->reader);
	}
}

static bool read_request(const struct request *request, struct mirror_request *mirror, struct failure *failure)
{
	const char *client = text_argument(request, "client");

	if (request->attached_size > sizeof(mirror->filter))
		return failed(failure, "the filter has more than %d instructions; make it simpler", BPF_MAXINSNS);
	memcpy(mirror->filter, request->attached, request->attached_size);
	mirror->filter_length = request->attached_size / sizeof(*mirror->filter);
	mirror->dropped_only = flag_argument(request, "dropped");
	mirror->by_client = client != NULL;
	mirror->with_bytes = !client;
	return !client || parse_network(client, &mirror->client, &mirror->client_length, failure);
}

json_t *request_mirror(const struct request *request)
{
	const json_int_t duration = json_integer_value(json_object_get(request->arguments, "milliseconds"));
	const json_int_t count = json_integer_value(json_object_get(request->arguments, "count"));
	struct session session = {request->socket, .most_packets = count > 0 ? (uint64_t)count : UINT64_MAX};
	struct mirror_request mirror = {0};
	struct failure failure;

	if (!read_request(request, &mirror, &failure) ||
	    !mirror_open(&session.reader, request->control->builder, &mirror, &failure))
		return refusal("%s", failure.text);

	const struct orders *orders = control_orders(request->control);

	session.write = mirror.with_bytes		 ? write_as_pcapng
			: flag_argument(request, "json") ? write_as_json
							 : write_as_line;
	session.stream = open_memstream(&session.chunk, &session.size);
	start_chunk(&session);
	if (mirror.with_bytes)
		start_pcapng(session.stream, &orders_config(orders)->node);
	end_chunk(&session);
	orders_release(orders);

	const bool sound = relay(&session, duration > 0 ? steady_time() + duration : NEVER, &failure);
	const uint64_t lost = session.reader.turned_away + session.reader.nameless;
	json_t *answer = sound ? json_object() : refusal("%s", failure.text);

	json_object_update_new(answer,
			       json_pack("{sI sI}", "count", (json_int_t)session.packets, "lost", (json_int_t)lost));
	mirror_close(&session.reader);
	fclose(session.stream);
	free(session.chunk);
	return answer;
}
