#include "control/tables/contest.h"

#include "control/memory.h"
#include "control/tables/hashes.h"

#include <stdlib.h>
#include <sys/param.h>

#define ONE (1ull << 32)

/* So many entrants are under their bars, on average. For e^-HOPEFULS of the keys none is, and all are scored. */
enum { HOPEFULS = 6 };

struct contest contest_open(const struct member *members, uint32_t count, uint64_t seed)
{
	struct contest contest = {
		.members = allocate(count, sizeof(*contest.members)),
		.weights = allocate(count, sizeof(*contest.weights)),
		.low_salts = allocate(count, sizeof(*contest.low_salts)),
		.high_salts = allocate(count, sizeof(*contest.high_salts)),
		.bars = allocate(count, sizeof(*contest.bars)),
		.hopeful = allocate(count, sizeof(*contest.hopeful)),
	};

	for (uint32_t i = 0; i < count; i++) {
		if (!members[i].weight)
			continue;

		const uint64_t salt = name_hash(members[i].name, seed);

		contest.members[contest.count] = i;
		contest.weights[contest.count] = members[i].weight;
		contest.low_salts[contest.count] = salt;
		contest.high_salts[contest.count++] = salt >> 32;
		contest.total_weight += members[i].weight;
	}
	/* A cost is at least its draw less one, so a draw over the bar has a cost over the bar less one. */
	for (uint32_t i = 0; i < contest.count; i++)
		contest.bars[i] = MIN((unsigned __int128)HOPEFULS * ONE * contest.weights[i] / contest.total_weight + 1,
				      UINT32_MAX);
	return contest;
}

void contest_close(struct contest *contest)
{
	free(contest->members);
	free(contest->weights);
	free(contest->low_salts);
	free(contest->high_salts);
	free(contest->bars);
	free(contest->hopeful);
}

static inline uint32_t draw_of(const struct contest *contest, size_t entrant, uint32_t key)
{
	const uint32_t mixed = (key ^ contest->low_salts[entrant]) * 0x9e3779b1;

	return (mixed ^ mixed >> 15 ^ contest->high_salts[entrant]) * 0x85ebca77;
}

/* -ln(1 - draw / ONE) * ONE: whole halvings, and the series of 2 artanh for what is left. */
static uint64_t cost_of(uint32_t draw)
{
	const uint64_t ln2 = 2977044472, halvings = ~draw ? __builtin_clz(~draw) : 32;
	const uint64_t rest = (ONE - draw) << halvings, z = ((ONE - rest) << 32) / (ONE + rest), square = z * z >> 32;
	uint64_t series = ONE / 5 + square / 7;

	series = ONE / 3 + (square * series >> 32);
	series = ONE + (square * series >> 32);
	return halvings * ln2 + 2 * (z * series >> 32);
}

/* Nearly all of the time goes here, in a loop that the compiler turns into vector code. */
__attribute__((target_clones("default", "avx2"))) static void mark_hopefuls(const struct contest *contest, uint32_t key)
{
	const struct contest copy = *contest;
	uint8_t *restrict hopeful = copy.hopeful;

	for (size_t i = 0; i < copy.count; i++)
		hopeful[i] = draw_of(&copy, i, key) <= copy.bars[i];
}

struct score {
	unsigned __int128 cost;
	uint32_t weight;
	uint16_t member;
};

static struct score best_hopeful(const struct contest *contest, uint32_t key)
{
	const uint8_t *end = contest->hopeful + contest->count;
	struct score best = {.cost = 1};

	for (const uint8_t *mark = contest->hopeful; (mark = memchr(mark, true, end - mark)); mark++) {
		const size_t i = mark - contest->hopeful;
		const struct score score = {cost_of(draw_of(contest, i, key)), contest->weights[i],
					    contest->members[i]};

		if (score.cost * best.weight < best.cost * score.weight)
			best = score;
	}
	return best;
}

uint16_t contest_winner(const struct contest *contest, uint32_t key)
{
	if (contest->count == 1)
		return contest->members[0];
	mark_hopefuls(contest, key);

	const struct score best = best_hopeful(contest, key);

	if (best.cost * contest->total_weight <= (unsigned __int128)HOPEFULS * ONE * best.weight)
		return best.member;
	memset(contest->hopeful, true, contest->count);
	return best_hopeful(contest, key).member;
}
