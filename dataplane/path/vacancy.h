/* Which entry a new flow takes. In order of preference:
 *
 *   1. a free or expired one, in the flow's own bucket if possible;
 *   2. the oldest on probation. Those of another kind count as younger than they are, so that a flood of one kind eats
 *      its own entries, and yet what a past flood left behind does not keep other kinds out;
 *   3. one that is closing;
 *   and never an established one.
 *
 * A flood brings every packet here, so all sixteen entries are ranked at once, without a branch. */
#pragma once

#include "dataplane/path/flow_table.h"

typedef uint16_t ranks __attribute__((vector_size(2 * LANES)));

/* A rank is 16 bits, and the least wins. The low four are the lane. A tick of age is worth 16, so that a unit of the
 * high byte is worth 4 seconds. */
enum {
	RANK_OWN_KIND = 0x80,
	RANK_OTHER_KIND = RANK_OWN_KIND + 1,
	/* A handshake needs its entry only briefly, so SYNs can afford to leave the others alone for a minute. */
	RANK_NOT_OPENING = RANK_OWN_KIND + 15,
	RANK_CLOSING = 0xfe,
	RANK_ESTABLISHED = 0xff,
	OLDEST_RANKED_AGE = 0x7ff,
};

/* The high byte of the rank of each state, as each kind of newcomer sees it. */
static const uint8_t rank_bases[][16] __attribute__((aligned(16))) = {
	[FLOW_OPENING] = {0, RANK_OWN_KIND, RANK_NOT_OPENING, RANK_NOT_OPENING, RANK_ESTABLISHED, RANK_CLOSING},
	[FLOW_STREAM] = {0, RANK_OTHER_KIND, RANK_OWN_KIND, RANK_OTHER_KIND, RANK_ESTABLISHED, RANK_CLOSING},
	[FLOW_DATAGRAM] = {0, RANK_OTHER_KIND, RANK_OTHER_KIND, RANK_OWN_KIND, RANK_ESTABLISHED, RANK_CLOSING},
};

HOT_INLINE ranks rank_bucket(const struct bucket *bucket, enum flow_state newcomer, uint32_t now)
{
	const __m128i *tags = (const __m128i *)bucket->tags, state_mask = _mm_set1_epi32(STATE_MASK);
	const __m128i states = _mm_packus_epi32(tags[0] & state_mask, tags[1] & state_mask);
	const __m128i bases = _mm_shuffle_epi8(*(const __m128i *)rank_bases[newcomer], _mm_slli_epi16(states, 8));
	const ranks stamps = *(const ranks *)bucket->stamps;

	const ranks ages = (uint16_t)(stamp_birth(now) | STAMP_HEARD_AGAIN) - stamps;
	const __m128i discounts =
		_mm_slli_epi16(_mm_min_epu16((__m128i)(ages >> 1), _mm_set1_epi16(OLDEST_RANKED_AGE)), 4);
	const ranks expired = stamps - (uint16_t)(now / TICKS_PER_SECOND) > MAX_TIMEOUT_SECONDS + SKEW_SECONDS;
	const __m128i proven = _mm_cmpgt_epi16(states, _mm_set1_epi16(FLOW_DATAGRAM));

	return (ranks)_mm_subs_epu16(bases, _mm_blendv_epi8(discounts, (__m128i)expired, proven));
}

HOT_INLINE struct entry find_vacancy(struct bucket *bucket, uint64_t hash, enum flow_state newcomer, uint32_t now)
{
	/* Ties fall by the hash. If one lane took them all, each newcomer would push out the one before it. */
	const unsigned shuffle = hash & (LANES - 1);
	const ranks lanes = (ranks){0, 1, 2, 3, 4, 5, 6, 7} ^ (uint16_t)shuffle;
	const ranks own = rank_bucket(bucket, newcomer, now) | lanes;
	const ranks other = rank_bucket(bucket_neighbour(bucket), newcomer, now) | lanes | LANES;
	const uint16_t best = _mm_cvtsi128_si32(_mm_minpos_epu16(_mm_min_epu16((__m128i)own, (__m128i)other)));

	if (best >> 8 == RANK_ESTABLISHED)
		return (struct entry){0};
	return (struct entry){best & LANES ? bucket_neighbour(bucket) : bucket, (best ^ shuffle) & (LANES - 1)};
}
