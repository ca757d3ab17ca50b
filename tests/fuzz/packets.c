/* A burst of frames through the whole path, on each instruction set, and with other bytes past each frame's end. All
 * that comes out must be the same. */
#include "tests/fuzz/engines.h"

/* Ahead of each frame. */
struct record {
	uint8_t size;
	uint8_t zeros;	/* so many times 7 follow it */
	uint8_t beyond; /* the square of this is what the capture lacks */
};

enum { PAST_THE_END = 80, FORGETTING_TICKS = DATAGRAM_TICKS + TICKS_PER_SECOND };

static struct rig rigs[ISA_COUNT];

static void sow_burst(struct rte_mempool *pool, unsigned count)
{
	uint8_t seed[count * (sizeof(struct record) + UINT8_MAX)], *end = seed;

	while (count--) {
		struct rte_mbuf *mbuf = make_odd_packet(pool);
		const uint8_t size = RTE_MIN(mbuf->data_len, 140);

		end = mempcpy(end, &(struct record){size, (mbuf->data_len - size + 6) / 7}, sizeof(struct record));
		end = mempcpy(end, rte_pktmbuf_mtod(mbuf, void *), size);
		rte_pktmbuf_free(mbuf);
	}
	sow(seed, end - seed);
}

static void prepare(void)
{
	for (enum isa isa = 0; isa <= isa_supported(); isa++) {
		setenv("HALBACH_ISA", isa_name(isa), true);
		rigs[isa] = rig_create(1, 100);
		rig_commit_situation(&rigs[isa], sample_situation());
	}
	for (unsigned i = 0; i < 200; i++)
		sow_burst(rigs->pool, i % 20 ? 1 + i % 3 : 36);
}

static void read_burst(struct burst *burst, struct rte_mempool *pool, const uint8_t *bytes, size_t size, uint8_t filler)
{
	struct record record;

	for (burst->count = 0; burst->count < BURST_SIZE && size >= sizeof(record); burst->count++) {
		struct rte_mbuf *mbuf = burst->mbufs[burst->count] = rte_pktmbuf_alloc(pool);
		uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

		memcpy(&record, bytes, sizeof(record));

		const size_t given = RTE_MIN((size_t)record.size, size - sizeof(record));

		mbuf->data_len = given + 7 * record.zeros;
		mbuf->pkt_len = mbuf->data_len + record.beyond * record.beyond;
		memset(mempcpy(frame, bytes + sizeof(record), given), 0, mbuf->data_len - given);
		memset(frame + mbuf->data_len, filler, RTE_MIN(rte_pktmbuf_tailroom(mbuf), PAST_THE_END));
		bytes += sizeof(record) + given;
		size -= sizeof(record) + given;
	}
}

/* The burst comes twice, so that it also meets the entries that it made. */
static uint64_t run(struct rig *rig, const uint8_t *bytes, size_t size, uint8_t filler)
{
	struct engine *engine = rig->engine;
	struct worker *worker = engine->workers[0];
	const unsigned spare = rte_mempool_avail_count(rig->pool);
	uint64_t digest = 0, received = count_verdicts(engine);

	for (unsigned turn = 0; turn < 2 || fragments_are_waiting(&worker->fragments); turn++) {
		read_burst(&worker->burst, rig->pool, bytes, turn < 2 ? size : 0, filler);
		received += worker->burst.count;
		digest = forward_and_check(engine, SAMPLE_MTU, digest);
		engine_advance(engine, engine->now + (turn ? FORGETTING_TICKS : PROVING_TICKS));
	}
	assert_int_equal(count_verdicts(engine), received);
	assert_int_equal(rte_mempool_avail_count(rig->pool), spare);
	return digest;
}

static void try(const uint8_t *bytes, size_t size)
{
	static const uint8_t fillers[ISA_COUNT] = {0, 0xff, IPPROTO_UDP};
	const uint64_t digest = run(&rigs[ISA_BASELINE], bytes, size, fillers[ISA_BASELINE]);

	for (enum isa isa = ISA_AVX2; isa <= isa_supported(); isa++)
		assert_int_equal(run(&rigs[isa], bytes, size, fillers[isa]), digest);
}

const struct fuzzer packets_fuzzer = {"packets", prepare, try};
