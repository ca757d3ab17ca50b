#include "control/config/registry.h"

#include "control/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct registered {
	const void *name; /* stored after the record */
	size_t length;
	max_align_t record[];
};

static int compare_names(const void *left, const void *right)
{
	const struct registered *a = left;
	const struct registered *b = right;

	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->name, b->name, a->length);
}

void *registry_enter(struct registry *registry, const void *name, size_t length, size_t record_size)
{
	struct registered *fresh = allocate(1, sizeof(*fresh) + record_size + length);

	fresh->name = memcpy((char *)fresh->record + record_size, name, length);
	fresh->length = length;

	struct registered *const *found = tsearch(fresh, &registry->root, compare_names);

	if (!found)
		abort(); /* out of memory */
	if (*found != fresh)
		free(fresh);
	return (*found)->record;
}

void registry_free(struct registry *registry)
{
	tdestroy(registry->root, free);
	registry->root = NULL;
}
