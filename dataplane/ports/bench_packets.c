#include "dataplane/ports/bench_packets.h"

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

/* Six bytes of payload make the smallest Ethernet frame, over IPv4. */
enum { SEGMENT_SIZE = sizeof(struct rte_tcp_hdr) + 6, CLIENT_PORTS = 16, FIRST_CLIENT_PORT = 40000 };

union ip_packet {
	struct rte_ipv4_hdr ipv4;
	struct rte_ipv6_hdr ipv6;
	uint8_t bytes[sizeof(struct rte_ipv6_hdr) + SEGMENT_SIZE];
} __attribute__((packed));

static struct flow flow_of_client(const struct target *target, uint32_t client)
{
	static const struct address bases[] = {{{32}, IPV4}, {{0x20, 0x01, 0x0d, 0xb8, 0, 0x0c}, IPV6}};
	struct flow flow = {bases[target->address.family], target->address, target->protocol,
			    FIRST_CLIENT_PORT + client % CLIENT_PORTS, target->port};
	uint8_t *host = flow.source.bytes + address_size(flow.source.family) - 4;

	put_32(host, host[0] << 24 | client / CLIENT_PORTS);
	return flow;
}

/* Returns its length. */
static unsigned write_ip_packet(union ip_packet *ip, const struct flow *flow, uint8_t tcp_flags)
{
	const enum family family = flow->source.family;
	const unsigned header_size = family_header_size(family), size = address_size(family);
	uint8_t *segment = ip->bytes + header_size;

	memset(ip, 0, header_size + SEGMENT_SIZE);
	memcpy(segment - 2 * size, flow->source.bytes, size);
	memcpy(segment - size, flow->destination.bytes, size);
	put_16(segment, flow->source_port);
	put_16(segment + 2, flow->destination_port);
	if (flow->protocol == IPPROTO_UDP)
		put_16(segment + offsetof(struct rte_udp_hdr, dgram_len), SEGMENT_SIZE);
	else
		put_16(segment + offsetof(struct rte_tcp_hdr, data_off), 0x5000 | tcp_flags);
	unaligned_uint16_t *checksum =
		(void *)(segment + (flow->protocol == IPPROTO_UDP ? offsetof(struct rte_udp_hdr, dgram_cksum)
								  : offsetof(struct rte_tcp_hdr, cksum)));
	if (family == IPV4) {
		put_32(ip->bytes, RTE_IPV4_VHL_DEF << 24 | (header_size + SEGMENT_SIZE));
		ip->ipv4.time_to_live = 64;
		ip->ipv4.next_proto_id = flow->protocol;
		ip->ipv4.hdr_checksum = rte_ipv4_cksum(&ip->ipv4);
		*checksum = rte_ipv4_udptcp_cksum(&ip->ipv4, segment);
	} else {
		put_32(ip->bytes, 6 << 28);
		ip->ipv6.payload_len = RTE_BE16(SEGMENT_SIZE);
		ip->ipv6.proto = flow->protocol;
		ip->ipv6.hop_limits = 64;
		*checksum = rte_ipv6_udptcp_cksum(&ip->ipv6, segment);
	}
	return header_size + SEGMENT_SIZE;
}

void make_packet(struct rte_mbuf *mbuf, const struct target *target, uint32_t client, uint8_t tcp_flags)
{
	const struct flow flow = flow_of_client(target, client);

	rte_pktmbuf_reset(mbuf);
	struct ether_header *link = rte_pktmbuf_mtod(mbuf, struct ether_header *);
	*link = (struct ether_header){
		{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 3}, htons(family_ether_type(flow.source.family))};
	mbuf->pkt_len = mbuf->data_len = sizeof(*link) + write_ip_packet((void *)(link + 1), &flow, tcp_flags);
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

const char *check_packet(const struct rte_mbuf *mbuf, const struct packet *packet, const struct snapshot *snapshot,
			 const struct target *target, uint32_t client, uint8_t tcp_flags, bool thorough)
{
	const struct flow flow = flow_of_client(target, client);
	union ip_packet sent;
	const unsigned length = write_ip_packet(&sent, &flow, tcp_flags);
	struct address backend;

	if (packet->notes.verdict != VERDICT_FORWARDED)
		return verdict_name(packet->notes.verdict);
	const char *fault = check_outer_headers(mbuf, length, &backend);
	if (fault)
		return fault;
	if (memcmp(rte_pktmbuf_mtod_offset(mbuf, void *, mbuf->data_len - length), &sent, length) != 0)
		return "a changed inner packet";
	if (thorough) {
		const struct snapshot_service *service = &snapshot->services[packet->match.service];
		const uint16_t slot =
			service->slots[slot_of_hash(flow_hash(snapshot->seed, &flow), service->table_size)];

		if (address_compare(&backend, &snapshot->numbering->records[service->numbers[slot]].address))
			return "a backend other than its slot's";
	}
	return NULL;
}
