/* The paced fill, on every instruction set, against a plain transcription of docs/tables.md. */
#include "control/memory.h"
#include "dataplane/contract/isa.h"
#include "dataplane/contract/limits.h"
#include "tests/unit/tables/samples.h"

#include <string.h>
#include <xxhash.h>

enum { FREE = UINT16_MAX };

struct backend {
	uint64_t weight, remainder, room, slot, skip;
};

static struct backend *backends_of(const struct recipe *recipe)
{
	const uint32_t count = recipe->member_count;
	struct backend *backends = allocate(count, sizeof(*backends));
	uint64_t total = 0, spare = recipe->size;

	for (uint32_t i = 0; i < count; i++)
		total += backends[i].weight = recipe->members[i].weight;
	for (uint32_t i = 0; i < count; i++) {
		const char *name = recipe->members[i].name;
		const uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), recipe->seed);

		backends[i].slot = (hash & UINT32_MAX) % recipe->size;
		backends[i].skip = (hash >> 32) % (recipe->size - 1) + 1;
		backends[i].room = recipe->size * backends[i].weight / total;
		backends[i].remainder = recipe->size * backends[i].weight % total;
		spare -= backends[i].room;
	}
	for (; spare; spare--) {
		struct backend *largest = backends;

		for (uint32_t i = 0; i < count; i++)
			if (backends[i].remainder > largest->remainder)
				largest = &backends[i];
		largest->room++;
		largest->remainder = 0;
	}
	for (uint32_t i = 0; i < count; i++) {
		const uint64_t limit =
			(unsigned __int128)recipe->size * backends[i].weight * (10000 + recipe->slack) / total / 10000;

		if (limit > backends[i].room)
			backends[i].room = limit;
	}
	return backends;
}

static int compare_steps(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* Returns how many slots it took. */
static uint32_t run_round(const struct recipe *recipe, struct backend *backends, uint64_t length, uint16_t *slots)
{
	uint64_t *steps = allocate(2 * length + recipe->member_count, sizeof(*steps));
	unsigned __int128 total = 0;
	size_t count = 0;
	uint32_t taken = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++)
		total += backends[i].room ? backends[i].weight : 0;
	for (uint32_t i = 0; i < recipe->member_count; i++)
		for (unsigned __int128 moment = 0; backends[i].room && moment <= UINT32_MAX;
		     moment += (total << 32) / (length * backends[i].weight))
			steps[count++] = (uint64_t)(moment >> 14) << 16 | i;
	qsort(steps, count, sizeof(*steps), compare_steps);
	for (size_t i = 0; i < count; i++) {
		struct backend *backend = &backends[(uint16_t)steps[i]];

		if (backend->room && slots[backend->slot] == FREE) {
			slots[backend->slot] = backend - backends;
			backend->room--;
			taken++;
		}
		backend->slot = (backend->slot + backend->skip) % recipe->size;
	}
	free(steps);
	return taken;
}

static uint16_t *fill_by_definition(const struct recipe *recipe)
{
	struct backend *backends = backends_of(recipe);
	uint16_t *slots = allocate(recipe->size, sizeof(*slots));

	memset(slots, 0xff, recipe->size * sizeof(*slots));
	for (uint64_t taken = 0, laps = 4; taken < recipe->size; laps = 1)
		taken += run_round(recipe, backends, laps * recipe->size, slots);
	free(backends);
	return slots;
}

enum { RANDOM_CASES = 700, SMALL_RACES = 100, CHOSEN_CASES = 6, CASES = RANDOM_CASES + CHOSEN_CASES };

/* The definition is slow, so every instruction set is held against one run of it. */
static struct sample samples[CASES];
static uint16_t *expected[CASES];

/* Few members in a large table get a head start. Some overshoot, and are taken back. */
static struct sample small_race(void)
{
	struct sample sample = equal_sample(&maglev_scheduler, 16411, 2 + random_below(15));
	const uint32_t heaviest = 1 << random_below(10);

	for (uint32_t i = 0; i < sample.recipe.member_count; i++)
		sample.members[i].weight = 1 + random_below(heaviest);
	return sample;
}

static int make_cases(void **state)
{
	struct sample *chosen = samples + RANDOM_CASES;

	(void)state;
	for (unsigned i = 0; i < RANDOM_CASES; i++) {
		samples[i] = i < SMALL_RACES
				     ? small_race()
				     : random_sample(&maglev_scheduler, i % 20 ? 4093 : DEFAULT_TABLE_SIZE, 1000);
		samples[i].recipe.slack = i % 3 ? 0 : random_below(i % 2 ? 10001 : 300);
	}
	chosen[0] = equal_sample(&maglev_scheduler, DEFAULT_TABLE_SIZE, 100);
	chosen[1] = equal_sample(&maglev_scheduler, DEFAULT_TABLE_SIZE, MAX_SERVICE_BACKENDS);
	chosen[2] = equal_sample(&maglev_scheduler, 4093, MAX_SERVICE_BACKENDS);
	chosen[3] = equal_sample(&maglev_scheduler, DEFAULT_TABLE_SIZE, MAX_SERVICE_BACKENDS);
	chosen[3].members[77].weight = 100 * 65535;
	/* In the largest tables a member takes several steps in a tick, and the inverse is at its least precise. */
	chosen[4] = equal_sample(&maglev_scheduler, MAX_SLOTS, 4);
	chosen[4].members[0].weight = 1000;
	chosen[4].members[1].weight = 1;
	chosen[5] = equal_sample(&maglev_scheduler, 131071, 300);
	for (unsigned i = 0; i < CASES; i++)
		expected[i] = fill_by_definition(&samples[i].recipe);
	return 0;
}

static int free_cases(void **state)
{
	(void)state;
	for (unsigned i = 0; i < CASES; i++) {
		free(expected[i]);
		free_sample(&samples[i]);
	}
	return 0;
}

static void check_cases(enum isa isa)
{
	if (isa > isa_supported()) {
		print_message("This CPU has no %s.\n", isa_name(isa));
		skip();
	}
	setenv("HALBACH_ISA", isa_name(isa), 1);
	assert_int_equal(isa_chosen(), isa);
	for (unsigned i = 0; i < CASES; i++) {
		const struct recipe *recipe = &samples[i].recipe;

		fill_sample(&samples[i]);
		if (memcmp(samples[i].slots, expected[i], recipe->size * sizeof(*expected[i])) != 0)
			fail_msg("case %u differs: %u slots, %u members, slack %u", i, recipe->size,
				 recipe->member_count, recipe->slack);
	}
}

TEST(baseline_fills_as_defined)
{
	check_cases(ISA_BASELINE);
}

TEST(avx2_fills_as_defined)
{
	check_cases(ISA_AVX2);
}

TEST(avx512_fills_as_defined)
{
	check_cases(ISA_AVX512);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(baseline_fills_as_defined),
		cmocka_unit_test(avx2_fills_as_defined),
		cmocka_unit_test(avx512_fills_as_defined),
	};

	return cmocka_run_group_tests(tests, make_cases, free_cases);
}
