/* The flow table: where each of a worker's flows went. docs/flows.md gives its rules.
 *
 * A bucket is one cache line of eight entries, kept field by field so that one vector compares them all. No keys are
 * kept. A flow belongs in the bucket that its hash picks, or else in that bucket's neighbour in the same 128 bytes.
 *
 * Only its worker writes entries. The main thread reads them to sweep and count, and may clear a tag. */
#pragma once

#include "dataplane/contract/limits.h"

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOT_INLINE __attribute__((always_inline)) static inline

enum flow_state {
	FLOW_FREE,
	/* On probation, and so replaceable. The stamp says when it was made. */
	FLOW_OPENING,  /* by a SYN */
	FLOW_STREAM,   /* by any other TCP or SCTP packet */
	FLOW_DATAGRAM, /* by UDP */
	/* Proven. The stamp is the second after which it has expired. */
	FLOW_ESTABLISHED,
	FLOW_CLOSING,
};

enum {
	LANES = 8,
	STATE_MASK = 7,
	BYTES_PER_FLOW = 20,

	TICKS_PER_SECOND = 4,
	PROVING_TICKS = 2 * TICKS_PER_SECOND,
	REOPENING_TICKS = 4 * TICKS_PER_SECOND,
	/* Stamps have 16 bits. They stay unambiguous because lives are bounded, and sweeps clear what is dead. */
	LONGEST_PROBATION_SECONDS = 60 * 60,
	SWEEP_TICKS = 20 * 60 * TICKS_PER_SECOND,
	/* How far a worker's clock may be ahead of that of another thread that reads its stamps. */
	SKEW_SECONDS = 60,
};

struct bucket {
	uint32_t tags[LANES]; /* the top 29 bits of the hash's low half, then the state */
	uint16_t numbers[LANES];
	uint16_t stamps[LANES];
} __attribute__((aligned(64)));

struct flow_table {
	struct bucket *buckets; /* an even number of them, aligned to a pair */
	uint64_t bucket_count;
};

/* An entry, or with no bucket the lack of one. */
struct entry {
	struct bucket *bucket;
	unsigned lane;
};

static inline uint64_t flow_table_buckets(uint64_t flows)
{
	const uint64_t pairs = flows * BYTES_PER_FLOW / (2 * sizeof(struct bucket));

	return 2 * (pairs ? pairs : 1);
}

HOT_INLINE struct bucket *bucket_of_hash(struct flow_table table, uint64_t hash)
{
	return &table.buckets[(hash >> 32) * table.bucket_count >> 32];
}

HOT_INLINE struct bucket *bucket_neighbour(const struct bucket *bucket)
{
	return (struct bucket *)((uintptr_t)bucket ^ sizeof(*bucket)); // NOLINT(performance-no-int-to-ptr)
}

HOT_INLINE uint32_t tag_of_hash(uint64_t hash, enum flow_state state)
{
	return ((uint32_t)hash & ~STATE_MASK) | state;
}

/* A bit for each lane whose tag, less the bits of ignored, is this one. */
HOT_INLINE unsigned bucket_match(const struct bucket *bucket, uint32_t tag, uint32_t ignored)
{
	typedef uint32_t tags __attribute__((vector_size(16)));
	const tags *halves = (const tags *)bucket->tags;
	const __m128i lanes =
		_mm_packs_epi32((__m128i)((halves[0] & ~ignored) == tag), (__m128i)((halves[1] & ~ignored) == tag));

	return _mm_movemask_epi8(_mm_packs_epi16(lanes, _mm_setzero_si128()));
}

HOT_INLINE enum flow_state entry_state(struct entry entry)
{
	return entry.bucket->tags[entry.lane] & STATE_MASK;
}

HOT_INLINE void entry_set(struct entry entry, uint64_t hash, enum flow_state state, uint16_t stamp)
{
	entry.bucket->stamps[entry.lane] = stamp;
	/* Last, for the sweep's sake. */
	__atomic_store_n(&entry.bucket->tags[entry.lane], tag_of_hash(hash, state), __ATOMIC_RELEASE);
}

/* The stamp of a proven entry. */
HOT_INLINE uint16_t stamp_deadline(uint32_t now, unsigned timeout)
{
	return now / TICKS_PER_SECOND + timeout;
}

/* Negative once it has expired. */
HOT_INLINE int stamp_seconds_left(uint16_t stamp, uint32_t now)
{
	const int left = (uint16_t)(stamp - now / TICKS_PER_SECOND);

	return left <= MAX_TIMEOUT_SECONDS + SKEW_SECONDS ? left : -1;
}

/* The stamp of an entry on probation is its tick, then a bit for whether the flow has been heard from since. */
enum { STAMP_HEARD_AGAIN = 1 };

HOT_INLINE uint16_t stamp_birth(uint32_t now)
{
	return now << 1;
}

HOT_INLINE int stamp_age(uint16_t stamp, uint32_t now)
{
	const int skew = SKEW_SECONDS * TICKS_PER_SECOND;

	return (uint16_t)(stamp_birth(now + skew) - (stamp & ~STAMP_HEARD_AGAIN)) / 2 - skew;
}

/* Negative once it has expired. A packet that did not end the probation may have come that much after the first. */
HOT_INLINE int stamp_probation_ticks_left(uint16_t stamp, uint32_t now, unsigned timeout)
{
	const int life = (timeout < LONGEST_PROBATION_SECONDS ? timeout : LONGEST_PROBATION_SECONDS) * TICKS_PER_SECOND;

	return life + (stamp & STAMP_HEARD_AGAIN ? PROVING_TICKS : 0) - stamp_age(stamp, now);
}
