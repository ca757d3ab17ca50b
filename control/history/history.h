/* The tables that each service has had, from which second chance takes a slot's earlier owners.
 *
 * A connection can outlive any time limit, so a table is forgotten only for want of room. A history belongs to one
 * configuration. It never changes, and is shared among threads. The functions here are pure, and
 * times are in milliseconds. */
#pragma once

#include "control/history/era.h"

struct word;

/* Of one line; and how many it may keep even if many others have some. */
enum { MOST_EARLIER_TABLES = 16, ASSURED_EARLIER_TABLES = 3 };

/* When a table was in force. Both are 0 where that is not known. */
struct tenure {
	const struct era *era;
	int64_t began;
	int64_t ended; /* NEVER while it is in force */
};

/* The tables that one kind of a service's clients has had. The latest to end comes first, and no era comes twice. */
struct history_line {
	uint32_t service;
	uint8_t label;	   /* which locality gives those clients */
	uint64_t audience; /* the hash of the name of their zone, or one of the two below */
	struct tenure *tenures;
	uint32_t count;
};

enum {
	UNLISTED_CLIENTS,
	/* The same, as balancers of other zones treat them now, under `prefer: local`. */
	UNLISTED_CLIENTS_ELSEWHERE,
};

struct history {
	struct shared shared;
	uint64_t digest; /* of the eras and their order */
	/* By service and then by label. A service that can have no second chance has none. */
	struct history_line *lines;
	uint32_t line_count;
	uint32_t first_lines[]; /* of each service, and then line_count */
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

/* What a balancer that has just started cannot have seen: the tables of these pasts, as if every backend had been
 * healthy, and that of the last with its draining backends still in. They are listed oldest first, and each lasted
 * until the next began. The result belongs to config. */
const struct history *history_rebuild(const struct config *config, const struct past *pasts, size_t count, int64_t now);

/* All of both. last belongs to `before`; rebuilt and the result belong to config. */
const struct history *history_merge(const struct history *last, const struct config *before,
				    const struct history *rebuilt, const struct config *config, int64_t now);

/* That of a balancer which has only just started with the situation, and has no stored state. */
const struct history *history_begin(const struct situation *situation);

void history_release(const struct history *history);

/* With empty lines, for whoever makes one. */
struct history *history_create(const struct config *config);

/* NULL if the service has no such line. */
struct history_line *history_find_line(const struct history *history, uint32_t service, uint64_t audience);

/* It takes over the era, and goes ahead of those that ended at the same time. If the line has that era, the two tenures
 * become one. */
void line_add(struct history_line *line, struct tenure tenure);

/* Adds the situation's table for the zone, for that time. */
void line_record(struct history_line *line, const struct situation *situation, const struct service *service,
		 const char *zone, struct tenure time);

/* Trims a history that is being made to the limits, and sets its digest. */
const struct history *history_finish(struct history *history, int64_t now);

/* The line without the table that is in force. */
static inline struct history_line earlier_part(const struct history_line *line)
{
	struct history_line earlier = *line;

	if (earlier.count && earlier.tenures->ended == NEVER) {
		earlier.tenures++;
		earlier.count--;
	}
	return earlier;
}
