#include "dataplane/requests.h"

#include "dataplane/ports/bench/bench.h"
#include "dataplane/reports.h"

#include <err.h>
#include <rte_version.h>

/* What goes with a DONE. */
struct answer {
	int socket;
	size_t size;
	union {
		struct progress progress;
		struct timing timing;
		struct dataplane_status status;
		struct tracking tracking;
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
	const struct store_request store = {.worker_count = request->start.workers, .flows = request->start.flows};

	dataplane->engine = engine_create(&store, failure);
	if (dataplane->engine && dataplane->verbose)
		warnx("%s, the %s packet path, workers: %u, flows for each: %u", rte_version(),
		      isa_name(dataplane->engine->isa), request->start.workers, request->start.flows);
	return dataplane->engine;
}

static bool open_ports(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
		       struct failure *failure)
{
	dataplane->live = live_open(&request->node, dataplane->verbose, failure);
	if (!dataplane->live)
		return false;
	dataplane->engine = live_engine(dataplane->live);
	dataplane->listener = request->node.listener;
	return true;
}

static bool status(struct dataplane *dataplane, struct message *request __rte_unused, struct answer *answer,
		   struct failure *failure __rte_unused)
{
	const struct engine *engine = dataplane->engine;

	answer->size = sizeof(answer->body.status);
	answer->body.status = (struct dataplane_status){
		.process = getpid(),
		.isa = engine->isa,
		.worker_count = engine->worker_count,
		.generation = engine->snapshot ? engine->snapshot->generation : 0,
		.digest = engine->snapshot ? engine->snapshot->digest : 0,
	};
	if (dataplane->live)
		live_describe(dataplane->live, &answer->body.status);
	return true;
}

static bool find_flow(struct dataplane *dataplane, struct message *request, struct answer *answer,
		      struct failure *failure)
{
	const struct flow *flow = &request->flow;

	if (flow->source.family >= FAMILY_COUNT || flow->destination.family != flow->source.family || !flow->protocol)
		return failed(failure, "the flow is out of range");
	answer->size = sizeof(answer->body.tracking);
	answer->body.tracking = report_flow(dataplane->engine, flow);
	return true;
}

static bool commit(struct dataplane *dataplane, struct message *request, struct answer *answer __rte_unused,
		   struct failure *failure)
{
	struct parcel transaction;

	if (!parcel_open(&transaction, request, sizeof(struct transaction), failure))
		return false;
	const bool done = engine_commit(dataplane->engine, transaction.bytes, transaction.size, failure);
	parcel_close(&transaction);
	if (done && dataplane->live)
		live_follow_snapshot(dataplane->live);
	return done;
}

static bool report(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	if (!report_counters(dataplane->engine, request->reporting.count_flows, &answer->parcel, failure))
		return false;
	if (dataplane->replay)
		replay_report(dataplane->replay, answer->parcel.bytes);
	if (dataplane->live)
		live_report(dataplane->live, answer->parcel.bytes);
	parcel_seal(&answer->parcel);
	return true;
}

static bool mirror(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	answer->parcel.file = live_mirror(dataplane->live, &request->mirror, failure);
	return answer->parcel.file != NO_ATTACHMENT;
}

static bool read_capture(struct dataplane *dataplane, struct message *request, struct answer *answer,
			 struct failure *failure)
{
	replay_close(dataplane->replay);
	dataplane->replay =
		replay_open(dataplane->engine, answer->socket, take_attachment(request), request->name, failure);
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
	const bool done = bench_run(dataplane->engine, &request->bench, targets.bytes,
				    targets.size / sizeof(struct target), &answer->body.timing, failure);
	parcel_close(&targets);
	return done;
}

/* What must have come before a request. */
enum {
	NEEDS_NOTHING_YET = 1,
	NEEDS_START = 2,
	NEEDS_SNAPSHOT = 4,
	NEEDS_NO_PORTS = 8,
	NEEDS_CAPTURE = 16,
	NEEDS_PORTS = 32
};

static const struct {
	handler *handle;
	unsigned needs;
} requests[MESSAGE_KIND_COUNT] = {
	[MESSAGE_START] = {start, NEEDS_NOTHING_YET},
	[MESSAGE_OPEN_PORTS] = {open_ports, NEEDS_NOTHING_YET},
	[MESSAGE_STATUS] = {status, NEEDS_START},
	[MESSAGE_FIND_FLOW] = {find_flow, NEEDS_SNAPSHOT},
	[MESSAGE_COMMIT] = {commit, NEEDS_START},
	[MESSAGE_REPORT] = {report, NEEDS_SNAPSHOT},
	[MESSAGE_READ_CAPTURE] = {read_capture, NEEDS_START | NEEDS_NO_PORTS},
	[MESSAGE_WRITE_CAPTURE] = {write_capture, NEEDS_CAPTURE},
	[MESSAGE_REPLAY] = {replay, NEEDS_SNAPSHOT | NEEDS_CAPTURE},
	[MESSAGE_MIRROR] = {mirror, NEEDS_SNAPSHOT | NEEDS_PORTS},
	[MESSAGE_BENCH] = {bench, NEEDS_SNAPSHOT | NEEDS_NO_PORTS},
};

static bool handle(struct dataplane *dataplane, struct message *request, struct answer *answer, struct failure *failure)
{
	const unsigned has = (dataplane->engine ? NEEDS_START : NEEDS_NOTHING_YET) |
			     (dataplane->live ? NEEDS_PORTS : NEEDS_NO_PORTS) |
			     (dataplane->replay ? NEEDS_CAPTURE : 0) |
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

bool answer_request(struct dataplane *dataplane, int socket)
{
	static struct message request;
	struct answer answer = {.socket = socket, .parcel.file = NO_ATTACHMENT};
	struct failure failure;

	if (!message_receive(socket, &request, &failure))
		return false;
	if (handle(dataplane, &request, &answer, &failure))
		message_send(socket, MESSAGE_DONE, &answer.body, answer.size, answer.parcel.file, &failure);
	else
		message_send(socket, MESSAGE_REFUSED, &failure, strlen(failure.text), NO_ATTACHMENT, &failure);
	parcel_close(&answer.parcel);
	if (request.attachment != NO_ATTACHMENT)
		close(request.attachment);
	return true;
}

void dataplane_close(struct dataplane *dataplane)
{
	live_close(dataplane->live);
	replay_close(dataplane->replay);
	engine_free(dataplane->engine);
}
