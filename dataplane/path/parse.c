/* The first stage. Whole, untagged TCP and UDP with no options or extension headers is read here, at fixed offsets.
 * All else steps aside to parse_unusual().
 *
 * Headers are copied into columns, so that one instruction checks or hashes a word of several packets. */
#include "dataplane/path/classify.h"
#include "dataplane/path/hash_words.h"
#include "dataplane/path/stages.h"
#include "dataplane/path/unusual.h"

#include <rte_ip.h>

/* So many packets at a time, that their buckets arrive while the next ones are read. */
#ifndef BATCH
enum { BATCH = 32 };
#endif
enum { START = offsetof(struct ether_header, ether_type), NOT_PLAIN = -1 };

union column {
	uint64_t of[BATCH];
	words vectors[BATCH / WORDS_AT_ONCE];
};

struct columns {
	union column held, start[2], addresses[4], ports, tcp_flags;
	union column hash, bucket, facts, listen_head;
};

/* Places in a burst. */
struct list {
	unsigned count;
	uint8_t places[BURST_SIZE];
};

HOT_INLINE unsigned address_columns(enum family family)
{
	return 2 * address_size(family) / sizeof(uint64_t);
}

/* It may read past the end of a short frame, but not of its buffer, and what it finds there fails the length test. */
HOT_INLINE void copy_headers(struct columns *columns, size_t row, struct packet *packet, const struct rte_mbuf *mbuf,
			     enum family family)
{
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *), *ip = frame + ETHER_HDR_LEN;
	const uint8_t *transport = ip + family_header_size(family);

	columns->held.of[row] = mbuf->data_len;
	for (unsigned i = 0; i < RTE_DIM(columns->start); i++)
		columns->start[i].of[row] = ((const unaligned_uint64_t *)(frame + START))[i];
	for (unsigned i = 0; i < address_columns(family); i++)
		columns->addresses[i].of[row] = ((const unaligned_uint64_t *)ip_addresses(ip, family))[i];
	columns->ports.of[row] = *(const unaligned_uint32_t *)transport;
	columns->tcp_flags.of[row] = transport[offsetof(struct tcphdr, th_flags)];
	packet->ip = ip;
}

/* A big-endian field of the IP header, or with an offset below 0 of the Ethernet header. */
HOT_INLINE words field(const words *start, int offset, unsigned size)
{
	const unsigned place = ETHER_HDR_LEN + offset - START;

	return start[place / 8] >> 8 * (8 - place % 8 - size) & ((1ul << 8 * size) - 1);
}

HOT_INLINE void examine(struct columns *columns, size_t at, enum family family, uint64_t seed, struct flow_table flows)
{
	const words start[] = {reverse_bytes(columns->start[0].vectors[at]), reverse_bytes(columns->start[1].vectors[at])};
	const words length = field(start, ip_length_offset(family), 2) + ip_length_bias(family);
	const words protocol = field(start, ip_protocol_offset(family), 1), ports = columns->ports.vectors[at];
	const words tcp = (words)(protocol == IPPROTO_TCP), udp = (words)(protocol == IPPROTO_UDP);
	const words shortest = family_header_size(family) + sizeof(struct udphdr) +
			       (tcp & (sizeof(struct tcphdr) - sizeof(struct udphdr)));
	const words type = field(start, -ETHER_TYPE_LEN, 3);
	const words oddities = family == IPV4 ? (type ^ (ETHERTYPE_IP << 8 | RTE_IPV4_VHL_DEF)) |
							(field(start, offsetof(struct ip, ip_off), 2) & (IP_MF | IP_OFFMASK))
					      : type >> 4 ^ (ETHERTYPE_IPV6 << 4 | 6);
	/* Each is negative if the packet is not plain. */
	const words faults = -oddities | ~(tcp | udp) | (length - shortest) |
			     (columns->held.vectors[at] - ETHER_HDR_LEN - length);
	const words traffic_class = family == IPV4 ? field(start, offsetof(struct ip, ip_tos), 1) : field(start, 0, 2) >> 4 & 0xff;
	words input[5];

	for (unsigned i = 0; i < address_columns(family); i++)
		input[i] = columns->addresses[i].vectors[at];
	input[address_columns(family)] = ports | protocol << 32;
	const words hash = flow_hash_words(seed, family, input);

	columns->hash.vectors[at] = hash;
	columns->bucket.vectors[at] = (uintptr_t)flows.buckets + (multiply_low_halves(hash >> 32, all_words(flows.bucket_count)) >> 32) * sizeof(struct bucket);
	columns->facts.vectors[at] = length | protocol << 16 | traffic_class << 24 | (columns->tcp_flags.vectors[at] & tcp & TRACKED_TCP_FLAGS) << 32;
	columns->listen_head.vectors[at] = (family == IPV4 ? input[0] >> 32 : all_words(0)) | protocol << 32 | (uint64_t)family << 40 | ports >> 16 << 48 | (words)((signed_words)faults < 0);
}

HOT_INLINE void parse_plain(struct burst *burst, const struct snapshot *snapshot, struct flow_table flows,
			    enum family family, const struct list *among, struct list *rest, struct list *inexact)
{
	const struct listen_table listens = listen_table(snapshot->listens);
	const uint64_t seed = snapshot->seed;
	const size_t total = among ? among->count : burst->count;
	struct columns columns;

	for (size_t first = 0; first < total; first += BATCH) {
		const size_t count = RTE_MIN(total - first, (size_t)BATCH);

#pragma GCC unroll 2
		for (size_t row = 0; row < count; row++) {
			const size_t place = among ? among->places[first + row] : first + row;

			copy_headers(&columns, row, &burst->packets[place], burst->mbufs[place], family);
		}
		for (size_t at = 0; at * WORDS_AT_ONCE < count; at++)
			examine(&columns, at, family, seed, flows);
		for (size_t row = 0; row < count; row++) {
			const size_t place = among ? among->places[first + row] : first + row;
			struct packet *packet = &burst->packets[place];
			struct listen_key key = {columns.listen_head.of[row]};
			const struct listen_entry *listen;

			if (family == IPV6)
				key.ipv6 = (struct address_words){columns.addresses[2].of[row], columns.addresses[3].of[row]};
			packet->hash = columns.hash.of[row];
			*(uint64_t *)&packet->length = columns.facts.of[row];
			packet->notes = (struct packet_notes){.family = family};
			if (likely(listen_probe(listens, family, key, &listen))) {
				struct bucket *bucket = likely(listen->match.timeout) ? (struct bucket *)columns.bucket.of[row] : &empty_bucket;
				memcpy(&packet->match, &listen->match, sizeof(packet->match));
				packet->bucket = bucket;
				__builtin_prefetch(bucket);
			} else if (key.head == (uint64_t)NOT_PLAIN)
				rest->places[rest->count++] = place;
			else
				inexact->places[inexact->count++] = place;
		}
	}
}

HOT_INLINE void classify_listed(struct burst *burst, const struct snapshot *snapshot, struct flow_table flows,
				enum family family, const struct list *inexact)
{
	for (unsigned i = 0; i < inexact->count; i++) {
		struct packet *packet = &burst->packets[inexact->places[i]];

		classify_by_prefix(packet, packet->ip - ETHER_HDR_LEN, family,
				   get_16(packet->ip + family_header_size(family) + sizeof(__be16)), snapshot->listens,
				   flows);
		__builtin_prefetch(packet->bucket);
	}
}

/* Each family has its turn, starting with that of the first packet, which is most often that of them all. */
HOT_INLINE void parse_families(struct worker *worker, const struct snapshot *snapshot, enum family first,
			       enum family second)
{
	struct burst *burst = &worker->burst;
	const struct flow_table flows = worker->flows;
	struct list others, unusual, inexact;

	others.count = unusual.count = inexact.count = 0;
	parse_plain(burst, snapshot, flows, first, NULL, &others, &inexact);
	classify_listed(burst, snapshot, flows, first, &inexact);
	inexact.count = 0;
	parse_plain(burst, snapshot, flows, second, &others, &unusual, &inexact);
	classify_listed(burst, snapshot, flows, second, &inexact);
	if (unusual.count)
		parse_unusual(worker, snapshot, unusual.places, unusual.count);
}

/* Flattened, as compilers would otherwise call the hash. */
__attribute__((flatten)) void parse_packets(struct worker *worker, const struct snapshot *snapshot)
{
	if (worker->burst.count && rte_pktmbuf_mtod(worker->burst.mbufs[0], struct ether_header *)->ether_type == RTE_BE16(ETHERTYPE_IPV6))
		parse_families(worker, snapshot, IPV6, IPV4);
	else
		parse_families(worker, snapshot, IPV4, IPV6);
}
