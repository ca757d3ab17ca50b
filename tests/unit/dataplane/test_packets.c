/* Random and damaged frames through the whole path, on every instruction set. */
#include "dataplane/path/dissect.h"
#include "dataplane/ports/bench/packets.h"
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

/* An ICMP error that quotes the packet, or a ping. Their checksums are not looked at. */
static void turn_into_icmp(struct rte_mbuf *mbuf, enum family family)
{
	const unsigned size = family_header_size(family), length = address_size(family);
	uint8_t *ip = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, ETHER_HDR_LEN), *quote = ip + size + 8;

	memmove(quote, ip, mbuf->data_len - ETHER_HDR_LEN);
	memcpy(quote + size - 2 * length, ip + size - length, length);
	put_16(quote + size, 80);
	rte_pktmbuf_append(mbuf, size + 8);
	put_16(ip + ip_length_offset(family), mbuf->data_len - ETHER_HDR_LEN - ip_length_bias(family));
	ip[family == IPV4 ? 9 : 6] = family_icmp(family);
	ip[size] = (const uint8_t[]){3, 8, 128}[random_below(3)];
}

static struct rte_mbuf *make_odd_packet(struct rte_mempool *pool)
{
	static const struct address addresses[] = {{{203, 0, 113, 10}, IPV4}, {{0x20, 0x01, 0x0d, 0xb8}, IPV6}};
	static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, IPPROTO_HOPOPTS, IPPROTO_FRAGMENT};
	const struct target target = {addresses[random_below(2)], protocols[random_below(5)],
				      random_below(8) ? 80 : ROCE_PORT};
	struct specimen specimen = {.target = &target, .client = random_below(2000)};
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	assert_non_null(mbuf);
	specimen.tcp_flags = random_bits();
	specimen.more_payload = random_below(4) ? 0 : 1150 + random_below(100);
	specimen.piece = random_below(4) ? WHOLE : random_below(3);
	make_packet(mbuf, &specimen);
	if (random_below(8) == 0)
		turn_into_icmp(mbuf, target.address.family);
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	for (unsigned changes = random_below(3); changes; changes--) {
		const unsigned place = 12 + random_below(60);

		frame[place] = random_below(2) ? random_bits() : 0;
	}
	if (random_below(8) == 0)
		mbuf->data_len = random_below(mbuf->data_len);
	if (random_below(8) == 0)
		mbuf->pkt_len = mbuf->data_len + (random_below(2) ? random_below(100000) : 0);
	return mbuf;
}

/* The fixed offsets of the plain loop must find what the careful reading does. */
static void check_agreement(const struct packet *packet, const struct dissection *found, uint64_t seed)
{
	if (found->verdict != VERDICT_FORWARDED) {
		assert_true(packet->notes.verdict == found->verdict || packet->notes.verdict == VERDICT_PASSED);
	} else if (found->legibility == LEGIBLE_PORTS && found->flow.destination_port != ROCE_PORT) {
		assert_int_equal(packet->hash, flow_hash(seed, &found->flow));
		assert_int_equal(packet->length, found->length);
		assert_int_equal(packet->tcp_flags, found->tcp_flags & TRACKED_TCP_FLAGS);
	}
}

static uint64_t digest_and_free(struct rte_mbuf *mbuf, uint64_t digest)
{
	digest = XXH3_64bits_withSeed(rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len, digest);
	rte_pktmbuf_free(mbuf);
	return digest;
}

static uint64_t run_burst(struct rig *rig, unsigned count, uint64_t digest)
{
	struct burst *burst = &rig->engine->workers[0]->burst;
	struct dissection found[BURST_SIZE];

	for (burst->count = 0; burst->count < count; burst->count++) {
		burst->mbufs[burst->count] = make_odd_packet(rig->pool);
		dissect(burst->mbufs[burst->count], &found[burst->count]);
	}
	engine_forward(rig->engine, rig->engine->workers[0]);
	for (unsigned i = 0; i < burst->count; i++) {
		const struct packet *packet = &burst->packets[i];

		if (i < count)
			check_agreement(packet, &found[i], rig->engine->snapshot->seed);
		for (struct rte_mbuf *piece = packet->notes.in_pieces ? packet->pieces : NULL, *next; piece;
		     piece = next) {
			next = *next_piece(piece);
			assert_in_range(piece->pkt_len, 0, ETHER_HDR_LEN + 1290);
			digest = digest_and_free(piece, digest);
		}
		if (packet->notes.verdict != VERDICT_WITHHELD)
			digest = digest_and_free(burst->mbufs[i], digest + packet->notes.choice);
	}
	return digest;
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
	engine_enter(rig.engine, worker);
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
