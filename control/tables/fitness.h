/* For schedulers that give a slot an owner whatever its weight. An owner keeps as large a part of its slots as it has
 * of its configured weight, measured against the fittest member: all when it is well, and none at weight 0. */
#pragma once

#include "control/tables/scheduler.h"

static inline const struct member *fittest_member(const struct recipe *recipe)
{
	static const struct member nobody = {.configured_weight = 1};
	const struct member *best = &nobody;

	for (const struct member *member = recipe->members; member < recipe->members + recipe->member_count; member++)
		if (member->configured_weight && (uint64_t)member->weight * best->configured_weight >
							 (uint64_t)best->weight * member->configured_weight)
			best = member;
	return best;
}

static inline bool keeps_slot(const struct member *owner, const struct member *fittest, uint64_t slot_hash)
{
	return (unsigned __int128)(slot_hash >> 32) * fittest->weight * owner->configured_weight <
	       ((unsigned __int128)owner->weight << 32) * fittest->configured_weight;
}
