#include "dataplane/requests.h"

#include "dataplane/engine.h"
#include "dataplane/ports/bench.h"
#include "dataplane/ports/plain_pool.h"
#include "dataplane/ports/replay.h"

#include <err.h>
#include <rte_version.h>

struct dataplane {
	int socket;
	bool verbose;
	struct engine *engine;
	struct rte_mempool *pool;
	struct replay_port *replay;
};

/* What goes with a DONE. */
struct answer {
	size_t size;
	union {
		struct progress progress;
		struct timing timing;
	} body;
	struct parcel parcel;
};

typedef bool handler(struct dataplane *dataplane, struct message *request, struct answer *answer,
		     struct failure *failure);

static int take_attachment(struct message *request)
{
	const int file = request->attachment;

	request->attachment = NO_ATTACHMENT;
	return file;
}

static bool start(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
		  struct failure *failure)
{
	if (dataplane->pool)
		return failed(failure, "the data plane has started already");
	dataplane->pool = plain_pool_create(replay_pool_size());
	if (!dataplane->pool)
		return failed(failure, "out of memory for packet buffers");
	dataplane->engine = engine_create(request->start.workers, request->start.flows, failure);
	if (dataplane->engine && dataplane->verbose)
		warnx("%s, the %s packet path, workers: %u, flows for each: %u", rte_version(),
		      isa_name(dataplane->engine->isa), request->start.workers, request->start.flows);
	return dataplane->engine;
}

static bool commit(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
		   struct failure *failure)
{
	struct parcel transaction;

	if (!parcel_open(&transaction, request, sizeof(struct transaction), failure))
		return false;
	const bool done = engine_commit(dataplane->engine, transaction.bytes, transaction.size, failure);
	parcel_close(&transaction);
	return done;
}

static bool report(struct dataplane *dataplane, struct message *request __rte_unused, struct answer *answer,
		   struct failure *failure)
{
	if (!engine_report(dataplane->engine, &answer->parcel, failure))
		return false;
	if (dataplane->replay)
		replay_report(dataplane->replay, answer->parcel.bytes);
	parcel_seal(&answer->parcel);
	return true;
}

static bool read_capture(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
			 struct failure *failure)
{
	replay_close(dataplane->replay);
	dataplane->replay = replay_open(dataplane->engine, dataplane->pool, dataplane->socket, take_attachment(request),
					request->name, failure);
	return dataplane->replay;
}

static bool write_capture(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
			  struct failure *failure)
{
	return replay_write_to(dataplane->replay, take_attachment(request), request->name, failure);
}

static bool replay(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	answer->size = sizeof(answer->body.progress);
	return replay_run(dataplane->replay, &request->replay, &answer->body.progress, failure);
}

static bool bench(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	struct parcel targets;

	if (!parcel_open(&targets, request, sizeof(struct target), failure))
		return false;
	answer->size = sizeof(answer->body.timing);
	const bool done = bench_run(dataplane->engine, dataplane->pool, &request->bench, targets.bytes,
				    targets.size / sizeof(struct target), &answer->body.timing, failure);
	parcel_close(&targets);
	return done;
}

/* What must have come before a request. */
enum { NEEDS_START = 1, NEEDS_SNAPSHOT = 2, NEEDS_CAPTURE = 4 };

static const struct {
	handler *handle;
	unsigned needs;
} requests[MESSAGE_KIND_COUNT] = {
	[MESSAGE_START] = {start, 0},
	[MESSAGE_COMMIT] = {commit, NEEDS_START},
	[MESSAGE_REPORT] = {report, NEEDS_SNAPSHOT},
	[MESSAGE_READ_CAPTURE] = {read_capture, NEEDS_START},
	[MESSAGE_WRITE_CAPTURE] = {write_capture, NEEDS_CAPTURE},
	[MESSAGE_REPLAY] = {replay, NEEDS_SNAPSHOT | NEEDS_CAPTURE},
	[MESSAGE_BENCH] = {bench, NEEDS_SNAPSHOT},
};

static bool handle(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	const unsigned has = (dataplane->engine ? NEEDS_START : 0) | (dataplane->replay ? NEEDS_CAPTURE : 0) |
			     (dataplane->engine && dataplane->engine->snapshot ? NEEDS_SNAPSHOT : 0);

	if (request->version != MESSAGE_VERSION)
		return failed(failure,
			      "halbach-dataplane %s speaks version %d of the messages, and was sent version %u; "
			      "both must come from one release",
			      HALBACH_VERSION, MESSAGE_VERSION, request->version);
	if (request->kind >= MESSAGE_KIND_COUNT || !requests[request->kind].handle ||
	    requests[request->kind].needs & ~has)
		return failed(failure, "request %u is unknown, or out of turn", request->kind);
	return requests[request->kind].handle(dataplane, request, answer, failure);
}

void serve_requests(int socket, bool verbose)
{
	static struct message request;
	struct dataplane dataplane = {.socket = socket, .verbose = verbose};
	struct failure failure;

	while (message_receive(socket, &request, &failure)) {
		struct answer answer = {.parcel.file = NO_ATTACHMENT};

		if (handle(&dataplane, &request, &answer, &failure))
			message_send(socket, MESSAGE_DONE, &answer.body, answer.size, answer.parcel.file, &failure);
		else
			message_send(socket, MESSAGE_REFUSED, &failure, strlen(failure.text), NO_ATTACHMENT, &failure);
		parcel_close(&answer.parcel);
		if (request.attachment != NO_ATTACHMENT)
			close(request.attachment);
	}
	replay_close(dataplane.replay);
	engine_free(dataplane.engine);
	plain_pool_free(dataplane.pool);
}
