#include "dataplane/ports/replay.h"

#include "dataplane/path/dissect.h"
#include "dataplane/ports/capture_file.h"
#include "dataplane/ports/crew.h"
#include "dataplane/ports/ledger.h"

#include <inttypes.h>
#include <rte_time.h>
#include <signal.h>

enum {
	BATCH_SIZE = MAX_TRACES,
	BATCH_SEGMENTS = 2 * BATCH_SIZE,
	PROGRESS_BYTES = 8 << 20,
	NANOSECONDS_PER_TICK = NSEC_PER_SEC / TICKS_PER_SECOND,
};

/* A packet between being read and being written. */
struct arrival {
	struct rte_mbuf *mbuf;
	struct timespec time;
	int64_t nanoseconds; /* since the first packet */
	uint64_t identity;
	const struct packet *packet;
	struct dissection dissection;
};

struct replay_port {
	struct engine *engine;
	struct rte_mempool *pool;
	struct crew *crew;
	struct ledger *ledger;
	struct capture_reader *reader;
	struct capture_writer *writer;
	char input_name[256], output_name[256];
	int socket;
	bool traces;
	struct timespec first_time;
	struct progress progress; /* of the packets that are finished */
	bool halted;
	struct failure why_halted;

	/* The batch: packets of one tick, at most a burst for each worker. The one after it may have been read. */
	unsigned count;
	unsigned segments;
	struct arrival batch[BATCH_SIZE];
	struct arrival next;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
	(void)signal;
	interrupted = true;
}

unsigned replay_pool_size(void)
{
	return BATCH_SEGMENTS + 2 * MOST_SEGMENTS;
}

static void send_traces(struct replay_port *port)
{
	const struct snapshot *snapshot = port->engine->snapshot;
	static struct trace traces[BATCH_SIZE];

	for (unsigned i = 0; i < port->count; i++) {
		const struct arrival *arrival = &port->batch[i];

		traces[i] = (struct trace){
			.number = port->progress.packets + i + 1,
			.nanoseconds = arrival->nanoseconds,
			.flow = arrival->dissection.flow,
			.ether_type = arrival->dissection.ether_type,
			.legibility = arrival->dissection.legibility,
			.tcp_flags = arrival->dissection.tcp_flags,
			.verdict = arrival->packet->notes.verdict,
			.choice = arrival->packet->notes.choice,
			.service = arrival->packet->match.service,
			.backend = snapshot->places[arrival->packet->number],
		};
	}
	port->halted |= !message_send(port->socket, MESSAGE_TRACE, traces, port->count * sizeof(*traces), NO_ATTACHMENT,
				      &port->why_halted);
}

static void finish_packet(struct replay_port *port, const struct arrival *arrival)
{
	const struct packet *packet = arrival->packet;

	if (packet->notes.verdict == VERDICT_FORWARDED) {
		if (port->writer)
			capture_write(port->writer, arrival->mbuf, arrival->time);
		if (!ledger_note(port->ledger, arrival->identity, packet->tcp_flags, packet->number)) {
			failure_set(&port->why_halted, "out of memory for counting flows");
			port->halted = true;
		}
	}
	rte_pktmbuf_free(arrival->mbuf);
}

static void finish_batch(struct replay_port *port)
{
	if (!port->count)
		return;
	crew_forward(port->crew);
	if (port->traces)
		send_traces(port);
	for (unsigned i = 0; i < port->count; i++)
		finish_packet(port, &port->batch[i]);
	for (unsigned i = 0; i < port->engine->worker_count; i++)
		port->engine->workers[i]->burst.count = 0;
	port->progress.packets += port->count;
	port->count = port->segments = 0;
}

/* All that has been read goes out before a read that may wait, so that a live capture in a pipe is followed at once. */
static bool catch_up(void *context, uint64_t bytes_read)
{
	struct replay_port *port = context;
	const bool milestone = bytes_read / PROGRESS_BYTES != port->progress.bytes / PROGRESS_BYTES;

	finish_batch(port);
	port->progress.bytes = bytes_read;
	if (!port->halted && port->writer)
		port->halted = !capture_flush(port->writer, &port->why_halted) &&
			       !failed_in(&port->why_halted, port->output_name);
	if (!port->halted && milestone)
		port->halted = !message_send(port->socket, MESSAGE_PROGRESS, &port->progress, sizeof(port->progress),
					     NO_ATTACHMENT, &port->why_halted);
	if (!port->halted && interrupted) {
		failure_set(&port->why_halted, "interrupted after packet %" PRIu64, port->progress.packets);
		port->halted = true;
	}
	return !port->halted;
}

static void join_batch(struct replay_port *port)
{
	struct engine *engine = port->engine;
	struct arrival *next = &port->next;
	const uint64_t tick = next->nanoseconds > 0 ? next->nanoseconds / NANOSECONDS_PER_TICK : 0;

	dissect(next->mbuf, &next->dissection);
	next->identity = flow_identity(&next->dissection);
	ledger_prefetch(port->ledger, next->identity);

	struct burst *burst = &engine->workers[worker_of_identity(next->identity, engine->worker_count)]->burst;
	if (tick > engine->now || burst->count == BURST_SIZE || port->count == BATCH_SIZE ||
	    port->segments >= BATCH_SEGMENTS) {
		finish_batch(port);
		engine_advance(engine, tick);
	}
	burst->mbufs[burst->count] = next->mbuf;
	next->packet = &burst->packets[burst->count++];
	port->segments += next->mbuf->nb_segs;
	port->batch[port->count++] = *next;
	next->mbuf = NULL;
}

/* A damaged file can hold any time, and a span of 136 years is as much as pcap can say. */
static int64_t nanoseconds_between(struct timespec from, struct timespec to)
{
	const __int128 seconds = (__int128)to.tv_sec - from.tv_sec, most = UINT32_MAX;

	return (int64_t)RTE_MAX(-most, RTE_MIN(seconds, most)) * NSEC_PER_SEC + to.tv_nsec - from.tv_nsec;
}

/* Leaves no mbuf in port->next at the end of the file. */
static bool read_next(struct replay_port *port, struct failure *failure)
{
	struct arrival *next = &port->next;

	if (!capture_read(port->reader, port->pool, &next->mbuf, &next->time, failure))
		return false;
	if (!port->progress.packets && !port->count)
		port->first_time = next->time;
	next->nanoseconds = nanoseconds_between(port->first_time, next->time);
	port->progress.ended = !next->mbuf;
	return true;
}

bool replay_run(struct replay_port *port, const struct replay *request, struct progress *progress,
		struct failure *failure)
{
	struct failure damage;
	bool sound = true;

	port->traces = request->trace;
	ledger_follow_snapshot(port->ledger, port->engine->snapshot);
	while (!port->progress.ended) {
		if (!port->next.mbuf)
			sound = read_next(port, &damage);
		if (!port->next.mbuf || port->next.nanoseconds >= request->until)
			break;
		join_batch(port);
	}
	catch_up(port, port->progress.bytes);
	*progress = port->progress;
	if (port->halted)
		return failed(failure, "%s", port->why_halted.text);
	return sound || failed(failure, "%s: cannot read packet %" PRIu64 ": %.700s", port->input_name,
			       progress->packets + 1, damage.text);
}

struct replay_port *replay_open(struct engine *engine, struct rte_mempool *pool, int socket, int input,
				const char *name, struct failure *failure)
{
	struct replay_port *port = calloc(1, sizeof(*port));
	struct ledger *ledger = port ? ledger_create() : NULL;

	if (!ledger) {
		failure_set(failure, "out of memory");
		close(input);
		free(port);
		return NULL;
	}
	/* Without SA_RESTART, so that it ends a read that is waiting. */
	sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
	*port = (struct replay_port){.engine = engine, .pool = pool, .socket = socket, .ledger = ledger};
	port->reader = capture_open_reader(input, catch_up, port, failure);
	snprintf(port->input_name, sizeof(port->input_name), "%.255s", name);
	if (!port->reader)
		failed_in(failure, port->input_name);
	port->crew = port->reader ? crew_create(engine, failure) : NULL;
	if (port->crew)
		return port;
	replay_close(port);
	return NULL;
}

bool replay_write_to(struct replay_port *port, int output, const char *name, struct failure *failure)
{
	capture_close_writer(port->writer);
	port->writer = capture_open_writer(output, failure);
	snprintf(port->output_name, sizeof(port->output_name), "%.255s", name);
	return port->writer || failed_in(failure, port->output_name);
}

void replay_report(const struct replay_port *port, struct report *report)
{
	ledger_report(port->ledger, port->engine->snapshot, report);
}

void replay_close(struct replay_port *port)
{
	if (!port)
		return;
	rte_pktmbuf_free(port->next.mbuf);
	capture_close_writer(port->writer);
	capture_close_reader(port->reader);
	crew_free(port->crew);
	ledger_free(port->ledger);
	free(port);
}
