/* The last stage: the outer headers go in front of the IP packet, over whatever link header it came with. */
#include "dataplane/path/stages.h"
#include "dataplane/path/unusual.h"

/* The sum of the whole inner packet. A right TCP or UDP checksum cancels the payload and the addresses, which leaves
 * only the rest of the IP header, less the rest of the pseudo-header. So the payload is seldom read. */
HOT_INLINE uint16_t sum_inner(const struct packet *packet, const struct rte_mbuf *mbuf)
{
	const unsigned header_size = family_header_size(packet->notes.family);
	const uint8_t *ip = packet->ip;

	if (unlikely(packet->notes.elaborate ||
		     (packet->protocol == IPPROTO_UDP && !get_16(ip + header_size + offsetof(struct udphdr, uh_sum)))))
		return sum_whole_packet(packet, mbuf);
	uint32_t sum = get_16(ip) + get_16(ip + 2) + get_16(ip + 4) + get_16(ip + 6);
	if (packet->notes.family == IPV4)
		sum += get_16(ip + 8) + get_16(ip + 10);
	return sum_fold(sum + (uint16_t)~sum_fold(packet->protocol + packet->length - header_size));
}

HOT_INLINE void wrap(const struct packet *packet, struct rte_mbuf *mbuf, const struct link *links)
{
	const struct tunnel *tunnel = packet->tunnel;
	const unsigned length = packet->length, outer_size = tunnel->ip_size + tunnel->link_size;
	uint8_t *inner = packet->ip;

	tunnel_wrap(tunnel, inner, length, packet->traffic_class, packet->hash);
	if (tunnel->family == IPV6) {
		memcpy(inner - tunnel->ip_size - sizeof(*links), &links[tunnel->link], sizeof(*links));
		if (tunnel->gue)
			tunnel_finish_checksum(tunnel, inner, length, sum_inner(packet, mbuf));
	}
	/* This also cuts off any Ethernet padding. */
	mbuf->data_off = inner - outer_size - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = outer_size + length;
	mbuf->data_len = outer_size + length - packet->notes.beyond;
}

void wrap_packets(struct burst *burst, const struct snapshot *snapshot, struct counters *counters)
{
	const struct link *links = snapshot->links;
	struct rte_mbuf *const *mbuf = burst->mbufs;
	unsigned stopped = 0;

	for (struct packet *packet = burst->packets, *end = packet + burst->count; packet < end; packet++, mbuf++) {
		/* A packet that was stopped has the tunnel with no room, so one test serves for both. */
		if (unlikely(packet->length - 1u >= packet->tunnel->room)) {
			if (packet->notes.verdict == VERDICT_FORWARDED)
				packet->notes.verdict = VERDICT_TOO_BIG;
			counters->verdicts[packet->notes.verdict]++;
			stopped++;
			continue;
		}
		counters->backends[packet->number].packets++;
		counters->backends[packet->number].bytes += packet->length;
		wrap(packet, *mbuf, links);
	}
	burst->forwarded = burst->count - stopped;
	counters->verdicts[VERDICT_FORWARDED] += burst->forwarded;
}
