/* One probe, from its socket to its result, and what each type of probe adds to that. For the event loop's thread.
 *
 * A probe does not time itself: whoever started it calls probe_expire(). */
#pragma once

#include "control/health/rules.h"
#include "control/health/tunnel/relay.h"

#include <event2/event_struct.h>

/* No more of an answer is read. */
enum { MAX_ANSWER = 16384 };

struct probe;

struct probe_type {
	int socket_type;
	void (*begin)(struct probe *probe); /* once it is connected */
	/* A datagram, or all of a stream so far, with a NUL after it. With last, no more of the stream will come. */
	void (*hear)(struct probe *probe, const uint8_t *bytes, size_t size, bool last);
	void (*end)(struct probe *probe); /* may be NULL */
};

extern const struct probe_type tcp_probe, http_probe, udp_probe, dns_probe, icmp_probe, agent_probe;

struct probe {
	/* The owner's part, which may change while the probe runs as long as it means the same. */
	const struct probe_type *type;
	const struct check *check; /* of no use to an agent's */
	uint16_t port;
	struct probe_path path;
	void (*done)(void *context, struct result *result); /* called once, perhaps before probe_start() returns */
	void *context;

	struct probe_run *run; /* NULL unless it is running */
};

struct probe_run {
	struct event_base *loop;
	struct relay *relay;
	struct source_port *source_port;
	int socket;
	struct event event;
	int64_t started_at; /* in microseconds */
	uint64_t losses;    /* of replies, by then */
	bool answered;
	bool unwatched; /* the loop could not watch its socket */
	uint32_t token; /* random, for a type to know its answer by */
	uint8_t *heard;
	size_t heard_size;
	struct transfer *transfer; /* of an HTTP probe */
};

/* relay is needed only if the path is tunnelled. */
void probe_start(struct probe *probe, struct event_base *loop, struct relay *relay);
void probe_expire(struct probe *probe);

/* Ends it with no result, if it is running. */
void probe_cancel(struct probe *probe);

/* The rest is for the types. After a probe has finished, its run is gone. */
void probe_finish(struct probe *probe, enum outcome outcome, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static inline void probe_pass(struct probe *probe)
{
	probe_finish(probe, OUTCOME_PASSED, "%s", "");
}

/* Sends, unless it is nothing on a stream, and then listens. */
void probe_ask(struct probe *probe, const void *bytes, size_t size);

/* Calls back for these events from now on, or for none. */
void probe_watch(struct probe *probe, short events, event_callback_fn callback);

/* Adds to what the run has heard, and returns whether there is room for more. */
bool probe_keep(struct probe *probe, const void *bytes, size_t size);

/* Passes if the answer holds what the check expects. Otherwise it fails, if this is the last of it. */
void probe_judge(struct probe *probe, const uint8_t *bytes, size_t size, bool last);
