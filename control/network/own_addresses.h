/* The addresses of all this machine's interfaces, with the broadcast addresses of their subnets. */
#pragma once

#include "dataplane/contract/address.h"

/* Empty when zeroed. */
struct own_addresses {
	struct address *items; /* in order, and none twice */
	size_t count;
	struct own_source *sources; /* those that a packet to another network may come from */
	size_t source_count;
};

/* Returns whether items changed, or a negative errno with nothing changed. */
int own_addresses_read(struct own_addresses *own);
void own_addresses_free(struct own_addresses *own);

bool own_addresses_have(const struct own_addresses *own, const struct address *address);

/* The first of this interface that will do as a source, or the unspecified address. */
struct address own_addresses_source(const struct own_addresses *own, int link, enum family family);
