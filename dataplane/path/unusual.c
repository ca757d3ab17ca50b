#include "dataplane/path/unusual.h"

#include "dataplane/path/classify.h"
#include "dataplane/path/dissect.h"

#include <rte_ip.h>

struct bucket empty_bucket;

/* What cannot be forwarded is still the kernel's business, unless it is for a service address. */
static enum verdict judge_flowless(const struct dissection *found, const uint8_t *frame,
				   const struct listen_index *listens)
{
	const struct address *destination = &found->flow.destination;

	if (found->legibility == LEGIBLE_NOTHING)
		return found->verdict;
	if (frame_is_for_group(frame) ||
	    listen_match_by_prefix(listens, destination->family, destination->bytes, 0).service == SERVICE_NOT_OURS)
		return VERDICT_PASSED;
	return found->verdict;
}

/* A backend would not know where a packet ends whose length was left to the sender's NIC. */
static void fill_in_length(const struct packet *packet, enum family family)
{
	uint8_t *ip = packet->ip;

	put_16(ip + ip_length_offset(family), packet->length - ip_length_bias(family));
	if (family == IPV4) {
		put_16(ip + offsetof(struct ip, ip_sum), 0);
		put_16(ip + offsetof(struct ip, ip_sum), ~sum_bytes(ip, (ip[0] & 0xf) * 4));
	}
}

void parse_unusual(struct packet *packet, struct rte_mbuf *mbuf, const struct snapshot *snapshot,
		   struct flow_table flows)
{
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
	const struct listen_entry *listen;
	struct dissection found;

	dissect(mbuf, &found);
	*packet = (struct packet){.match.service = SERVICE_NOT_OURS, .length = UINT16_MAX};
	if (found.verdict != VERDICT_FORWARDED) {
		stop_packet(packet, judge_flowless(&found, frame, snapshot->listens));
		return;
	}
	const enum family family = found.flow.source.family;
	packet->ip = frame + found.ip_offset;
	packet->length = found.length;
	packet->traffic_class = ip_traffic_class(packet->ip, family);
	packet->tcp_flags = found.tcp_flags & TRACKED_TCP_FLAGS;
	packet->notes.family = family;
	packet->notes.elaborate = found.flow.protocol == IPPROTO_SCTP ||
				  found.transport_offset != found.ip_offset + family_header_size(family) ||
				  found.transport_offset + sizeof(struct udphdr) > mbuf->data_len;
	packet->notes.beyond = found.length - RTE_MIN(found.length, mbuf->data_len - found.ip_offset);
	packet->protocol = found.flow.protocol;
	packet->hash = flow_hash(snapshot->seed, &found.flow);
	if (listen_find_exactly(listen_table(snapshot->listens), family, found.flow.destination.bytes, packet->protocol,
				htons(found.flow.destination_port), &listen))
		admit_packet(packet, &listen->match, packet->hash, flows);
	else
		classify_by_prefix(packet, frame, family, found.flow.destination_port, snapshot->listens, flows);
	if (packet->notes.verdict == VERDICT_FORWARDED && ip_length(packet->ip, family) != packet->length)
		fill_in_length(packet, family);
}

uint16_t sum_whole_packet(const struct packet *packet, const struct rte_mbuf *mbuf)
{
	unsigned done = packet->length - packet->notes.beyond;
	uint32_t sum = ntohs(rte_raw_cksum(packet->ip, done));

	for (mbuf = mbuf->next; mbuf && done < packet->length; mbuf = mbuf->next) {
		const unsigned size = RTE_MIN((unsigned)mbuf->data_len, packet->length - done);
		const uint16_t part = rte_raw_cksum(rte_pktmbuf_mtod(mbuf, const void *), size);

		/* After an odd number of bytes, the halves of each word have changed places. */
		sum += done % 2 ? part : ntohs(part);
		done += size;
	}
	return sum_fold(sum);
}
