/* Prints what docs/schedulers.md reports: the paced fill's build times and needless moves, beside the paper's fill. */
#include "control/tables/maglev.h"
#include "control/tables/measures.h"
#include "dataplane/contract/isa.h"
#include "dataplane/contract/limits.h"
#include "tools/bench/figure.h"

#include <float.h>
#include <xxhash.h>

enum { DEFAULT_SIZE = 65521, MOVE_TRIALS = 100, TIMED_SLOTS = 4000000, FEWEST_TIMINGS = 7 };

enum weights { EQUAL, MIXED, ONE_HEAVY };

static const char *const weights_names[] = {"equal", "mixed", "one heavy"};

struct shape {
	uint32_t size, count;
	enum weights weights;
	uint32_t slack;
};

#define SHAPE "%u slots, %u %s"
#define OF_SHAPE(shape) (shape)->size, (shape)->count, weights_names[(shape)->weights]

static char names[MAX_SERVICE_BACKENDS][sizeof("backend-00000")];
static struct member members[MAX_SERVICE_BACKENDS];
static uint16_t before[MAX_SLOTS], after[MAX_SLOTS];

static uint64_t draw(uint64_t trial, uint64_t number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), trial);
}

/* Weights are even, so that they can be halved. */
static struct recipe recipe_of(const struct shape *shape, const struct scheduler *scheduler, unsigned trial)
{
	for (uint32_t i = 0; i < shape->count; i++) {
		const uint32_t weights[] = {
			[EQUAL] = 100, [MIXED] = 2 * (1 + draw(trial, i) % 100), [ONE_HEAVY] = i ? 2 : 2 * 65535};

		members[i] = (struct member){.name = names[i], .weight = weights[shape->weights]};
	}
	return (struct recipe){
		.scheduler = scheduler,
		.seed = draw(trial, UINT64_MAX),
		.size = shape->size,
		.slack = scheduler->takes_slack ? shape->slack : 0,
		.members = members,
		.member_count = shape->count,
	};
}

static void keep_least(double *least, double since)
{
	const double elapsed = nanoseconds() - since;

	if (elapsed < *least)
		*least = elapsed;
}

static void time_fill(const struct recipe *recipe, double *least)
{
	const double start = nanoseconds();

	recipe->scheduler->fill(recipe, before);
	keep_least(least, start);
}

/* Each trial has another seed, so that the branch predictor cannot learn a table. */
static void print_times(const struct shape *shape)
{
	double classic = DBL_MAX, fingerprint = DBL_MAX, paced[ISA_COUNT] = {DBL_MAX, DBL_MAX, DBL_MAX};

	for (unsigned trial = 0; trial < FEWEST_TIMINGS + TIMED_SLOTS / shape->size; trial++) {
		struct recipe recipe = recipe_of(shape, &maglev_classic_scheduler, trial);

		time_fill(&recipe, &classic);
		recipe.scheduler = &maglev_scheduler;
		for (enum isa isa = 0; isa <= isa_supported(); isa++) {
			setenv("HALBACH_ISA", isa_name(isa), 1);
			time_fill(&recipe, &paced[isa]);
		}

		const double start = nanoseconds();
		const volatile uint64_t kept __attribute__((unused)) = table_fingerprint(&recipe, before);

		keep_least(&fingerprint, start);
	}
	print_figure(classic / 1e3, "us", SHAPE ": maglev-classic", OF_SHAPE(shape));
	for (enum isa isa = 0; isa <= isa_supported(); isa++)
		print_figure(paced[isa] / 1e3, "us", SHAPE ": maglev, %s", OF_SHAPE(shape), isa_name(isa));
	print_figure(fingerprint / 1e3, "us", SHAPE ": fingerprint", OF_SHAPE(shape));
}

/* The mean percentage when one member's weight becomes so many halves of what it was. */
static double needless_moves(const struct shape *shape, const struct scheduler *scheduler, uint32_t halves)
{
	uint64_t moves = 0;

	for (unsigned trial = 0; trial < MOVE_TRIALS; trial++) {
		const struct recipe recipe = recipe_of(shape, scheduler, trial);
		const uint16_t changed = draw(trial, shape->count) % shape->count;

		scheduler->fill(&recipe, before);
		members[changed].weight = members[changed].weight / 2 * halves;
		scheduler->fill(&recipe, after);
		moves += table_needless_moves(before, after, shape->size, changed);
	}
	return 100.0 * moves / MOVE_TRIALS / shape->size;
}

static void print_moves(const struct shape *shape)
{
	static const char *const changes[] = {[0] = "remove", [1] = "halve", [4] = "double"};

	for (const struct scheduler *const *scheduler =
		     (const struct scheduler *const[]){&maglev_scheduler, &maglev_classic_scheduler, NULL};
	     *scheduler; scheduler++)
		for (uint32_t halves = 0; halves < sizeof(changes) / sizeof(*changes); halves++)
			if (changes[halves])
				print_figure(needless_moves(shape, *scheduler, halves), "% needless moves",
					     SHAPE ", slack %u%%: %s, %s one", OF_SHAPE(shape), shape->slack / 100,
					     (*scheduler)->name, changes[halves]);
}

int main(void)
{
	static const struct shape timed[] = {
		{DEFAULT_SIZE, 1},
		{DEFAULT_SIZE, 2},
		{DEFAULT_SIZE, 5},
		{DEFAULT_SIZE, 10},
		{DEFAULT_SIZE, 50},
		{DEFAULT_SIZE, 100},
		{DEFAULT_SIZE, 100, MIXED},
		{DEFAULT_SIZE, 1000},
		{DEFAULT_SIZE, 10000},
		{DEFAULT_SIZE, 2, ONE_HEAVY},
		{DEFAULT_SIZE, 10000, ONE_HEAVY},
		{4093, 5},
		{4093, 50},
		{4093, 10000},
		{655373, 1000, MIXED},
		{MAX_SLOTS, 100},
		{MAX_SLOTS, 10000},
		{MAX_SLOTS, 10000, ONE_HEAVY},
	};
	static const struct shape changed[] = {
		{DEFAULT_SIZE, 10},	    {DEFAULT_SIZE, 100},	 {DEFAULT_SIZE, 100, EQUAL, 100},
		{DEFAULT_SIZE, 100, MIXED}, {DEFAULT_SIZE, 1000, MIXED},
	};

	for (unsigned i = 0; i < MAX_SERVICE_BACKENDS; i++)
		snprintf(names[i], sizeof(names[i]), "backend-%05u", i);

	for (size_t i = 0; i < sizeof(timed) / sizeof(*timed); i++)
		print_times(&timed[i]);
	for (size_t i = 0; i < sizeof(changed) / sizeof(*changed); i++)
		print_moves(&changed[i]);
	return 0;
}
