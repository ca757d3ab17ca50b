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
HOT_INLINE bool parse_plain(struct packet *packet, const struct classifier *classifier, uint8_t *frame, unsigned held,
			    enum family family)
{
	uint8_t *ip = frame + ETHER_HDR_LEN;
	const uint8_t *transport = ip + family_header_size(family);
	const uint8_t protocol = ip_protocol(ip, family);
	const unsigned length = ip_length(ip, family);

	if (unlikely(!is_of_family(frame, family) || length + ETHER_HDR_LEN > held ||
		     !transport_fits(protocol, (int)(length - family_header_size(family))) ||
		     (family == IPV4 && ipv4_is_fragment(ip))))
		return false;
	packet->ip = ip;
	packet->length = length;
	packet->traffic_class = ip_traffic_class(ip, family);
	packet->tcp_flags = transport[offsetof(struct tcphdr, th_flags)] & transports[protocol].flags;
	packet->notes = (struct packet_notes){.family = family, .plain = true};
	classify(packet, classifier, frame, family, ip_addresses(ip, family), transport, protocol);
	return true;
}

void parse_packets(struct burst *burst, const struct snapshot *snapshot, struct flow_table flows)
{
	const struct classifier classifier = {snapshot->seed, snapshot->listens, flows};
	struct rte_mbuf *const *mbuf = burst->mbufs;

	for (struct packet *packet = burst->packets, *end = packet + burst->count; packet < end; packet++, mbuf++) {
		uint8_t *frame = rte_pktmbuf_mtod(*mbuf, uint8_t *);
		const unsigned held = (*mbuf)->data_len;

		if (!parse_plain(packet, &classifier, frame, held, IPV4) &&
		    !parse_plain(packet, &classifier, frame, held, IPV6))
			parse_unusual(packet, *mbuf, snapshot, flows);
	}
}
