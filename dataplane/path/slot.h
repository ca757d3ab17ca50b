/* Which hash picks a packet's slot. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/path/packet.h"

/* With RoCE, the packet's own hash is already that of its queue pair. */
HOT_INLINE uint64_t slot_hash(const struct packet *packet, const struct snapshot_service *service,
			      const struct snapshot *snapshot)
{
	const enum family family = packet->notes.family;

	if (likely(service->affinity == AFFINITY_FLOW) || service->affinity == AFFINITY_ROCE)
		return packet->hash;
	return affinity_hash(snapshot->seed, service->affinity, family, ip_addresses(packet->ip, family), NULL);
}
