#include "control/tables/quotas.h"

#include "control/memory.h"

#include <stdlib.h>

uint64_t total_weight(const struct recipe *recipe)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++)
		total += recipe->members[i].weight;
	return total;
}

static uint32_t count_above(const uint64_t *values, uint32_t count, uint64_t bar)
{
	uint32_t above = 0;

	for (uint32_t i = 0; i < count; i++)
		above += values[i] > bar;
	return above;
}

/* The lowest bar that no more than `allowed` values are above. Bisection is several times faster here than a sort. */
static uint64_t lowest_bar(const uint64_t *values, uint32_t count, uint64_t ceiling, uint32_t allowed)
{
	uint64_t low = 0, high = ceiling;

	while (low < high) {
		const uint64_t middle = (low + high) / 2;

		if (count_above(values, count, middle) > allowed)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t *quotas_of(const struct recipe *recipe)
{
	const uint32_t count = recipe->member_count;
	const uint64_t total = total_weight(recipe);
	uint32_t *quotas = allocate(count, sizeof(*quotas));
	uint64_t *remainders = allocate(count, sizeof(*remainders));
	uint32_t spare = recipe->size;

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t share = (uint64_t)recipe->size * recipe->members[i].weight;

		quotas[i] = share / total;
		remainders[i] = share % total;
		spare -= quotas[i];
	}

	const uint64_t bar = lowest_bar(remainders, count, total, spare);
	uint32_t spare_for_ties = spare - count_above(remainders, count, bar);

	for (uint32_t i = 0; i < count; i++) {
		const bool wins_tie = remainders[i] == bar && spare_for_ties;

		quotas[i] += remainders[i] > bar || wins_tie;
		spare_for_ties -= wins_tie;
	}
	free(remainders);
	return quotas;
}

void add_slack(const struct recipe *recipe, uint32_t *quotas)
{
	const uint64_t no_slack = 10000, total = total_weight(recipe);

	for (uint32_t i = 0; recipe->slack && i < recipe->member_count; i++) {
		const unsigned __int128 share = (uint64_t)recipe->size * recipe->members[i].weight;
		const uint64_t limit = share * (no_slack + recipe->slack) / (no_slack * total);

		if (limit > quotas[i])
			quotas[i] = limit < recipe->size ? limit : recipe->size;
	}
}
