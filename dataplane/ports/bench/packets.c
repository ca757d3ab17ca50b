#include "dataplane/ports/bench/packets.h"

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

enum {
	/* Six bytes of payload make the smallest Ethernet frame, over IPv4. */
	LEAST_SEGMENT = sizeof(struct rte_tcp_hdr) + 6,
	FIRST_PIECE_SIZE = 16,
	CLIENT_PORTS = 16,
	FIRST_CLIENT_PORT = 40000,
};

union ip_packet {
	struct rte_ipv4_hdr ipv4;
	struct rte_ipv6_hdr ipv6;
	uint8_t bytes[RTE_MBUF_DEFAULT_DATAROOM];
};

static struct flow flow_of_client(const struct target *target, uint32_t client)
{
	static const struct address bases[] = {{{32}, IPV4}, {{0x20, 0x01, 0x0d, 0xb8, 0, 0x0c}, IPV6}};
	struct flow flow = {bases[target->address.family], target->address, target->protocol,
			    FIRST_CLIENT_PORT + client % CLIENT_PORTS, target->port};
	uint8_t *host = flow.source.bytes + address_size(flow.source.family) - 4;

	put_32(host, host[0] << 24 | client / CLIENT_PORTS);
	return flow;
}

/* Returns its size. Its checksum is only as right as the outer one needs it to be, which for a fragment is not at all.
 */
static unsigned write_segment(uint8_t *segment, const struct flow *flow, const struct specimen *specimen)
{
	const bool udp = flow->protocol == IPPROTO_UDP;
	const unsigned size = LEAST_SEGMENT + specimen->more_payload + (specimen->quic_id ? QUIC_MOST_ID : 0);
	const unsigned address_bytes = address_size(flow->source.family);

	memset(segment, 0, size);
	if (specimen->piece == LAST_PIECE)
		return size;
	put_32(segment, (uint32_t)flow->source_port << 16 | flow->destination_port);
	put_16(segment + (udp ? offsetof(struct rte_udp_hdr, dgram_len) : offsetof(struct rte_tcp_hdr, data_off)),
	       udp ? size + (specimen->piece ? FIRST_PIECE_SIZE : 0) : 0x5000u | specimen->tcp_flags);
	if (specimen->quic_id) {
		segment[sizeof(struct rte_udp_hdr)] = 0x40;
		memcpy(segment + sizeof(struct rte_udp_hdr) + 1, specimen->quic_id->bytes, QUIC_MOST_ID);
	}
	const uint32_t sum = sum_bytes(segment, size - specimen->more_payload) +
			     sum_bytes(flow->source.bytes, address_bytes) +
			     sum_bytes(flow->destination.bytes, address_bytes) + flow->protocol + size;
	put_16(segment + (udp ? offsetof(struct rte_udp_hdr, dgram_cksum) : offsetof(struct rte_tcp_hdr, cksum)),
	       ~sum_fold(sum));
	return specimen->piece ? FIRST_PIECE_SIZE : size;
}

/* Returns its length. */
static unsigned write_ip_packet(union ip_packet *ip, const struct flow *flow, const struct specimen *specimen)
{
	const enum family family = flow->source.family;
	const unsigned extension = family == IPV6 && specimen->piece ? sizeof(struct rte_ipv6_fragment_ext) : 0;
	const unsigned header_size = family_header_size(family), size = address_size(family);
	const unsigned length =
		header_size + extension + write_segment(ip->bytes + header_size + extension, flow, specimen);
	const unsigned offset = specimen->piece == LAST_PIECE ? FIRST_PIECE_SIZE : 0,
		       more = specimen->piece == FIRST_PIECE;

	memcpy(ip->bytes + header_size - 2 * size, flow->source.bytes, size);
	memcpy(ip->bytes + header_size - size, flow->destination.bytes, size);
	if (family == IPV4) {
		put_32(ip->bytes, RTE_IPV4_VHL_DEF << 24 | length);
		put_32(ip->bytes + 4, (uint32_t)specimen->datagram_id << 16 | more * RTE_IPV4_HDR_MF_FLAG | offset / 8);
		put_32(ip->bytes + 8, 64 << 24 | flow->protocol << 16);
		ipv4_set_checksum(ip->bytes);
		return length;
	}
	put_32(ip->bytes, 6 << 28);
	put_32(ip->bytes + 4, (length - header_size) << 16 | (extension ? IPPROTO_FRAGMENT : flow->protocol) << 8 | 64);
	if (extension) {
		put_32(ip->bytes + header_size, (uint32_t)flow->protocol << 24 | offset | more);
		put_32(ip->bytes + header_size + 4, specimen->datagram_id);
	}
	return length;
}

void make_packet(struct rte_mbuf *mbuf, const struct specimen *specimen)
{
	const struct flow flow = flow_of_client(specimen->target, specimen->client);
	const unsigned link_size = ETHER_HDR_LEN + specimen->tagged * sizeof(struct rte_vlan_hdr);

	rte_pktmbuf_reset(mbuf);
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	memcpy(frame, (const uint8_t[]){2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 3, 0x81, 0, 0, 7}, ETHER_HDR_LEN + 2);
	put_16(frame + link_size - ETHER_TYPE_LEN, family_ether_type(flow.source.family));
	mbuf->pkt_len = mbuf->data_len = link_size + write_ip_packet((void *)(frame + link_size), &flow, specimen);
}

static const char *check_outer_headers(const struct rte_mbuf *mbuf, unsigned inner_length, struct address *backend)
{
	const struct ether_header *link = rte_pktmbuf_mtod(mbuf, const struct ether_header *);
	const union ip_packet *ip = (const void *)(link + 1);
	const enum family family = link->ether_type == htons(ETHERTYPE_IP) ? IPV4 : IPV6;
	const unsigned length = mbuf->pkt_len - sizeof(*link), header_size = family_header_size(family);
	const uint8_t protocol = family == IPV4 ? ip->ipv4.next_proto_id : ip->ipv6.proto;
	const unsigned shim_size = protocol == IPPROTO_UDP ? 12 : protocol == IPPROTO_GRE ? 4 : 0;
	const uint8_t *shim = ip->bytes + header_size;

	*backend = address_from_bytes(family, shim - address_size(family));
	if (mbuf->data_len != mbuf->pkt_len || length != header_size + shim_size + inner_length ||
	    length != (family == IPV4 ? ntohs(ip->ipv4.total_length) : header_size + ntohs(ip->ipv6.payload_len)))
		return "a wrong length";
	if (family == IPV4 ? rte_raw_cksum(ip, header_size) != 0xffff
			   : protocol == IPPROTO_UDP && rte_ipv6_udptcp_cksum(&ip->ipv6, shim) != 0xffff)
		return "a wrong checksum";
	return NULL;
}

static uint16_t expected_number(const struct packet *packet, const struct snapshot *snapshot,
				const struct specimen *specimen, const struct flow *flow)
{
	return specimen->quic_id ? specimen->quic_id->number : snapshot_owner(snapshot, packet->match.service, flow);
}

const char *check_packet(const struct rte_mbuf *mbuf, const struct packet *packet, const struct snapshot *snapshot,
			 const struct specimen *specimen, bool thorough)
{
	const struct flow flow = flow_of_client(specimen->target, specimen->client);
	union ip_packet sent;
	const unsigned length = write_ip_packet(&sent, &flow, specimen);

	if (packet->notes.verdict != VERDICT_FORWARDED)
		return packet->notes.verdict < VERDICT_COUNT ? verdict_name(packet->notes.verdict) : "withheld";
	/* With l2 there are no outer headers to say where it goes. */
	struct address backend = snapshot->numbering->records[packet->number].address;
	const char *fault = packet->tunnel->ip_size ? check_outer_headers(mbuf, length, &backend) : NULL;
	if (fault)
		return fault;
	if (memcmp(rte_pktmbuf_mtod_offset(mbuf, void *, mbuf->data_len - length), &sent, length) != 0)
		return "a changed inner packet";
	if (thorough &&
	    address_compare(&backend,
			    &snapshot->numbering->records[expected_number(packet, snapshot, specimen, &flow)].address))
		return "a backend other than its own";
	return NULL;
}
