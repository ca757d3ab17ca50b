/* The tables that each service has had, from which second chance takes a slot's earlier owners.
 *
 * A connection can outlive any time limit, so a table is forgotten only for want of room. A history belongs to one
 * configuration. It never changes, and is shared among threads; NULL is an empty one. The functions here are pure, and
 * times are in milliseconds. */
#pragma once

#include "control/history/era.h"

struct word;

/* Of one service; and how many it may keep however many other services have some. */
enum { MOST_EARLIER_TABLES = 16, ASSURED_EARLIER_TABLES = 3 };

/* When a table was in force. Both are 0 where that is not known. */
struct tenure {
	const struct era *era;
	int64_t began;
	int64_t ended; /* NEVER while it is in force */
};

/* The latest to end comes first, and no era comes twice. */
struct tenures {
	struct tenure *items;
	uint32_t count;
};

struct history {
	struct shared shared;
	uint64_t digest; /* of the eras and their order */
	uint32_t service_count;
	struct tenures services[];
};

/* The history once the situation is in force. last belongs to the configuration `before`. */
const struct history *history_follow(const struct history *last, const struct config *before,
				     const struct situation *situation, int64_t now);

/* A configuration that has been in force, here or on another balancer. */
struct past {
	const struct config *config;
	const struct word *words; /* the operator's, one for each of its backends; or NULL */
	int64_t since;		  /* 0 if that is not known */
};

/* Adds what a balancer that has just started cannot have seen: the tables of these pasts, as if every backend had been
 * healthy, and that of the last with its draining backends still in. They are listed oldest first, and each lasted
 * until the next began. known, which may be NULL, and the result belong to config. */
const struct history *history_rebuild(const struct history *known, const struct config *config,
				      const struct past *pasts, size_t count, int64_t now);

/* That of a balancer which has only just started with the situation, and has no stored state. */
const struct history *history_begin(const struct situation *situation);

void history_release(const struct history *history);

/* For one that is being made. history_finish() trims it to the limits. */
struct history *history_create(const struct config *config);
const struct history *history_finish(struct history *history, int64_t now);

/* The service's tables that are no longer in force. */
static inline struct tenures earlier_tenures(const struct history *history, uint32_t service)
{
	struct tenures tenures = history ? history->services[service] : (struct tenures){0};

	for (; tenures.count && tenures.items->ended == NEVER; tenures.count--)
		tenures.items++;
	return tenures;
}
