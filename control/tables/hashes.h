/* The hashes from which tables are made, as docs/tables.md defines them. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

static inline uint64_t name_hash(const char *name, uint64_t seed)
{
	return XXH3_64bits_withSeed(name, strlen(name), seed);
}

static inline uint64_t number_hash(uint32_t number, uint64_t seed)
{
	_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
	return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

/* Lamping and Veach's jump consistent hash, with an exact division in place of their floating point. */
static inline uint32_t jump_hash(uint64_t key, uint32_t bucket_count)
{
	uint64_t bucket = 0;

	for (uint64_t next = 0; next < bucket_count; next = ((bucket + 1) << 31) / ((key >> 33) + 1)) {
		bucket = next;
		key = key * 2862933555777941757 + 1;
	}
	return bucket;
}
