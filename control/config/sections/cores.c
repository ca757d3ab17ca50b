/* node.cores, written as taskset takes them: 2, 2-5, 1,3, or a list of those. */
#include "control/config/sections/sections.h"
#include "control/memory.h"

#include <sched.h>
#include <stdlib.h>

static bool parse_core(char *text, uint64_t *core, struct failure *failure)
{
	return parse_number(text + strspn(text, " "), 0, CPU_SETSIZE - 1, core, failure);
}

static bool add_range(char *text, cpu_set_t *cores, struct failure *failure)
{
	char *start = strsep(&text, "-");
	uint64_t first, last;

	if (!parse_core(start, &first, failure) || !parse_core(text ? text : start, &last, failure))
		return failed(failure, "write the numbers of cores, each below %d, as in 2, 2-5 or 1,3", CPU_SETSIZE);
	if (first > last)
		return failed(failure, "the range runs backwards; write %u-%u", (unsigned)last, (unsigned)first);
	for (uint64_t core = first; core <= last; core++) {
		if (CPU_ISSET(core, cores))
			return failed(failure, "core %u is repeated", (unsigned)core);
		CPU_SET(core, cores);
	}
	return true;
}

static bool add_ranges(const char *text, cpu_set_t *cores, struct failure *failure)
{
	char *copy = copy_text(text), *rest = copy;
	bool parsed = true;

	while (parsed && rest)
		parsed = add_range(strsep(&rest, ","), cores, failure);
	free(copy);
	return parsed;
}

void read_cores(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct node *node = owner;
	uint32_t count;
	const struct value *items = value_items(value, &count);
	cpu_set_t cores = {0};

	for (uint32_t i = 0; i < count; i++) {
		const char *text = expect_text(reader, key, &items[i]);
		struct failure failure;

		if (text && !add_ranges(text, &cores, &failure))
			blame_notation(reader, key, &items[i], &failure);
	}
	if (CPU_COUNT(&cores) > MAX_WORKERS) {
		blame(reader, value, "%d cores are over the limit of %d workers", CPU_COUNT(&cores), MAX_WORKERS);
		return;
	}
	for (unsigned core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores))
			node->cores[node->core_count++] = core;
}

void write_cores(struct writer *writer, const struct key *key, const void *owner)
{
	const struct node *node = owner;

	(void)key;
	for (uint32_t i = 0; i < node->core_count; i++) {
		writer_add(writer, i ? ", " : "[");
		writer_number(writer, node->cores[i]);
	}
	writer_add(writer, node->core_count ? "]" : "");
}
