/* A worker's memory of fragmented datagrams, by which a later fragment follows its first without reassembly. One that
 * comes ahead of the first waits for it. The room for both is fixed, and the oldest gives way. */
#pragma once

#include "dataplane/path/packet.h"

enum {
	DATAGRAM_SETS = 1 << 15,
	DATAGRAM_WAYS = 8,
	DATAGRAM_TICKS = 30 * TICKS_PER_SECOND,
	WAITING_TICKS = 2 * TICKS_PER_SECOND,
	/* Past half of this, the oldest are sent on their way with the next bursts. */
	WAITING_ROOM = 2048,
	MOST_WAITING_SEGMENTS = 5, /* a jumbo frame's */
};

/* What the first fragment met. */
struct fate {
	uint16_t number;
	uint8_t verdict;
};

struct datagram {
	uint32_t tag;
	uint32_t deadline;
	struct fate fate;
	int16_t missing; /* units: those known to exist, less those seen */
	uint8_t flags;
};

struct waiter {
	struct rte_mbuf *mbuf; /* NULL once it has gone */
	struct packet packet;
	struct fragment fragment;
	uint32_t deadline;
	struct fate fate; /* if nothing better comes */
};

struct fragments {
	uint64_t evicted_datagrams;
	/* Two rings. Their indices only grow. */
	uint32_t oldest, newest;
	uint32_t first_ready, last_ready;
	uint16_t ready[WAITING_ROOM];
	uint64_t awaited[WAITING_ROOM]; /* each waiter's key, or 0 once it is ready */
	struct waiter waiters[WAITING_ROOM];
	_Alignas(128) struct datagram datagrams[DATAGRAM_SETS][DATAGRAM_WAYS];
};

/* The key of a fragment's datagram, never 0. It also starts to fetch where that is remembered. */
uint64_t fragments_key(const struct fragments *fragments, uint64_t seed, const uint8_t *ip, enum family family,
		       uint32_t id);

void fragments_note_first(struct fragments *fragments, uint64_t key, struct fragment fragment, struct fate fate,
			  uint32_t now);

/* The verdict is VERDICT_WITHHELD if it keeps the mbuf for now. */
struct fate fragments_follow(struct fragments *fragments, uint64_t key, struct fragment fragment, struct rte_mbuf *mbuf,
			     const struct packet *packet, uint32_t now);

/* The next that need wait no longer, or NULL. It is valid until the next call of any of these. */
const struct waiter *fragments_release(struct fragments *fragments, uint32_t now, struct rte_mbuf **mbuf);

static inline bool fragments_are_waiting(const struct fragments *fragments)
{
	return fragments->oldest != fragments->newest;
}
