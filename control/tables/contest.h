/* Weighted rendezvous hashing: each entrant draws a number for a key, and the least -ln(draw) / weight wins. An
 * entrant's draws do not depend on the others, so a change to one moves keys only to or from it. docs/tables.md has the
 * exact definition. One thread at a time may use a contest. */
#pragma once

#include "control/tables/scheduler.h"

/* The arrays have an item for each member with a weight. */
struct contest {
	uint32_t count;
	uint64_t total_weight;
	uint16_t *members;
	uint32_t *weights;
	uint32_t *low_salts, *high_salts;
	uint32_t *bars; /* a higher draw seldom wins */
	uint8_t *hopeful;
};

struct contest contest_open(const struct member *members, uint32_t count, uint64_t seed);
void contest_close(struct contest *contest);

/* The index of a member. There must be an entrant. */
uint16_t contest_winner(const struct contest *contest, uint32_t key);
