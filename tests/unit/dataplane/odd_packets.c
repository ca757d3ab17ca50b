#include "tests/unit/dataplane/odd_packets.h"

#include "dataplane/ports/bench/packets.h"
#include "tests/unit/testing.h"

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

struct rte_mbuf *make_odd_packet(struct rte_mempool *pool)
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
	frame[0] |= random_below(8) == 0; /* to a group's MAC address */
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

uint64_t forward_and_check(struct engine *engine, unsigned mtu, uint64_t digest)
{
	struct burst *burst = &engine->workers[0]->burst;
	const unsigned count = burst->count;
	struct dissection found[BURST_SIZE];

	for (unsigned i = 0; i < count; i++)
		dissect(burst->mbufs[i], &found[i]);
	engine_run_path(engine, engine->workers[0]);
	for (unsigned i = 0; i < burst->count; i++) {
		const struct packet *packet = &burst->packets[i];

		if (i < count)
			check_agreement(packet, &found[i], engine->snapshot->seed);
		for (struct rte_mbuf *piece = packet->notes.in_pieces ? packet->pieces : NULL, *next; piece;
		     piece = next) {
			next = *next_piece(piece);
			assert_in_range(piece->pkt_len, 0, ETHER_HDR_LEN + mtu);
			digest = digest_and_free(piece, digest);
		}
		if (packet->notes.verdict != VERDICT_WITHHELD)
			digest = digest_and_free(burst->mbufs[i], digest + packet->notes.choice);
	}
	return digest;
}
