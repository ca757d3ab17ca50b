/* The keys that only some schedulers take, and the rules that each scheduler sets for a service and its backends. A
 * service's scheduler is read before its other keys here; after a mistake it is NULL, and they are not judged. */
#pragma once

#include "control/config/values.h"
#include "control/config/writer.h"

enum { MAX_MIGRATE_RATE = 1000000 };

/* These fill a struct service. */
key_reader read_table_size, read_migrate;
key_writer write_table_size, write_points, write_migrate;

/* These fill a struct backend. */
key_reader read_ranges;
key_writer write_ranges, write_capacity;

void check_scheduling(struct reader *reader, const struct given *given, const struct service *service);

/* Reports the key, if it is given, as one for another scheduler. */
void refuse_key(struct reader *reader, const struct given *given, const char *key, const struct scheduler *scheduler,
		const struct scheduler *taker);

/* The ranges of a service's backends so far. Empty when zeroed. */
struct claims {
	struct claim *items;
	size_t count;
	bool open_ended; /* some backend has none, or they could not be read */
};

void check_placement(struct reader *reader, const struct given *given, const struct service *service,
		     const struct backend *backend, struct claims *claims);

/* Reports overlaps, and gaps that no backend would fill. It frees the claims. */
void check_claims(struct reader *reader, const struct value *backends, const struct service *service,
		  struct claims *claims);
