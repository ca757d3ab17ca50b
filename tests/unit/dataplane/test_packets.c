/* Random and damaged frames through the whole path, on every instruction set. */
#include "dataplane/path/dissect.h"
#include "dataplane/ports/bench_packets.h"
#include "tests/unit/dataplane/rig.h"

enum { BURSTS = 3000 };

static const char services[] =
	"{four: {listen: ['tcp://203.0.113.10:80', 'udp://203.0.0.0/8'], backends: [10.0.0.1, '2001:db8:b::1']},"
	" six: {listen: 'any://[2001::/16]', forward: gre, timeouts: {udp: 1s}, backends: [10.0.0.1, '2001:db8:b::1']},"
	" none: {listen: 'sctp://203.0.113.10'}}";

static void make_odd_packet(struct rte_mbuf *mbuf)
{
	static const struct address addresses[] = {{{203, 0, 113, 10}, IPV4}, {{0x20, 0x01, 0x0d, 0xb8}, IPV6}};
	static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, IPPROTO_HOPOPTS, IPPROTO_FRAGMENT};
	const struct target target = {addresses[random_below(2)], protocols[random_below(5)], 80};

	make_packet(mbuf, &target, random_below(2000), random_bits());
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	for (unsigned changes = random_below(3); changes; changes--)
		frame[12 + random_below(48)] = random_below(2) ? random_bits() : 0;
	if (random_below(8) == 0)
		mbuf->data_len = random_below(mbuf->data_len);
	if (random_below(8) == 0)
		mbuf->pkt_len = mbuf->data_len + random_below(2) * (random_below(100000));
}

/* The fixed offsets of the plain loop must find what the careful reading does. */
static void check_agreement(const struct packet *packet, const struct dissection *found, uint64_t seed)
{
	if (found->verdict != VERDICT_FORWARDED) {
		assert_true(packet->notes.verdict == found->verdict || packet->notes.verdict == VERDICT_PASSED);
		return;
	}
	assert_int_equal(packet->hash, flow_hash(seed, &found->flow));
	assert_int_equal(packet->length, found->length);
	assert_int_equal(packet->tcp_flags, found->tcp_flags & TRACKED_TCP_FLAGS);
}

/* Returns a digest of all that came out. */
static uint64_t run_odd_packets(enum isa isa)
{
	uint64_t digest = 0, verdicts = 0;

	random_restart();
	setenv("HALBACH_ISA", isa_name(isa), true);
	struct rig rig = rig_create(1, 2000);
	struct worker *worker = rig.engine->workers[0];
	struct burst *burst = &worker->burst;
	assert_int_equal(rig.engine->isa, isa);
	rig_commit_text(&rig, services);
	engine_enter(rig.engine, worker);
	for (unsigned tick = 0; tick < BURSTS; tick++) {
		struct dissection found[BURST_SIZE];

		for (unsigned i = 0; i < BURST_SIZE; i++) {
			make_odd_packet(burst->mbufs[i]);
			dissect(burst->mbufs[i], &found[i]);
		}
		engine_advance(rig.engine, tick);
		engine_forward(rig.engine, worker);
		for (unsigned i = 0; i < BURST_SIZE; i++) {
			check_agreement(&burst->packets[i], &found[i], rig.engine->snapshot->seed);
			digest = XXH3_64bits_withSeed(rte_pktmbuf_mtod(burst->mbufs[i], void *),
						      burst->mbufs[i]->data_len,
						      digest + burst->packets[i].notes.choice);
		}
	}
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		assert_true(worker->counters.verdicts[verdict] || verdict == VERDICT_REPLIED ||
			    verdict >= VERDICT_NO_ROUTE);
		verdicts += worker->counters.verdicts[verdict];
	}
	assert_int_equal(verdicts, BURSTS * BURST_SIZE);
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
