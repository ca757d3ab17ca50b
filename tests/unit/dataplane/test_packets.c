/* Random and damaged frames through the whole path, on every instruction set. */
#include "tests/unit/dataplane/odd_packets.h"
#include "tests/unit/dataplane/rig.h"

enum { BURSTS = 3000 };

static const char services[] =
	"{four: {listen: ['tcp://203.0.113.10:80', 'udp://203.0.0.0/8'], backends: [10.0.0.1, '2001:db8:b::1'],"
	"  deny: 32.0.0.0/28, quic: {id_length: 4}, affinity: roce},"
	" six: {listen: 'any://[2001::/16]', timeouts: {udp: 1s}, affinity: source,"
	"  quic: {config_id: 0, server_id_length: 1, nonce_length: 4, key: 000102030405060708090a0b0c0d0e0f},"
	"  backends: [{address: 10.0.0.1, server_id: '01'}, {address: '2001:db8:b::1', server_id: '02'}]},"
	" none: {listen: 'sctp://203.0.113.10'}}\n"
	"node: {mtu: 1290}";

static uint64_t run_burst(struct rig *rig, unsigned count, uint64_t digest)
{
	struct burst *burst = &rig->engine->workers[0]->burst;

	for (burst->count = 0; burst->count < count; burst->count++)
		burst->mbufs[burst->count] = make_odd_packet(rig->pool);
	return forward_and_check(rig->engine, 1290, digest);
}

/* Returns a digest of all that came out. */
static uint64_t run_odd_packets(enum isa isa)
{
	enum { COUNT = BURST_SIZE - 20 };
	uint64_t digest = 0, verdicts = 0;

	random_restart();
	setenv("HALBACH_ISA", isa_name(isa), true);
	struct rig rig = rig_create(1, 2000);
	struct worker *worker = rig.engine->workers[0];
	const unsigned spare = rte_mempool_avail_count(rig.pool);
	assert_int_equal(rig.engine->isa, isa);
	rig_commit_text(&rig, services);
	for (unsigned turn = 0; turn < BURSTS || fragments_are_waiting(&worker->fragments); turn++) {
		/* The clock stands for a while, so that the limits on replies and on waiting are reached. */
		engine_advance(rig.engine, turn < BURSTS / 2 ? 0 : turn);
		digest = run_burst(&rig, turn < BURSTS ? COUNT : 0, digest);
	}
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		assert_true(worker->counters.verdicts[verdict] || verdict >= VERDICT_NO_ROUTE);
		verdicts += worker->counters.verdicts[verdict];
	}
	assert_int_equal(verdicts, BURSTS * COUNT);
	assert_true(worker->counters.fragmented_packets > 0);
	assert_int_equal(rte_mempool_avail_count(rig.pool), spare);
	rig_free(&rig);
	return digest;
}

TEST(any_frame_gets_one_verdict_and_the_same_on_every_instruction_set)
{
	const uint64_t digest = run_odd_packets(ISA_BASELINE);

	for (enum isa isa = ISA_AVX2; isa < ISA_COUNT; isa++) {
		if (isa <= isa_supported())
			assert_int_equal(run_odd_packets(isa), digest);
		else
			print_message("SKIPPED on %s, which this CPU lacks\n", isa_name(isa));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_frame_gets_one_verdict_and_the_same_on_every_instruction_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
