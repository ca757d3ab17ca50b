/* Recipes to test with, and their tables. */
#pragma once

#include "control/tables/maglev.h"
#include "control/tables/measures.h"
#include "tests/unit/testing.h"

enum { NAME_ROOM = 16 };

struct sample {
	struct recipe recipe;
	struct member *members; /* the recipe's, to change */
	char (*names)[NAME_ROOM];
	uint16_t *slots;
	uint32_t *counts;
};

/* Members of weight 100, named backend-00000 and up, and a random seed. */
struct sample equal_sample(const struct scheduler *scheduler, uint32_t size, uint32_t member_count);

/* Sizes and counts of every order of magnitude up to these, with weights that are even, uneven, extreme or absent. */
struct sample random_sample(const struct scheduler *scheduler, uint32_t largest_size, uint32_t most_members);

/* Sets its slots and counts. */
void fill_sample(struct sample *sample);

/* A copy of the table that it has now, for the caller to free. */
uint16_t *table_of(struct sample *sample);

void free_sample(struct sample *sample);
