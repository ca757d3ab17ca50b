/* Rendezvous picks a slot's group, and that group's own Maglev table picks the backend. Groups weigh the same, as
 * otherwise a change in one would move slots between them. Each group's table has the full size, so that a group that
 * comes or goes does not renumber the others' slots. */
#include "control/memory.h"
#include "control/tables/maglev.h"

#include <stdlib.h>
#include <string.h>

static const char *group_of(const struct member *member)
{
	return member->placement.group ? member->placement.group : "";
}

static int by_group_then_name(const void *left, const void *right)
{
	const int order = strcmp(group_of(left), group_of(right));

	return order ? order : strcmp(((const struct member *)left)->name, ((const struct member *)right)->name);
}

struct grouping {
	struct member *members; /* those with a weight, by group; the position of each is its index in the recipe */
	struct member *groups;
	uint32_t *starts; /* of each group in members, and then their end */
	uint32_t count;
};

static struct grouping form_groups(const struct recipe *recipe)
{
	struct grouping grouping = {allocate(recipe->member_count, sizeof(struct member)),
				    allocate(recipe->member_count, sizeof(struct member)),
				    allocate(recipe->member_count + 1, sizeof(uint32_t))};
	uint32_t count = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++) {
		grouping.members[count] = recipe->members[i];
		grouping.members[count].placement.position = i;
		count += recipe->members[i].weight > 0;
	}
	qsort(grouping.members, count, sizeof(*grouping.members), by_group_then_name);
	for (uint32_t i = 0; i < count; i++) {
		const char *name = group_of(&grouping.members[i]);

		if (!i || strcmp(name, group_of(&grouping.members[i - 1])) != 0)
			grouping.groups[grouping.count++] = (struct member){name, 1};
		grouping.starts[grouping.count] = i + 1;
	}
	return grouping;
}

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	const struct grouping grouping = form_groups(recipe);
	struct recipe part = {.seed = recipe->seed, .size = recipe->size, .slack = recipe->slack};
	/* Each group's slots as a linked list of their numbers plus one. */
	uint32_t *heads = allocate(grouping.count, sizeof(*heads)), *links = allocate(recipe->size, sizeof(*links));
	uint16_t *inner = allocate(recipe->size, sizeof(*inner));

	part.members = grouping.groups;
	part.member_count = grouping.count;
	rendezvous_scheduler.fill(&part, slots);
	for (uint32_t slot = 0; slot < recipe->size; slot++) {
		links[slot] = heads[slots[slot]];
		heads[slots[slot]] = slot + 1;
	}
	for (uint32_t group = 0; group < grouping.count; group++) {
		part.members = grouping.members + grouping.starts[group];
		part.member_count = grouping.starts[group + 1] - grouping.starts[group];
		maglev_scheduler.fill(&part, inner);
		for (uint32_t link = heads[group]; link; link = links[link - 1])
			slots[link - 1] = part.members[inner[link - 1]].placement.position;
	}
	free(inner);
	free(links);
	free(heads);
	free(grouping.starts);
	free(grouping.groups);
	free(grouping.members);
}

const struct scheduler two_level_scheduler = {.name = "two-level",
					      .default_size = DEFAULT_TABLE_SIZE,
					      .needs_prime = true,
					      .takes_slack = true,
					      .takes_groups = true,
					      .fill = fill};
