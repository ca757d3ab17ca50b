/* The first stage. Whole, untagged TCP and UDP with no options or extension headers is read here, at fixed offsets.
 * All else steps aside to parse_unusual(). */
#include "dataplane/path/classify.h"
#include "dataplane/path/stages.h"
#include "dataplane/path/unusual.h"

/* By protocol, so that TCP and UDP take the same branches. */
static const struct {
	int32_t header_size_past_all; /* see transport_fits() */
	uint8_t flags;
} transports[256] = {
	[IPPROTO_TCP] = {UINT16_MAX + 1 - (int)sizeof(struct tcphdr), TRACKED_TCP_FLAGS},
	[IPPROTO_UDP] = {UINT16_MAX + 1 - (int)sizeof(struct udphdr), 0},
};

/* Whether it is TCP or UDP with room for its header. Any other protocol would need more than a packet can have. */
HOT_INLINE bool transport_fits(uint8_t protocol, int size)
{
	return size + transports[protocol].header_size_past_all > UINT16_MAX;
}

HOT_INLINE bool is_of_family(const uint8_t *frame, enum family family)
{
	const uint32_t type_and_version =
		*(const unaligned_uint32_t *)(frame + offsetof(struct ether_header, ether_type));

	if (family == IPV4)
		return (type_and_version & RTE_BE32(0xffffff00)) == RTE_BE32(ETHERTYPE_IP << 16 | 0x4500);
	return (type_and_version & RTE_BE32(0xfffff000)) == RTE_BE32((uint32_t)ETHERTYPE_IPV6 << 16 | 0x6000);
}

/* It may read past the end of a short frame, but not of its buffer, and what it finds there fails the length test. */
HOT_INLINE bool is_plain(const uint8_t *frame, unsigned held, enum family family)
{
	const uint8_t *ip = frame + ETHER_HDR_LEN;
	const unsigned length = ip_length(ip, family);

	return likely(is_of_family(frame, family)) && likely(length + ETHER_HDR_LEN <= held) &&
	       likely(transport_fits(ip_protocol(ip, family), (int)(length - family_header_size(family)))) &&
	       likely(family == IPV6 || !ipv4_is_fragment(ip));
}

/* Places in a burst. */
struct list {
	unsigned count;
	uint8_t places[BURST_SIZE];
};

/* Reads the plain packets of one family among those listed, or with no list among all, and lists the rest. The loop
 * calls nothing, so that all that it needs stays in registers. */
HOT_INLINE void parse_plain(struct burst *burst, const struct snapshot *snapshot, struct flow_table flows,
			    enum family family, const struct list *among, struct list *rest, struct list *inexact)
{
	const struct listen_table listens = listen_table(snapshot->listens);
	const uint64_t seed = snapshot->seed;
	const size_t count = among ? among->count : burst->count;

	for (size_t i = 0; i < count; i++) {
		const size_t place = among ? among->places[i] : i;
		const struct rte_mbuf *mbuf = burst->mbufs[place];
		uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *), *ip = frame + ETHER_HDR_LEN;
		struct packet *packet = &burst->packets[place];

		if (!is_plain(frame, mbuf->data_len, family)) {
			rest->places[rest->count++] = place;
			continue;
		}
		const uint8_t *transport = ip + family_header_size(family), protocol = ip_protocol(ip, family);
		const struct listen_entry *listen;

		/* In this order, few values are live at a time. */
		packet->length = ip_length(ip, family);
		packet->tcp_flags = transport[offsetof(struct tcphdr, th_flags)] & transports[protocol].flags;
		packet->protocol = protocol;
		packet->traffic_class = ip_traffic_class(ip, family);
		packet->notes = (struct packet_notes){.family = family};
		packet->ip = ip;
		const uint64_t hash = flow_hash_fields(seed, family, ip_addresses(ip, family), transport, protocol);
		packet->hash = hash;
		if (likely(listen_find_exactly(listens, family, ip_destination(ip, family), protocol,
					       ((const __be16 *)transport)[1], &listen)))
			__builtin_prefetch(admit_packet(packet, &listen->match, hash, flows));
		else
			inexact->places[inexact->count++] = place;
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
	if (worker->burst.count && is_of_family(rte_pktmbuf_mtod(worker->burst.mbufs[0], uint8_t *), IPV6))
		parse_families(worker, snapshot, IPV6, IPV4);
	else
		parse_families(worker, snapshot, IPV4, IPV6);
}
