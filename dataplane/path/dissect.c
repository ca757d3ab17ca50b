#include "dataplane/path/dissect.h"

#include "dataplane/path/ip.h"

#include <netinet/icmp6.h>
#include <netinet/tcp.h>
#include <rte_ether.h>
#include <rte_sctp.h>

/* A frame, or once its length is known the part of it that is the IP packet. */
struct frame {
	const uint8_t *bytes;
	unsigned held;
	unsigned end; /* on the wire */
};

/* Whether the frame reaches this far, in the sense of the verdict. */
static enum verdict reach(const struct frame *frame, unsigned end)
{
	return end > frame->end ? VERDICT_MALFORMED : end > frame->held ? VERDICT_TRUNCATED : VERDICT_FORWARDED;
}

static enum verdict skip_link(const struct frame *frame, struct dissection *found)
{
	for (found->ip_offset = ETHER_HDR_LEN;; found->ip_offset += sizeof(struct rte_vlan_hdr)) {
		const enum verdict verdict = reach(frame, found->ip_offset);

		if (verdict != VERDICT_FORWARDED)
			return verdict;
		found->ether_type = get_16(frame->bytes + found->ip_offset - ETHER_TYPE_LEN);
		if (found->ether_type == ETHERTYPE_IP || found->ether_type == ETHERTYPE_IPV6)
			return VERDICT_FORWARDED;
		if (found->ether_type != RTE_ETHER_TYPE_VLAN && found->ether_type != RTE_ETHER_TYPE_QINQ &&
		    found->ether_type != RTE_ETHER_TYPE_QINQ1)
			return VERDICT_PASSED;
	}
}

static enum verdict read_ip(struct frame *frame, struct dissection *found, enum family family)
{
	const uint8_t *ip = frame->bytes + found->ip_offset;
	const enum verdict verdict = reach(frame, found->ip_offset + family_header_size(family));

	if (verdict != VERDICT_FORWARDED)
		return verdict;
	if (ip[0] >> 4 != (family == IPV4 ? 4 : 6))
		return VERDICT_MALFORMED;
	found->legibility = LEGIBLE_ADDRESSES;
	found->flow.source = address_from_bytes(family, ip_addresses(ip, family));
	found->flow.destination = address_from_bytes(family, ip_destination(ip, family));
	found->flow.protocol = ip_protocol(ip, family);

	/* Segmentation offload leaves the length 0, in what is captured on the sender. */
	const bool has_length = ip_length(ip, family) != ip_length_bias(family);
	const unsigned header_size = family == IPV4 ? (ip[0] & 0xf) * 4 : family_header_size(family);
	found->length = has_length ? ip_length(ip, family) : frame->end - found->ip_offset;
	found->transport_offset = found->ip_offset + header_size;
	if (header_size < family_header_size(family) || found->ip_offset + found->length > frame->end)
		return VERDICT_MALFORMED;
	frame->end = found->ip_offset + found->length;
	return family == IPV4 && ipv4_is_fragment(ip) ? VERDICT_FRAGMENT : VERDICT_FORWARDED;
}

static bool is_extension(uint8_t protocol, enum family family)
{
	return protocol == IPPROTO_AH ||
	       (family == IPV6 && (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
				   protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS));
}

static enum verdict skip_extensions(const struct frame *frame, struct dissection *found, enum family family)
{
	enum { LEAST_SIZE = 8 };

	while (is_extension(found->flow.protocol, family)) {
		const enum verdict verdict = reach(frame, found->transport_offset + LEAST_SIZE);
		const uint8_t kind = found->flow.protocol;

		if (verdict != VERDICT_FORWARDED)
			return verdict;
		const uint8_t *header = frame->bytes + found->transport_offset;
		found->flow.protocol = header[0];
		found->transport_offset += LEAST_SIZE + header[1] * (kind == IPPROTO_FRAGMENT ? 0
								     : kind == IPPROTO_AH     ? 4
											      : 8);
		/* One with no offset and nothing to follow is a whole packet (RFC 6946). */
		if (kind == IPPROTO_FRAGMENT && htons(get_16(header + 2)) & (IP6F_OFF_MASK | IP6F_MORE_FRAG))
			return VERDICT_FRAGMENT;
	}
	return VERDICT_FORWARDED;
}

static enum verdict read_transport(const struct frame *frame, struct dissection *found)
{
	const uint8_t protocol = found->flow.protocol;
	const unsigned size = protocol == IPPROTO_TCP	 ? sizeof(struct tcphdr)
			      : protocol == IPPROTO_UDP	 ? sizeof(struct udphdr)
			      : protocol == IPPROTO_SCTP ? sizeof(struct rte_sctp_hdr)
							 : 0;
	const unsigned flags_offset = found->transport_offset + offsetof(struct tcphdr, th_flags);

	/* A neighbour checks on a service address with one sent to that address, and the control plane answers it. */
	if (protocol == IPPROTO_ICMPV6 && found->transport_offset < frame->held &&
	    frame->bytes[found->transport_offset] == ND_NEIGHBOR_SOLICIT)
		return VERDICT_PASSED;
	if (!size)
		return VERDICT_UNSUPPORTED_PROTOCOL;
	if (found->transport_offset + size > frame->end)
		return VERDICT_MALFORMED;
	if (found->transport_offset + 2 * sizeof(__be16) > frame->held)
		return VERDICT_TRUNCATED;
	found->legibility = LEGIBLE_PORTS;
	found->flow.source_port = get_16(frame->bytes + found->transport_offset);
	found->flow.destination_port = get_16(frame->bytes + found->transport_offset + sizeof(__be16));
	if (protocol == IPPROTO_TCP && flags_offset < frame->held)
		found->tcp_flags = frame->bytes[flags_offset];
	return found->length > UINT16_MAX ? VERDICT_TOO_BIG : VERDICT_FORWARDED;
}

void dissect(const struct rte_mbuf *mbuf, struct dissection *dissection)
{
	struct frame frame = {rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len, mbuf->pkt_len};

	*dissection = (struct dissection){0};
	enum verdict verdict = skip_link(&frame, dissection);
	const enum family family = dissection->ether_type == ETHERTYPE_IP ? IPV4 : IPV6;

	if (verdict == VERDICT_FORWARDED)
		verdict = read_ip(&frame, dissection, family);
	if (verdict == VERDICT_FORWARDED)
		verdict = skip_extensions(&frame, dissection, family);
	if (verdict == VERDICT_FORWARDED)
		verdict = read_transport(&frame, dissection);
	dissection->verdict = verdict;
}
