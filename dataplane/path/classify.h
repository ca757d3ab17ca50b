/* From a packet's addresses and ports to its service, its hash and its bucket. Plain and unusual packets meet here. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/path/burst.h"

/* What a burst reads of the snapshot and the worker for this, copied so that it can stay in registers. */
struct classifier {
	uint64_t seed;
	const struct listen_index *listens;
	struct flow_table flows;
};

/* Never written. Packets that are not tracked look here, which saves the next stage a test. */
extern struct bucket empty_bucket;

HOT_INLINE void stop_packet(struct packet *packet, enum verdict verdict)
{
	packet->notes.verdict = verdict;
	packet->bucket = &empty_bucket;
}

/* Whether the frame was sent to a multicast or broadcast address, as one to a subnet's broadcast address is. */
HOT_INLINE bool frame_is_for_group(const uint8_t *frame)
{
	return frame[0] & 1;
}

/* addresses and ports are as in the packet. */
HOT_INLINE void classify(struct packet *packet, const struct classifier *classifier, const uint8_t *frame,
			 enum family family, const uint8_t *addresses, const uint8_t *ports, uint8_t protocol)
{
	const uint8_t *destination = addresses + address_size(family);
	const uint64_t hash = flow_hash_fields(classifier->seed, family, addresses, ports, protocol);
	const struct match *exact =
		listen_match_exactly(classifier->listens, family, destination, protocol, ((const __be16 *)ports)[1]);
	struct match match = {.service = SERVICE_NOT_OURS};

	if (likely(exact))
		match = *exact;
	else if (!frame_is_for_group(frame))
		match = listen_match_by_prefix(classifier->listens, family, destination,
					       listen_point(protocol, get_16(ports + 2)));
	packet->match = match;
	packet->hash = hash;
	packet->protocol = protocol;
	if (likely(match.timeout)) {
		packet->bucket = bucket_of_hash(classifier->flows, hash);
		__builtin_prefetch(packet->bucket);
	} else if (match.service < SERVICE_NOT_LISTENING) {
		packet->bucket = &empty_bucket;
	} else {
		stop_packet(packet, match.service == SERVICE_NOT_OURS ? VERDICT_PASSED : VERDICT_NO_SERVICE);
	}
}
