/* Prints what docs/schedulers.md reports: build times, the ring's spread, and what it would cost to run a scheduler for
 * each packet in place of reading its table. */
#include "control/tables/contest.h"
#include "control/tables/hashes.h"
#include "control/tables/maglev.h"
#include "control/tables/measures.h"
#include "dataplane/contract/flow.h"
#include "dataplane/contract/limits.h"
#include "tools/bench/figure.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { NAME_ROOM = 16, TIMINGS = 5, SPREAD_TRIALS = 100, LOOKUPS = 1 << 16, MOST_LOOKUP_MEMBERS = 1000 };

static char names[MAX_SERVICE_BACKENDS][NAME_ROOM], groups[MAX_SERVICE_BACKENDS][NAME_ROOM];
static struct member members[MAX_SERVICE_BACKENDS];
static uint16_t slots[DEFAULT_TABLE_SIZE];

static struct recipe recipe_of(const struct scheduler *scheduler, uint32_t count, uint32_t group_size, bool mixed)
{
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t weight =
			mixed && !scheduler->goes_by_position ? 1 + number_hash(i, 0) % 200 : USUAL_WEIGHT;

		snprintf(names[i], NAME_ROOM, "backend-%05u", (uint16_t)i);
		snprintf(groups[i], NAME_ROOM, "%u", i / group_size);
		members[i] = (struct member){names[i], weight, weight, {i, groups[i]}};
	}
	return (struct recipe){scheduler, 0, scheduler->default_size, 0, members, count, DEFAULT_POINTS};
}

static double build_milliseconds(struct recipe recipe)
{
	double least = DBL_MAX;

	for (; recipe.seed < TIMINGS; recipe.seed++) {
		const double start = nanoseconds();

		recipe.scheduler->fill(&recipe, slots);
		least = fmin(least, nanoseconds() - start);
	}
	return least / 1e6;
}

static void print_builds(void)
{
	for (const struct scheduler *const *scheduler = schedulers; *scheduler; scheduler++)
		for (uint32_t count = 10; count <= MAX_SERVICE_BACKENDS; count *= 10)
			print_figure(build_milliseconds(recipe_of(*scheduler, count, 20, true)), "ms",
				     "build %s%s, %u backends", (*scheduler)->name,
				     (*scheduler)->takes_groups ? " in groups of 20" : "", count);
	for (const uint32_t *size = (const uint32_t[]){1, 2, 3, 5, 10, 100, 0}; *size; size++)
		for (uint32_t count = 1000; count <= MAX_SERVICE_BACKENDS; count *= 10)
			print_figure(build_milliseconds(recipe_of(&two_level_scheduler, count, *size, true)), "ms",
				     "build two-level in groups of %u, %u backends", *size, count);
}

static void print_spread(uint32_t points)
{
	enum { COUNT = 100 };
	struct recipe recipe = recipe_of(&ring_scheduler, COUNT, 1, false);
	double squares = 0, peaks = 0;
	uint32_t counts[COUNT];

	for (recipe.points = points; recipe.seed < SPREAD_TRIALS; recipe.seed++) {
		double peak = 0;

		ring_scheduler.fill(&recipe, slots);
		table_count_slots(&recipe, slots, counts);
		for (uint32_t i = 0; i < COUNT; i++) {
			const double ratio = (double)counts[i] * COUNT / recipe.size;

			squares += (ratio - 1) * (ratio - 1);
			peak = fmax(peak, ratio);
		}
		peaks += peak;
	}
	print_figure(100 * sqrt(squares / COUNT / SPREAD_TRIALS), "%", "ring of %u points a backend: spread", points);
	print_figure(peaks / SPREAD_TRIALS, "times the mean", "ring of %u points a backend: busiest", points);
}

static uint32_t hashes[LOOKUPS], member_count;
static uint64_t ring[MOST_LOOKUP_MEMBERS * DEFAULT_POINTS]; /* each point's place above its member, in order */
static struct contest contest;

static uint32_t by_table(uint32_t hash)
{
	return slots[slot_of_hash(hash, DEFAULT_TABLE_SIZE)];
}

static uint32_t by_jump(uint32_t hash)
{
	return jump_hash(hash, member_count);
}

/* A binary search without branches, which is the ring at its best. */
static uint32_t by_ring(uint32_t hash)
{
	const uint64_t *point = ring;

	for (size_t left = member_count * DEFAULT_POINTS; left > 1; left -= left / 2)
		point += (point[left / 2] >> 32 <= hash) * (left / 2);
	return *point;
}

static uint32_t by_rendezvous(uint32_t hash)
{
	return contest_winner(&contest, hash);
}

static inline __attribute__((always_inline)) void time_lookups(const char *name, uint32_t (*look_up)(uint32_t hash))
{
	double least = DBL_MAX;

	for (unsigned timing = 0; timing < 2 * TIMINGS; timing++) {
		const double start = nanoseconds();

		for (size_t i = 0; i < LOOKUPS; i++) {
			const volatile uint32_t kept __attribute__((unused)) = look_up(hashes[i]);
		}
		least = fmin(least, nanoseconds() - start);
	}
	print_figure(least / LOOKUPS, "ns", "look-up by %s, %u backends", name, member_count);
}

static int by_value(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void print_lookups(void)
{
	const struct recipe recipe = recipe_of(&maglev_scheduler, member_count, 1, false);

	maglev_scheduler.fill(&recipe, slots);
	for (uint32_t i = 0; i < member_count * DEFAULT_POINTS; i++)
		ring[i] = number_hash(i, 1) << 32 | i / DEFAULT_POINTS;
	qsort(ring, member_count * DEFAULT_POINTS, sizeof(*ring), by_value);
	contest = contest_open(members, member_count, 0);
	time_lookups("table", by_table);
	time_lookups("jump", by_jump);
	time_lookups("ring", by_ring);
	time_lookups("rendezvous", by_rendezvous);
	contest_close(&contest);
}

int main(void)
{
	print_builds();
	for (const uint32_t *points = (const uint32_t[]){1, 10, 50, 150, 500, 0}; *points; points++)
		print_spread(*points);
	for (uint32_t i = 0; i < LOOKUPS; i++)
		hashes[i] = number_hash(i, 2);
	for (member_count = 10; member_count <= MOST_LOOKUP_MEMBERS; member_count *= 10)
		print_lookups();
	return 0;
}
