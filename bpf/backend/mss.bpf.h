/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* Lowers the MSS option of a TCP segment on its way out. */
#pragma once

#include "bpf/backend/ip.bpf.h"

#include <linux/tcp.h>

enum { OPTION_END, OPTION_PADDING, OPTION_MSS, MSS_OPTION_SIZE = 4, MOST_OPTION_BYTES = 40 };

struct tcp_option {
	__u8 kind, size;
	__be16 value;
};

/* The offset of the MSS option of a SYN, or 0. */
static __always_inline __u32 mss_find(struct __sk_buff *skb, const struct ip *ip, struct tcp_option *option)
{
	struct tcphdr tcp;

	if (ip->protocol != IPPROTO_TCP || ip->fragment || !load(skb, ip->payload, &tcp) || !tcp.syn)
		return 0;
	const __u32 end = ip->payload + 4 * tcp.doff;
	__u32 place = ip->payload + sizeof(tcp);

	for (unsigned i = 0; i < MOST_OPTION_BYTES && place + sizeof(*option) <= end; i++) {
		if (!load(skb, place, option) || option->kind == OPTION_END)
			break;
		if (option->kind == OPTION_MSS && option->size == MSS_OPTION_SIZE)
			return place;
		place += option->kind == OPTION_PADDING ? 1 : option->size;
	}
	return 0;
}

static __always_inline bool mss_replace(struct __sk_buff *skb, const struct ip *ip, __u32 place, __be16 old, __be16 new)
{
	if (bpf_skb_store_bytes(skb, place + offsetof(struct tcp_option, value), &new, sizeof(new), 0))
		return false;
	/* A value at an odd offset lies across two words of the sum. */
	if ((place - ip->payload) % 2) {
		old = __builtin_bswap16(old);
		new = __builtin_bswap16(new);
	}
	/* The helper leaves a checksum alone that the device has yet to finish. */
	return !bpf_l4_csum_replace(skb, ip->payload + offsetof(struct tcphdr, check), old, new, sizeof(new));
}
