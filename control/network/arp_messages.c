#include "control/network/arp_messages.h"

#include "dataplane/contract/tunnel.h"

#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <stddef.h>

enum { ON_LINK_HOP_LIMIT = 255, OPTION_UNIT = 8 };

struct solicitation {
	struct ip6_hdr ip;
	struct nd_neighbor_solicit icmp;
};

struct advertisement {
	struct ip6_hdr ip;
	struct nd_neighbor_advert icmp;
	struct nd_opt_hdr option;
	struct ether_addr mac;
};

static struct sock_filter requests[] = {
	BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(struct arphdr, ar_op)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPOP_REQUEST, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, ARP_MESSAGE_ROOM),
	BPF_STMT(BPF_RET | BPF_K, 0),
};

static struct sock_filter solicitations[] = {
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct solicitation, ip.ip6_nxt)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_ICMPV6, 0, 3),
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct solicitation, icmp.nd_ns_type)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ND_NEIGHBOR_SOLICIT, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, ARP_MESSAGE_ROOM),
	BPF_STMT(BPF_RET | BPF_K, 0),
};

static bool parse_request(const uint8_t *bytes, size_t size, struct arp_question *question)
{
	struct ether_arp request;

	if (size < sizeof(request))
		return false;
	memcpy(&request, bytes, sizeof(request));
	question->target = address_from_bytes(IPV4, request.arp_tpa);
	question->asker = address_from_bytes(IPV4, request.arp_spa);
	memcpy(&question->asker_mac, request.arp_sha, ETH_ALEN);
	return request.arp_hrd == htons(ARPHRD_ETHER) && request.arp_pro == htons(ETHERTYPE_IP) &&
	       request.arp_hln == ETH_ALEN && request.arp_pln == sizeof(request.arp_spa);
}

/* An announcement is a request for the address itself (RFC 5227). */
static struct arp_message claim_ipv4(const struct address *address, const struct ether_addr *mac,
				     const struct arp_question *question)
{
	struct ether_arp claim = {{htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN, sizeof(claim.arp_spa),
				   htons(question ? ARPOP_REPLY : ARPOP_REQUEST)}};
	struct arp_message message = {{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}, sizeof(claim)};

	memcpy(claim.arp_sha, mac, ETH_ALEN);
	memcpy(claim.arp_spa, address->bytes, sizeof(claim.arp_spa));
	memcpy(claim.arp_tpa, (question ? &question->asker : address)->bytes, sizeof(claim.arp_tpa));
	if (question) {
		memcpy(claim.arp_tha, &question->asker_mac, ETH_ALEN);
		message.to = question->asker_mac;
	}
	memcpy(message.bytes, &claim, sizeof(claim));
	return message;
}

/* Of an IPv6 packet with no extension headers. 0 if it holds the right one already. */
static uint16_t icmp_checksum(const uint8_t *packet, size_t size)
{
	const size_t start = offsetof(struct ip6_hdr, ip6_src);

	return ~sum_fold(sum_bytes(packet + start, size - start) + IPPROTO_ICMPV6 + size - sizeof(struct ip6_hdr));
}

/* The checks are those of RFC 4861, 7.1.1. */
static bool parse_solicitation(const uint8_t *bytes, size_t size, struct arp_question *question)
{
	struct solicitation solicitation;

	if (size < sizeof(solicitation))
		return false;
	memcpy(&solicitation, bytes, sizeof(solicitation));
	const size_t end = sizeof(solicitation.ip) + ntohs(solicitation.ip.ip6_plen);

	if (end < sizeof(solicitation) || end > size || end % OPTION_UNIT || solicitation.icmp.nd_ns_code ||
	    solicitation.ip.ip6_hlim != ON_LINK_HOP_LIMIT || icmp_checksum(bytes, end))
		return false;
	for (size_t at = sizeof(solicitation); at < end; at += OPTION_UNIT * bytes[at + 1]) {
		if (!bytes[at + 1])
			return false;
		if (bytes[at] == ND_OPT_SOURCE_LINKADDR)
			memcpy(&question->asker_mac, &bytes[at + sizeof(struct nd_opt_hdr)], ETH_ALEN);
	}
	question->target = address_from_bytes(IPV6, &solicitation.icmp.nd_ns_target);
	question->asker = address_from_bytes(IPV6, &solicitation.ip.ip6_src);
	return true;
}

static struct arp_message claim_ipv6(const struct address *address, const struct ether_addr *mac,
				     const struct arp_question *question)
{
	static const uint8_t all_nodes[16] = {0xff, 0x02, [15] = 1};
	struct advertisement claim = {.option = {ND_OPT_TARGET_LINKADDR, 1}, .mac = *mac};
	struct arp_message message = {question ? question->asker_mac : (struct ether_addr){{0x33, 0x33, 0, 0, 0, 1}},
				      sizeof(claim)};

	claim.ip.ip6_vfc = 6 << 4;
	claim.ip.ip6_plen = htons(sizeof(claim) - sizeof(claim.ip));
	claim.ip.ip6_nxt = IPPROTO_ICMPV6;
	claim.ip.ip6_hlim = ON_LINK_HOP_LIMIT;
	memcpy(&claim.ip.ip6_src, address->bytes, sizeof(address->bytes));
	memcpy(&claim.ip.ip6_dst, question ? question->asker.bytes : all_nodes, sizeof(all_nodes));
	claim.icmp.nd_na_type = ND_NEIGHBOR_ADVERT;
	claim.icmp.nd_na_flags_reserved = ND_NA_FLAG_OVERRIDE | (question ? ND_NA_FLAG_SOLICITED : 0);
	claim.icmp.nd_na_target = claim.ip.ip6_src;
	memcpy(message.bytes, &claim, sizeof(claim));
	put_16(&message.bytes[offsetof(struct advertisement, icmp.nd_na_cksum)],
	       icmp_checksum(message.bytes, sizeof(claim)));
	return message;
}

const struct arp_protocol arp_protocols[FAMILY_COUNT] = {
	[IPV4] = {ETHERTYPE_ARP, {sizeof(requests) / sizeof(*requests), requests}, parse_request, claim_ipv4},
	[IPV6] = {ETHERTYPE_IPV6,
		  {sizeof(solicitations) / sizeof(*solicitations), solicitations},
		  parse_solicitation,
		  claim_ipv6},
};
