#include "tests/unit/tables/samples.h"

#include "control/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* From 1 to most; each power of two is as likely as the next. */
static uint32_t random_magnitude(uint32_t most)
{
	return 1 + random_below(most >> random_below(32 - __builtin_clz(most)));
}

struct sample equal_sample(const struct scheduler *scheduler, uint32_t size, uint32_t member_count)
{
	struct member *members = allocate(member_count, sizeof(*members));
	struct sample sample = {
		.recipe = {.scheduler = scheduler,
			   .seed = random_bits(),
			   .size = size,
			   .members = members,
			   .member_count = member_count},
		.members = members,
		.names = allocate(member_count, sizeof(*sample.names)),
		.slots = allocate(size, sizeof(*sample.slots)),
		.counts = allocate(member_count, sizeof(*sample.counts)),
	};

	for (uint32_t i = 0; i < member_count; i++) {
		snprintf(sample.names[i], NAME_ROOM, "backend-%05u", (uint16_t)i);
		members[i] = (struct member){.name = sample.names[i], .weight = 100};
	}
	return sample;
}

enum weighting { EQUAL, SMALL, NEARLY_LARGEST, ANY_MAGNITUDE, FEW_HEAVY, WEIGHTINGS };

static uint32_t random_weight(enum weighting weighting, uint32_t member_count)
{
	switch (weighting) {
	case SMALL:
		return random_below(4);
	case NEARLY_LARGEST:
		return MAX_MEMBER_WEIGHT - random_below(3);
	case ANY_MAGNITUDE:
		return random_magnitude(MAX_MEMBER_WEIGHT);
	case FEW_HEAVY:
		return random_below(member_count) < 2 ? 65535 : 1;
	default:
		return 100;
	}
}

struct sample random_sample(const struct scheduler *scheduler, uint32_t largest_size, uint32_t most_members)
{
	const uint32_t least = random_magnitude(largest_size);
	const uint32_t size = seek_prime(MAX(least, 2), 1), count = random_magnitude(most_members);
	const enum weighting weighting = random_below(WEIGHTINGS);
	struct sample sample = equal_sample(scheduler, size, count);

	for (uint32_t i = 0; i < count; i++)
		sample.members[i].weight = random_weight(weighting, count);
	if (weighting == SMALL)
		sample.members[random_below(count)].weight = 1;
	return sample;
}

void fill_sample(struct sample *sample)
{
	const struct recipe *recipe = &sample->recipe;
	uint32_t strays = 0;

	memset(sample->slots, 0xee, recipe->size * sizeof(*sample->slots));
	recipe->scheduler->fill(recipe, sample->slots);
	for (uint32_t slot = 0; slot < recipe->size; slot++)
		strays += sample->slots[slot] >= recipe->member_count;
	assert_int_equal(strays, 0);
	table_count_slots(recipe, sample->slots, sample->counts);
}

uint16_t *table_of(struct sample *sample)
{
	const size_t bytes = sample->recipe.size * sizeof(*sample->slots);

	fill_sample(sample);
	return memcpy(allocate(bytes, 1), sample->slots, bytes);
}

void free_sample(struct sample *sample)
{
	free(sample->counts);
	free(sample->slots);
	free(sample->names);
	free(sample->members);
}
