/* The slow move of slots to their new owners, under the scheduler `slots`.
 *
 * A migration is fixed when the configuration changes, and how far it has come follows from the time alone: so it is
 * stored once, and goes on after a restart. Migrations never change, and are shared among threads. NULL is none. Times
 * are in milliseconds. */
#pragma once

#include "control/shared.h"
#include "control/snapshot/transaction.h"

#include <jansson.h>

struct migration {
	int64_t started;
	struct stay *stays; /* in the order in which they move */
	uint32_t count;
};

struct migrations {
	struct shared shared;
	uint32_t service_count;
	struct migration services[];
};

/* What there is to do once `after` takes the place of `before`, which may be NULL and whose migrations are `last`. */
const struct migrations *migrations_follow(const struct migrations *last, const struct config *before,
					   const struct config *after, int64_t now);
void migrations_release(const struct migrations *migrations);

/* Sets the situation's backlogs, which are for free() and point into the migrations. Returns when the next slot moves,
 * or NEVER. */
int64_t migrations_apply(const struct migrations *migrations, int64_t now, struct situation *situation);

/* {"slots": ..., "moved": ..., "seconds_left": ...}, or NULL if the situation has none left to move. */
json_t *describe_migration(const struct migrations *migrations, const struct situation *situation,
			   const struct service *service);

/* For the stored state. NULL stands for none. */
json_t *migrations_encode(const struct migrations *migrations);
bool migrations_decode(json_t *stored, const struct config *config, const struct migrations **migrations);
