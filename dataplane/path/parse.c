/* The first stage. Plain packets of each family are read in batches, and all else steps aside to parse_unusual(). */
#include "dataplane/path/batch.h"
#include "dataplane/path/classify.h"
#include "dataplane/path/stages.h"
#include "dataplane/path/unusual.h"

/* Places in a burst. */
struct list {
	size_t count;
	uint8_t places[BURST_SIZE];
};

/* The packets at these places, or with none, those from this one on. */
struct selection {
	const uint8_t *places;
	struct packet *packets;
	struct rte_mbuf *const *mbufs;
};

HOT_INLINE size_t place_of(struct selection selection, size_t row)
{
	return selection.places ? selection.places[row] : row;
}

/* The loops call nothing, so that all that they need stays in registers. */
HOT_INLINE void parse_batch(struct worker *worker, const struct snapshot *snapshot, enum family family,
			    struct selection selection, size_t count, struct list *rest, struct list *inexact)
{
	struct batch batch;

#pragma GCC unroll 4
	for (size_t row = 0; row < count; row++) {
		const struct rte_mbuf *mbuf = selection.mbufs[place_of(selection, row)];
		uint8_t *ip = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, ETHER_HDR_LEN);

		batch_copy(&batch, row, ip, mbuf->data_len, family);
		selection.packets[place_of(selection, row)].ip = ip;
	}
	const uint64_t seed = snapshot->seed;
	const struct flow_table flows = worker->flows;
	for (size_t vector = 0; vector * WORDS_AT_ONCE < count; vector++)
		batch_examine(&batch, vector, family, seed, flows);

	const struct listen_table listens = listen_table(snapshot->listens);
	for (size_t row = 0; row < count; row++) {
		struct packet *packet = &selection.packets[place_of(selection, row)];
		const struct listen_key key = batch_describe(&batch, row, packet, family);
		const struct listen_entry *listen;

		if (likely(listen_probe(listens, family, key, &listen))) {
			admit_packet(packet, &listen->match);
			__builtin_prefetch(batch.hash_and_bucket.pointers[row][1]);
		} else {
			struct list *list = key.head == NOT_PLAIN ? rest : inexact;

			list->places[list->count++] = packet - worker->burst.packets;
		}
	}
}

/* Reads the plain packets of one family among those listed, or with no list among all, and adds the others to rest. */
HOT_INLINE void parse_plain(struct worker *worker, const struct snapshot *snapshot, enum family family,
			    const struct list *among, struct list *rest)
{
	struct burst *burst = &worker->burst;
	const size_t count = among ? among->count : burst->count;
	struct list inexact;

	inexact.count = 0;
	for (size_t first = 0; first < count; first += BATCH_SIZE) {
		const size_t size = RTE_MIN(count - first, (size_t)BATCH_SIZE);

		if (among)
			parse_batch(worker, snapshot, family,
				    (struct selection){among->places + first, burst->packets, burst->mbufs}, size, rest,
				    &inexact);
		else
			parse_batch(worker, snapshot, family,
				    (struct selection){NULL, burst->packets + first, burst->mbufs + first}, size, rest,
				    &inexact);
	}
	for (size_t i = 0; i < inexact.count; i++) {
		struct packet *packet = &burst->packets[inexact.places[i]];

		classify_by_prefix(packet, packet->ip - ETHER_HDR_LEN, family,
				   get_16(packet->ip + family_header_size(family) + sizeof(__be16)), snapshot->listens);
		__builtin_prefetch(packet->bucket);
	}
}

static void parse_family(struct worker *worker, const struct snapshot *snapshot, enum family family,
			 const struct list *among, struct list *rest)
{
	if (family == IPV4)
		parse_plain(worker, snapshot, IPV4, among, rest);
	else
		parse_plain(worker, snapshot, IPV6, among, rest);
}

static enum family family_at(const struct burst *burst, size_t place)
{
	const struct ether_header *header = rte_pktmbuf_mtod(burst->mbufs[place], const struct ether_header *);

	return header->ether_type == RTE_BE16(ETHERTYPE_IPV6) ? IPV6 : IPV4;
}

static bool starts_mixed(const struct burst *burst)
{
	enum { SAMPLE = 8 };
	bool mixed = false;

	for (size_t place = 1; place < RTE_MIN(burst->count, (size_t)SAMPLE); place++)
		mixed |= family_at(burst, place) != family_at(burst, 0);
	return mixed;
}

/* Of those listed, or with no list of all. It takes no branch, which the processor could not foresee. */
HOT_INLINE void sort_by_family(const struct burst *burst, const struct list *among, struct list *lists)
{
	const size_t count = among ? among->count : burst->count;
	size_t ipv6 = 0;

	for (size_t i = 0; i < count; i++) {
		const size_t place = among ? among->places[i] : i;

		lists[IPV6].places[ipv6] = lists[IPV4].places[i - ipv6] = place;
		ipv6 += family_at(burst, place) == IPV6;
	}
	lists[IPV6].count = ipv6;
	lists[IPV4].count = count - ipv6;
}

/* Or a datagram's untagged fragments could be settled ahead of its tagged ones. */
static void restore_order(struct list *list)
{
	uint64_t listed[BURST_SIZE / 64] = {0};

	for (size_t i = 0; i < list->count; i++)
		listed[list->places[i] / 64] |= 1ul << list->places[i] % 64;
	for (size_t word = 0, i = 0; word < RTE_DIM(listed); word++)
		for (uint64_t bits = listed[word]; bits; bits &= bits - 1)
			list->places[i++] = word * 64 + __builtin_ctzl(bits);
}

/* Most often, the family of the first packet is that of them all. */
void parse_packets(struct worker *worker, const struct snapshot *snapshot)
{
	const struct burst *burst = &worker->burst;
	struct list lists[FAMILY_COUNT], rest, *unusual = &rest;

	if (!burst->count)
		return;
	const enum family first = family_at(burst, 0), second = first == IPV4 ? IPV6 : IPV4;

	rest.count = 0;
	if (starts_mixed(burst)) {
		sort_by_family(burst, NULL, lists);
		parse_family(worker, snapshot, first, &lists[first], unusual);
	} else {
		parse_family(worker, snapshot, first, NULL, &rest);
		sort_by_family(burst, &rest, lists);
		unusual = &lists[first];
	}
	if (lists[second].count) {
		parse_family(worker, snapshot, second, &lists[second], unusual);
		restore_order(unusual);
	}
	if (unusual->count)
		parse_unusual(worker, snapshot, unusual->places, unusual->count);
}
