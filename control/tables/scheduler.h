/* A scheduler turns weighted backends into a table of slots.
 *
 * A table is a pure function of its recipe, in integer arithmetic, and a stored format: two releases on any CPU must
 * fill the same slots. Any thread may call anything here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_MEMBER_WEIGHT = 1 << 30 };

/* A backend as a scheduler sees it. With weight 0 it gets no slot, and the table is as if it were not listed. */
struct member {
	const char *name;
	uint32_t weight;
};

struct recipe {
	const struct scheduler *scheduler;
	uint64_t seed;
	uint32_t size;
	uint32_t slack; /* in hundredths of a percent */
	/* In strcmp() order of their names, which differ. At least one has a weight. */
	const struct member *members;
	uint32_t member_count;
};

struct scheduler {
	const char *name;
	bool takes_slack;
	/* Sets each of the recipe's slots to the index of a member. */
	void (*fill)(const struct recipe *recipe, uint16_t *slots);
};

/* The default first; NULL ends the list. */
extern const struct scheduler *const schedulers[];
