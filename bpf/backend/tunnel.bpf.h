/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* Recognises GUE, IPIP and GRE, and takes their headers off. Whether it should is decided in programs.bpf.c. */
#pragma once

#include "bpf/backend/ip.bpf.h"

#include <linux/udp.h>

struct tunnel {
	struct ip outer, inner;
	enum outcome kind; /* the outcome if it is unwrapped */
};

/* What lies between the two IP headers. */
struct shim {
	__u32 size;
	__be16 ether_type; /* of the inner packet; 0 for a form that a balancer does not send */
};

static __always_inline __be16 ether_type_of(__u8 protocol)
{
	return protocol == IPPROTO_IPIP ? bpf_htons(ETH_P_IP) : protocol == IPPROTO_IPV6 ? bpf_htons(ETH_P_IPV6) : 0;
}

static __always_inline bool is_to_gue_port(struct __sk_buff *skb, const struct ip *ip, const struct options *options)
{
	__be16 port;

	if (ip->protocol != IPPROTO_UDP || !load(skb, ip->payload + offsetof(struct udphdr, dest), &port))
		return false;
	for (unsigned i = 0; i < MAX_GUE_PORTS && options->gue_ports[i]; i++)
		if (options->gue_ports[i] == bpf_ntohs(port))
			return true;
	return false;
}

/* Fills in the outer header and the kind. False for all that is not a tunnel packet. */
static __always_inline bool tunnel_recognise(struct __sk_buff *skb, const struct options *options,
					     struct tunnel *tunnel)
{
	const struct ip *outer = &tunnel->outer;

	if (!ip_read(skb, ETH_HLEN, skb->protocol, &tunnel->outer) || outer->later_fragment)
		return false;
	if (ether_type_of(outer->protocol))
		tunnel->kind = UNWRAPPED_IPIP;
	else if (outer->protocol == IPPROTO_GRE)
		tunnel->kind = UNWRAPPED_GRE;
	else if (is_to_gue_port(skb, outer, options))
		tunnel->kind = UNWRAPPED_GUE;
	else
		return false;
	return true;
}

static __always_inline struct shim read_gue(struct __sk_buff *skb, __u32 udp)
{
	/* The bits above the count of extra words are the variant and the control bit. */
	enum { MOST_WORDS = 31 };
	struct {
		__u8 words, protocol;
		__be16 flags;
	} gue;

	if (!load(skb, udp + sizeof(struct udphdr), &gue) || gue.words > MOST_WORDS || gue.flags)
		return (struct shim){0};
	return (struct shim){sizeof(struct udphdr) + sizeof(gue) + 4ul * gue.words, ether_type_of(gue.protocol)};
}

static __always_inline struct shim read_gre(struct __sk_buff *skb, __u32 start)
{
	struct {
		__be16 flags, ether_type;
	} gre;

	if (!load(skb, start, &gre) || gre.flags)
		return (struct shim){0};
	return (struct shim){sizeof(gre), gre.ether_type};
}

static __always_inline bool tunnel_read_inner(struct __sk_buff *skb, struct tunnel *tunnel)
{
	const __u32 start = tunnel->outer.payload;
	struct shim shim = {0, ether_type_of(tunnel->outer.protocol)};

	if (tunnel->kind == UNWRAPPED_GUE)
		shim = read_gue(skb, start);
	else if (tunnel->kind == UNWRAPPED_GRE)
		shim = read_gre(skb, start);
	return ip_read(skb, start + shim.size, shim.ether_type, &tunnel->inner);
}

/* The kernel checks the inner packet itself. */
static __always_inline bool tunnel_is_sound(struct __sk_buff *skb, const struct tunnel *tunnel)
{
	return tunnel->inner.payload <= tunnel->inner.end && tunnel->inner.end <= tunnel->outer.end &&
	       tunnel->outer.end <= skb->len && ip_checksum_is_right(skb, &tunnel->outer);
}

/* GRO that merges inner segments leaves one long packet, which is fine. GRO that merges outer UDP datagrams leaves
 * several inner packets in a row, which BPF cannot part. */
static __always_inline bool tunnel_holds_several(const struct __sk_buff *skb, const struct tunnel *tunnel)
{
	return skb->gso_size && tunnel->inner.end < tunnel->outer.end;
}

/* RFC 6040, section 4.2. False if the packet must be dropped, the only sign of congestion that its sender knows. */
static __always_inline bool tunnel_inner_ecn(const struct tunnel *tunnel, enum ecn *ecn)
{
	const enum ecn outer = tunnel->outer.ecn, inner = tunnel->inner.ecn;

	if (inner == NOT_ECT) {
		*ecn = NOT_ECT;
		return outer != CE;
	}
	*ecn = outer == CE || (outer == ECT_1 && inner == ECT_0) ? outer : inner;
	return true;
}

static __always_inline bool tunnel_strip(struct __sk_buff *skb, const struct tunnel *tunnel)
{
	const __be16 ether_type = tunnel->inner.ether_type;
	const __s32 inner_size = skb->len - tunnel->inner.start;

	/* Before Linux 6.3 only this helper can change a packet's family. It also resizes the outer header, which is
	 * why the bytes to remove are counted from the end. */
	if (ether_type != tunnel->outer.ether_type &&
	    (bpf_skb_change_proto(skb, ether_type, 0) ||
	     bpf_skb_store_bytes(skb, offsetof(struct ethhdr, h_proto), &ether_type, sizeof(ether_type), 0)))
		return false;
	/* Merged segments keep their size. The helper forgets a device's "checksum is right", which may have been about
	 * the outer UDP header only. */
	return !bpf_skb_adjust_room(skb, ETH_HLEN + inner_size - (__s32)skb->len, BPF_ADJ_ROOM_MAC,
				    BPF_F_ADJ_ROOM_FIXED_GSO);
}
