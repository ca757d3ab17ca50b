/* The baseline, which is not consistent: slots are dealt out in turn, so with equal weights a slot's backend is its
 * number modulo theirs, and any change moves most slots. */
#include "control/memory.h"
#include "control/tables/quotas.h"

#include <stdlib.h>

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	uint32_t *quotas = quotas_of(recipe), count = recipe->member_count;
	uint16_t *circle = allocate(count, sizeof(*circle));

	for (uint32_t i = 0; i < count; i++)
		circle[i] = i;
	for (uint32_t round = 0; count; round++) {
		uint32_t kept = 0;

		for (uint32_t i = 0; i < count; i++)
			if (quotas[circle[i]] > round)
				*slots++ = circle[kept++] = circle[i];
		count = kept;
	}
	free(circle);
	free(quotas);
}

const struct scheduler modulo_scheduler = {.name = "modulo", .default_size = DEFAULT_TABLE_SIZE, .fill = fill};
