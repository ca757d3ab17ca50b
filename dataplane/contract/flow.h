/* A flow and its hash.
 *
 * The hash is a stored format: balancers of different releases must send a flow to the same backend, so nothing here
 * may change its value. docs/tables.md defines it, and test vectors pin it. */
#pragma once

#include "dataplane/contract/address.h"
#include "dataplane/contract/forwarding.h"

#include <linux/types.h>
#include <xxhash.h>

struct flow {
	struct address source;
	struct address destination;
	uint8_t protocol;
	uint16_t source_port;
	uint16_t destination_port;
};

static inline uint64_t seed_from_key(const char *hash_key, size_t length)
{
	return XXH3_64bits(hash_key, length);
}

/* addresses and ports are as in a packet: the source, then the destination. What is hashed is the addresses, the
 * ports, the protocol and three zeros: 16 bytes or 40. */
__attribute__((always_inline)) static inline uint64_t
flow_hash_fields(uint64_t seed, enum family family, const void *addresses, const void *ports, uint8_t protocol)
{
	const size_t size = 2 * address_size(family);
	uint64_t words[5];
	uint32_t both_ports;

	memcpy(words, addresses, size);
	memcpy(&both_ports, ports, sizeof(both_ports));
	words[size / 8] = both_ports | (uint64_t)protocol << 32;
	return XXH3_64bits_withSeed(words, size + 8, seed);
}

/* As in a packet. */
struct flow_addresses {
	uint8_t bytes[32];
};

static inline struct flow_addresses flow_addresses(const struct flow *flow)
{
	struct flow_addresses addresses;

	memcpy(addresses.bytes, flow->source.bytes, sizeof(flow->source.bytes));
	memcpy(addresses.bytes + address_size(flow->source.family), flow->destination.bytes,
	       sizeof(flow->destination.bytes));
	return addresses;
}

/* For a caller that knows the family as a constant. */
__attribute__((always_inline)) static inline uint64_t flow_hash_as(uint64_t seed, const struct flow *flow,
								   enum family family)
{
	const uint32_t ports = htons(flow->source_port) | (uint32_t)htons(flow->destination_port) << 16;
	const struct address_words source = address_words(family, flow->source.bytes);
	const struct address_words destination = address_words(family, flow->destination.bytes);
	const uint64_t addresses[] = {source.first | (family == IPV4 ? destination.first << 32 : 0), source.second,
				      destination.first, destination.second};

	return flow_hash_fields(seed, family, addresses, &ports, flow->protocol);
}

__attribute__((flatten)) static inline uint64_t flow_hash(uint64_t seed, const struct flow *flow)
{
	return flow->source.family == IPV4 ? flow_hash_as(seed, flow, IPV4) : flow_hash_as(seed, flow, IPV6);
}

enum { ROCE_PORT = 4791, ROCE_HEADER_SIZE = 12, QUEUE_PAIR_OFFSET = 5, QUEUE_PAIR_SIZE = 3 };

/* For any affinity but the flow's. What is hashed is the source; both addresses; or both addresses and the destination
 * queue pair, as in the packet. A packet without a queue pair goes by its flow's hash. */
static inline uint64_t affinity_hash(uint64_t seed, enum affinity affinity, enum family family, const void *addresses,
				     const void *queue_pair)
{
	const size_t size = address_size(family) * (affinity == AFFINITY_SOURCE ? 1 : 2);
	uint8_t bytes[2 * 16 + QUEUE_PAIR_SIZE];

	if (affinity != AFFINITY_ROCE || !queue_pair)
		return XXH3_64bits_withSeed(addresses, size, seed);
	memcpy(bytes, addresses, size);
	memcpy(bytes + size, queue_pair, QUEUE_PAIR_SIZE);
	return XXH3_64bits_withSeed(bytes, size + QUEUE_PAIR_SIZE, seed);
}

/* The hash that picks the slot. queue_pair is NULL if there is none. */
static inline uint64_t flow_slot_hash(uint64_t seed, enum affinity affinity, const struct flow *flow,
				      const void *queue_pair)
{
	if (affinity == AFFINITY_FLOW || (affinity == AFFINITY_ROCE && !queue_pair))
		return flow_hash(seed, flow);
	return affinity_hash(seed, affinity, flow->source.family, flow_addresses(flow).bytes, queue_pair);
}

static inline uint32_t slot_of_hash(uint64_t hash, uint32_t table_size)
{
	return (uint64_t)(uint32_t)hash * table_size >> 32;
}
