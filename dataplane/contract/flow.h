/* A flow and its hash.
 *
 * The hash is a stored format: balancers of different releases must send a flow to the same backend, so nothing here
 * may change its value. docs/tables.md defines it, and test vectors pin it. */
#pragma once

#include "dataplane/contract/address.h"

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

static inline uint64_t flow_hash(uint64_t seed, const struct flow *flow)
{
	const unsigned size = address_size(flow->source.family);
	const __be16 ports[] = {htons(flow->source_port), htons(flow->destination_port)};
	uint8_t addresses[32];

	memcpy(addresses, flow->source.bytes, size);
	memcpy(addresses + size, flow->destination.bytes, size);
	return flow_hash_fields(seed, flow->source.family, addresses, ports, flow->protocol);
}

static inline uint32_t slot_of_hash(uint64_t hash, uint32_t table_size)
{
	return (uint64_t)(uint32_t)hash * table_size >> 32;
}
