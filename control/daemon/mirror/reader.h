/* The control plane's end of a mirror: its sightings in the order of time, each with its names. For one thread. */
#pragma once

#include "control/daemon/builder.h"

enum { KNOWN_GENERATIONS = 8 };

struct mirror_reader {
	struct builder *builder;
	struct parcel window;
	int32_t process; /* the data plane's */
	unsigned worker_count;
	uint64_t read[MAX_WORKERS], written[MAX_WORKERS];
	uint64_t generation; /* the newest known */
	struct known_view {
		uint64_t generation;
		const struct view *view;
	} known[KNOWN_GENERATIONS];
	/* The packets lost, up to the last turn. */
	uint64_t turned_away; /* by a full ring */
	uint64_t nameless;    /* read too late for their generation to be known */
};

bool mirror_open(struct mirror_reader *reader, struct builder *builder, const struct mirror_request *request,
		 struct failure *failure);

/* After it, what the last turn found can still be read. */
void mirror_stop(struct mirror_reader *reader);
void mirror_close(struct mirror_reader *reader);

/* Renews the lease, frees the room of what has been read, and looks for more. Fails once the mirror has ended. */
bool mirror_turn(struct mirror_reader *reader, struct failure *failure);

/* NULL if there is no more in this turn. Both stay valid until the next. */
const struct sighting *mirror_next(struct mirror_reader *reader, const struct config **config);
