#include "dataplane/path/vacancy.h"

#include <string.h>

enum {
	RANK_OWN_KIND = 0x80,
	RANK_OTHER_KIND = RANK_OWN_KIND + 1,
	/* A handshake needs its entry only briefly, so SYNs can afford to leave the others alone for a minute. */
	RANK_NOT_OPENING = RANK_OWN_KIND + 15,
	RANK_CLOSING = 0xfe,
	OLDEST_RANKED_AGE = 0x7ff,
	SIGN = 0x8000, /* added to both sides, it makes a signed comparison an unsigned one */
};

void ranking_prepare(struct ranking *ranking, uint32_t now)
{
#define PROVEN RANK_ESTABLISHED, RANK_CLOSING, RANK_ESTABLISHED, RANK_CLOSING
	static const uint8_t bases[][sizeof(__m128i)] = {
		[FLOW_OPENING] = {0, RANK_OWN_KIND, RANK_NOT_OPENING, RANK_NOT_OPENING, PROVEN},
		[FLOW_STREAM] = {0, RANK_OTHER_KIND, RANK_OWN_KIND, RANK_OTHER_KIND, PROVEN},
		[FLOW_DATAGRAM] = {0, RANK_OTHER_KIND, RANK_OTHER_KIND, RANK_OWN_KIND, PROVEN},
	};

	memcpy(ranking->bases, bases, sizeof(bases));
	for (int shuffle = 0; shuffle < LANES; shuffle++) {
		ranking->lanes[shuffle][0] = _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7) ^ _mm_set1_epi16(shuffle);
		ranking->lanes[shuffle][1] = ranking->lanes[shuffle][0] | _mm_set1_epi16(LANES);
	}
	ranking->tick_plus_one = now + 1ul;
	ranking->state_mask = _mm_set1_epi32(STATE_MASK);
	ranking->last_unproven = _mm_set1_epi16(FLOW_DATAGRAM);
	ranking->birth = _mm_set1_epi16(stamp_birth(now) | STAMP_HEARD_AGAIN);
	ranking->oldest = _mm_set1_epi16(OLDEST_RANKED_AGE);
	ranking->second = _mm_set1_epi16(stamp_deadline(now, 0) ^ SIGN);
	ranking->longest_life = _mm_set1_epi16((MAX_TIMEOUT_SECONDS + SKEW_SECONDS) ^ SIGN);
}
