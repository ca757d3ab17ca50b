/* Wraps one packet: the outer headers go in front of it, over whatever link header it came with. */
#pragma once

#include "dataplane/path/unusual.h"

/* The sum of the whole inner packet. A right TCP or UDP checksum cancels the payload and the addresses, which leaves
 * only the rest of the IP header, less the rest of the pseudo-header. So the payload is seldom read. */
HOT_INLINE uint16_t sum_inner(const struct packet *packet, const struct rte_mbuf *mbuf)
{
	const unsigned header_size = family_header_size(packet->notes.family);
	const uint8_t *ip = packet->ip, *udp = ip + header_size;

	if (unlikely(packet->notes.kind != PACKET_PLAIN ||
		     (packet->protocol == IPPROTO_UDP &&
		      (!get_16(udp + offsetof(struct udphdr, uh_sum)) ||
		       get_16(udp + offsetof(struct udphdr, uh_ulen)) != packet->length - header_size))))
		return sum_whole_packet(packet, mbuf);
	uint32_t sum = get_16(ip) + get_16(ip + 2) + get_16(ip + 4) + get_16(ip + 6);
	if (packet->notes.family == IPV4)
		sum += get_16(ip + 8) + get_16(ip + 10);
	return sum_fold(sum + (uint16_t)~sum_fold(packet->protocol + packet->length - header_size));
}

/* What it needs of the packet and the tunnel it reads first, as the compiler must fear that any store changes them. */
HOT_INLINE void wrap(const struct packet *packet, const struct tunnel *tunnel, unsigned length, struct rte_mbuf *mbuf,
		     const struct snapshot *snapshot)
{
	const size_t frame_size = tunnel->frame_size;
	uint8_t *inner = packet->ip;

	/* This also cuts off any Ethernet padding. */
	mbuf->data_off = inner - frame_size - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = frame_size + length;
	mbuf->data_len = frame_size + length - packet->notes.beyond;
	if (likely(tunnel->family == IPV4)) {
		tunnel_wrap(tunnel, IPV4, inner, length, packet->traffic_class, &packet->hash);
		return;
	}
	if (tunnel->family == NO_FAMILY) {
		copy_half_line(inner - sizeof(struct link), (const uint8_t *)(tunnel + 1) - sizeof(struct link));
		return;
	}
	tunnel_wrap(tunnel, IPV6, inner, length, packet->traffic_class, &packet->hash);
	copy_half_line(inner - tunnel->ip_size - sizeof(struct link), &snapshot->links[tunnel->link]);
	if (tunnel->gue)
		tunnel_finish_checksum(tunnel, inner, length, sum_inner(packet, mbuf));
}
