#include "dataplane/ports/bench.h"

#include "dataplane/contract/cores.h"
#include "dataplane/ports/bench_packets.h"

#include <rte_cycles.h>
#include <sched.h>

enum { SAMPLES = 9, THOROUGH_BURSTS = 64 };

struct run {
	struct engine *engine;
	struct worker *worker;
	const struct bench *request;
	const struct target *targets;
	size_t target_count;
	double start;
	uint64_t sent;
	uint64_t cycles; /* inside the path */
};

static uint32_t client_of_packet(const struct run *run, uint64_t packet)
{
	const uint32_t flows = run->request->flows;

	if (!flows)
		return packet;
	return run->request->shuffled ? slot_of_hash(XXH3_64bits(&packet, sizeof(packet)), flows) : packet % flows;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

static uint64_t fenced_cycles(void)
{
	_mm_lfence();
	const uint64_t cycles = rte_rdtsc();
	_mm_lfence();
	return cycles;
}

static bool run_burst(struct run *run, const uint32_t *clients, uint8_t tcp_flags, struct failure *failure)
{
	struct burst *burst = &run->worker->burst;
	const bool thorough = run->sent / BURST_SIZE % THOROUGH_BURSTS == 0;

	for (unsigned i = 0; i < BURST_SIZE; i++)
		make_packet(burst->mbufs[i], &run->targets[clients[i] % run->target_count], clients[i], tcp_flags);
	engine_advance(run->engine, (seconds() - run->start) * TICKS_PER_SECOND);

	const uint64_t before = fenced_cycles();
	engine_forward(run->engine, run->worker);
	run->cycles += fenced_cycles() - before;

	for (unsigned i = 0; i < BURST_SIZE; i++) {
		const struct target *target = &run->targets[clients[i] % run->target_count];
		const char *fault = check_packet(burst->mbufs[i], &burst->packets[i], run->engine->snapshot, target,
						 clients[i], tcp_flags, thorough);

		if (fault)
			return failed(failure, "a packet to %s port %u came out wrong: %s",
				      address_text(&target->address).text, target->port, fault);
	}
	run->sent += BURST_SIZE;
	return true;
}

/* Sends one packet of each of so many flows. */
static bool run_round(struct run *run, uint32_t flows, uint8_t tcp_flags, struct failure *failure)
{
	uint32_t clients[BURST_SIZE];

	for (uint64_t first = 0; first < flows; first += BURST_SIZE) {
		for (unsigned i = 0; i < BURST_SIZE; i++)
			clients[i] = (first + i) % flows;
		if (!run_burst(run, clients, tcp_flags, failure))
			return false;
	}
	return true;
}

/* Establishes the flows, or for new ones fills the table, so that what is timed is the steady state. */
static bool warm_up(struct run *run, struct failure *failure)
{
	if (!run->request->flows)
		return run_round(run, 4 * RTE_MIN(run->engine->flows, 1u << 26), TH_SYN, failure);
	if (!run_round(run, run->request->flows, TH_SYN, failure))
		return false;
	run->start -= (double)PROVING_TICKS / TICKS_PER_SECOND;
	return run_round(run, run->request->flows, TH_ACK, failure);
}

static bool take_sample(struct run *run, double *nanoseconds, struct failure *failure)
{
	const double start = seconds(), end = start + (double)run->request->milliseconds / MS_PER_S / SAMPLES;
	const uint64_t first_cycle = fenced_cycles(), first = run->sent;
	uint32_t clients[BURST_SIZE];

	run->cycles = 0;
	do {
		for (unsigned i = 0; i < BURST_SIZE; i++)
			clients[i] = client_of_packet(run, run->sent + i);
		if (!run_burst(run, clients, run->request->flows ? TH_ACK : TH_SYN, failure))
			return false;
	} while (seconds() < end);
	const double share_in_path = (double)run->cycles / (double)(fenced_cycles() - first_cycle);
	*nanoseconds = (seconds() - start) * NS_PER_S * share_in_path / (double)(run->sent - first);
	return true;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool measure(struct run *run, struct timing *timing, struct failure *failure)
{
	double samples[SAMPLES];

	if (!warm_up(run, failure))
		return false;
	const uint64_t first = run->sent;
	for (unsigned i = 0; i < SAMPLES; i++)
		if (!take_sample(run, &samples[i], failure))
			return false;
	if (run->worker->counters.verdicts[VERDICT_FORWARDED] != run->sent)
		return failed(failure, "the counters do not add up");
	qsort(samples, SAMPLES, sizeof(*samples), by_value);
	*timing = (struct timing){samples[SAMPLES / 2], run->sent - first, run->engine->isa, sched_getcpu()};
	return true;
}

bool bench_run(struct engine *engine, struct rte_mempool *pool, const struct bench *request,
	       const struct target *targets, size_t target_count, struct timing *timing, struct failure *failure)
{
	struct run run = {engine, engine->workers[0], request, targets, target_count, .start = seconds()};
	struct burst *burst = &run.worker->burst;

	for (size_t i = 0; i < target_count; i++)
		if (targets[i].address.family >= FAMILY_COUNT)
			return failed(failure, "a target is out of range");
	if (rte_pktmbuf_alloc_bulk(pool, burst->mbufs, BURST_SIZE))
		return failed(failure, "out of packet buffers");
	burst->count = BURST_SIZE;
	const cpu_set_t allowed = cores_allowed();
	cores_move_to(cores_last(&allowed));
	engine_enter(engine, run.worker);
	const bool done = measure(&run, timing, failure);
	engine_leave(engine, run.worker);
	rte_pktmbuf_free_bulk(burst->mbufs, BURST_SIZE);
	return done;
}
