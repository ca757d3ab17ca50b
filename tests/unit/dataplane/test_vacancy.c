/* The vector ranking against its rules, said plainly, on random buckets and clocks. */
#include "dataplane/path/vacancy.h"
#include "tests/unit/dataplane/rig.h"

enum { UNUSABLE = -100000, CLOSING = -10000, FREE = 100000 };

/* Fills in the entry, and returns how gladly a newcomer should take it. */
static int random_entry(struct entry entry, enum flow_state newcomer, uint32_t now, bool crowded)
{
	const enum flow_state state = crowded && random_below(16) ? FLOW_ESTABLISHED : random_below(STATE_MASK + 1);
	const int age = random_below(400), left = (int)(random_below(MAX_TIMEOUT_SECONDS + 500)) - 499;

	if (state == FLOW_FREE && random_below(8))
		return random_entry(entry, newcomer, now, crowded);
	if (state >= FLOW_ESTABLISHED) {
		entry_set(entry, random_bits(), state, now / TICKS_PER_SECOND + left);
		return left < 0 ? FREE : state == FLOW_CLOSING || state == FLOW_GUESSED_CLOSING ? CLOSING : UNUSABLE;
	}
	entry_set(entry, random_bits(), state, stamp_birth(now - age) | random_below(2));
	if (state == FLOW_FREE)
		return FREE;
	return state == newcomer ? age : age - (newcomer == FLOW_OPENING ? 60 : 4) * TICKS_PER_SECOND;
}

TEST(a_newcomer_takes_the_least_valuable_entry_and_never_an_established_one)
{
	struct bucket pair[2];
	struct ranking ranking;
	unsigned refused = 0;

	for (unsigned trial = 0; trial < 200000; trial++) {
		const enum flow_state newcomer = FLOW_OPENING + trial % 3;
		const uint32_t now = random_bits();
		const unsigned own = random_below(2);
		int gladness[2][LANES], most[2] = {UNUSABLE, UNUSABLE};

		for (unsigned i = 0; i < 2 * LANES; i++) {
			gladness[i / LANES][i % LANES] =
				random_entry((struct entry){&pair[i / LANES], i % LANES}, newcomer, now, trial % 2);
			most[i / LANES] = RTE_MAX(most[i / LANES], gladness[i / LANES][i % LANES]);
		}
		ranking_prepare(&ranking, now);
		const struct entry entry =
			find_vacancy((struct buckets){&pair[own], &pair[!own]}, random_bits(), newcomer, &ranking);
		assert_int_equal(entry.bucket ? gladness[entry.bucket - pair][entry.lane] : UNUSABLE,
				 RTE_MAX(most[0], most[1]));
		if (most[own] == FREE)
			assert_ptr_equal(entry.bucket, &pair[own]);
		refused += !entry.bucket;
	}
	assert_true(refused > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_newcomer_takes_the_least_valuable_entry_and_never_an_established_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
