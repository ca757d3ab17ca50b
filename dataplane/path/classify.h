/* From a packet's addresses and ports to its service and its bucket. Plain and unusual packets meet here. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/path/burst.h"
#include "dataplane/path/ip.h"

/* Never written. Packets that are not tracked look here, which saves the next stage a test. */
extern struct bucket empty_bucket;

HOT_INLINE void stop_packet(struct packet *packet, unsigned verdict)
{
	packet->notes.verdict = verdict;
	packet->bucket = &empty_bucket;
}

/* Whether the frame was sent to a multicast or broadcast address, as one to a subnet's broadcast address is. */
HOT_INLINE bool frame_is_for_group(const uint8_t *frame)
{
	return frame[0] & 1;
}

static inline bool is_for_a_service_address(const uint8_t *frame, enum family family, const uint8_t *destination,
					    const struct listen_index *listens)
{
	return !frame_is_for_group(frame) &&
	       listen_match_by_prefix(listens, family, destination, 0).service != SERVICE_NOT_OURS;
}

HOT_INLINE void set_hash(struct packet *packet, uint64_t hash, struct flow_table flows)
{
	packet->hash = hash;
	packet->bucket = bucket_of_hash(flows, hash);
}

/* These two are for a packet that has its hash and its bucket. */
HOT_INLINE void admit_packet(struct packet *packet, const struct match *match)
{
	if (unlikely(!match->timeout))
		packet->bucket = &empty_bucket;
	memcpy(&packet->match, match, sizeof(*match));
}

/* When no listen is known to name its address and port exactly. */
HOT_INLINE void classify_by_prefix(struct packet *packet, const uint8_t *frame, enum family family, uint16_t port,
				   const struct listen_index *listens)
{
	const struct match match = frame_is_for_group(frame)
					   ? (struct match){.service = SERVICE_NOT_OURS}
					   : listen_match_by_prefix(listens, family, ip_destination(packet->ip, family),
								    listen_point(packet->protocol, port));

	admit_packet(packet, &match);
	if (match.service >= SERVICE_NOT_LISTENING)
		stop_packet(packet, match.service == SERVICE_NOT_OURS ? VERDICT_PASSED : VERDICT_NO_SERVICE);
}
