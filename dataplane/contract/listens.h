/* The index from a packet's destination to its service. The control plane builds it, and both `lookup` and the packet
 * path search it with the functions here.
 *
 * It is one block without pointers: a header, a hash table, then ranges. The table has two kinds of entry. An exact
 * one names the service of one address, protocol and port, and settles most packets in one probe. A prefix has a run
 * of ranges that says, for every protocol and port, which of the prefix's listens wins; the longest is tried first. */
#pragma once

#include "dataplane/contract/address.h"

#include <linux/types.h>
#include <stddef.h>

enum {
	SERVICE_NOT_OURS = 0xffff,	/* no listen covers the address, or it is one of the machine's own */
	SERVICE_NOT_LISTENING = 0xfffe, /* one does, but not this protocol and port */
};

enum { IPV4_LENGTHS = 33 };

struct match {
	_Alignas(4) uint16_t service;
	uint16_t timeout; /* seconds that a flow of this protocol may idle; 0 if it is not tracked */
};

/* All zeros marks a free entry. IPv4 leaves ipv6 zero, and its look-ups need not compare it. */
struct listen_key {
	uint64_t head;
	struct address_words ipv6;
};

struct listen_entry {
	struct listen_key key;
	union {
		struct match match;
		struct {
			uint32_t first_range;
			uint32_t range_count;
		};
	};
};

/* It ends where the next one starts. The first of a prefix starts at 0. */
struct listen_range {
	uint32_t start; /* a listen_point() */
	struct match match;
};

struct listen_index {
	uint32_t entry_bits;
	uint32_t range_count;
	struct {
		uint32_t count;
		struct {
			struct address_words mask;
			uint32_t bits;
		} lengths[129]; /* the prefix lengths in use, longest first */
	} families[FAMILY_COUNT];
	_Alignas(64) struct listen_entry entries[]; /* 1 << entry_bits, some of them free */
};

#define LISTEN_INLINE __attribute__((always_inline)) static inline

static inline size_t listen_index_size(uint32_t entry_bits, uint32_t range_count)
{
	return sizeof(struct listen_index) + (sizeof(struct listen_entry) << entry_bits) +
	       range_count * sizeof(struct listen_range);
}

static inline const struct listen_range *listen_ranges(const struct listen_index *index)
{
	return (const struct listen_range *)(index->entries + (1ul << index->entry_bits));
}

static inline uint32_t listen_point(uint8_t protocol, uint16_t port)
{
	return (uint32_t)protocol << 16 | port;
}

/* A macro, so that it serves for vectors too. The port is big-endian; the kind of an exact key is its family. */
#define LISTEN_HEAD(ipv4, protocol, kind, port) ((ipv4) | (protocol) << 32 | (uint64_t)(kind) << 40 | (port) << 48)

LISTEN_INLINE struct listen_key listen_key(enum family family, struct address_words address, uint64_t protocol,
					   unsigned kind, uint64_t port)
{
	if (family == IPV4)
		return (struct listen_key){.head = LISTEN_HEAD(address.first, protocol, kind, port)};
	return (struct listen_key){.head = LISTEN_HEAD(0, protocol, kind, port), .ipv6 = address};
}

LISTEN_INLINE struct listen_key listen_exact_key(enum family family, struct address_words address, uint8_t protocol,
						 __be16 port)
{
	return listen_key(family, address, protocol, family, port);
}

LISTEN_INLINE struct listen_key listen_prefix_key(enum family family, struct address_words prefix, unsigned bits)
{
	return listen_key(family, prefix, 0, FAMILY_COUNT + family * IPV4_LENGTHS + bits, 0);
}

static inline uint8_t listen_key_kind(const struct listen_key *key)
{
	return key->head >> 40;
}

static inline bool listen_key_is_exact(const struct listen_key *key)
{
	return listen_key_kind(key) < FAMILY_COUNT;
}

/* The other way, for a key that is not exact. Returns the length. */
static inline unsigned listen_key_prefix(const struct listen_key *key, struct address *prefix)
{
	const unsigned kind = listen_key_kind(key) - FAMILY_COUNT;
	const enum family family = kind < IPV4_LENGTHS ? IPV4 : IPV6;

	*prefix = address_from_bytes(family, family == IPV4 ? (const void *)&key->head : &key->ipv6);
	return kind - family * IPV4_LENGTHS;
}

/* The hash table alone, in a form that a loop can keep in registers. */
struct listen_table {
	const struct listen_entry *entries;
	uint8_t shift;
};

static inline struct listen_table listen_table(const struct listen_index *index)
{
	return (struct listen_table){index->entries, 64 - index->entry_bits};
}

LISTEN_INLINE bool listen_keys_are_equal(enum family family, const struct listen_key *a, struct listen_key b)
{
	return a->head == b.head &&
	       (family == IPV4 || (a->ipv6.first == b.ipv6.first && a->ipv6.second == b.ipv6.second));
}

/* Sets *entry to the one with this key, or else to the free one where it belongs, and returns which. */
LISTEN_INLINE bool listen_probe(struct listen_table table, enum family family, struct listen_key key,
				const struct listen_entry **entry)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	/* Addresses differ most in their last bytes, which are the top of a word and would barely be multiplied. */
	const uint64_t folded = key.head + key.ipv6.first * golden + __builtin_bswap64(key.ipv6.second);
	uint64_t place = folded * golden >> table.shift;

	*entry = &table.entries[place];
	if (__builtin_expect(listen_keys_are_equal(family, &(*entry)->key, key), 1))
		return true;
	while ((*entry)->key.head) {
		place = (place + 1) & (UINT64_MAX >> table.shift);
		*entry = &table.entries[place];
		if (listen_keys_are_equal(family, &(*entry)->key, key))
			return true;
	}
	return false;
}

LISTEN_INLINE struct match listen_match_by_prefix(const struct listen_index *index, enum family family,
						  const void *destination, uint32_t point)
{
	const struct address_words address = address_words(family, destination);
	struct match match = {.service = SERVICE_NOT_OURS};

	if (address_bytes_are_group(family, destination))
		return match;
	for (unsigned i = 0; i < index->families[family].count; i++) {
		const struct address_words mask = index->families[family].lengths[i].mask;
		const struct address_words prefix = {address.first & mask.first, address.second & mask.second};
		const unsigned bits = index->families[family].lengths[i].bits;
		const struct listen_entry *entry;

		if (!listen_probe(listen_table(index), family, listen_prefix_key(family, prefix, bits), &entry))
			continue;
		const struct listen_range *range = listen_ranges(index) + entry->first_range;
		for (uint32_t count = entry->range_count; count > 1; count -= count / 2)
			range += range[count / 2].start <= point ? count / 2 : 0;
		match = range->match;
		if (match.service != SERVICE_NOT_LISTENING)
			break;
	}
	return match;
}

/* Whether a listen names just this address, protocol and port. The protocol is not 0. */
LISTEN_INLINE bool listen_find_exactly(struct listen_table table, enum family family, const void *destination,
				       uint8_t protocol, __be16 port, const struct listen_entry **entry)
{
	return listen_probe(table, family, listen_exact_key(family, address_words(family, destination), protocol, port),
			    entry);
}

/* Both searches, in turn. */
static inline struct match listen_match(const struct listen_index *index, const struct address *destination,
					uint8_t protocol, uint16_t port)
{
	const struct listen_entry *entry;

	if (listen_find_exactly(listen_table(index), destination->family, destination->bytes, protocol, htons(port),
				&entry))
		return entry->match;
	return listen_match_by_prefix(index, destination->family, destination->bytes, listen_point(protocol, port));
}
