/* Records found by name, in logarithmic time whatever the names: for anchors, and for all that may not come twice. */
#pragma once

#include <stddef.h>

/* Empty when zeroed. */
struct registry {
	void *root;
};

/* The record under these bytes. A new one is zeroed. It stays where it is until the registry is freed. */
void *registry_enter(struct registry *registry, const void *name, size_t length, size_t record_size);

void registry_free(struct registry *registry);
