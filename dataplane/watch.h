/* The main thread's watch over load: it flags backends for max_load and slots for hot_split. Its only clock is the one
 * that it is given, so a replay always comes out the same.
 *
 * A backend's load is what the last census of the flow tables found, plus the flows that workers have given it since.
 * Flows that have ended since are still in it, but they are in the mean too. */
#pragma once

#include "dataplane/contract/report.h"
#include "dataplane/heat.h"
#include "dataplane/path/burst.h"
#include "dataplane/sweep.h"

enum { REVIEW_MILLISECONDS = 20, REVIEWS_PER_SECOND = 1000 / REVIEW_MILLISECONDS };

struct watch {
	struct load_flags flags;
	struct worker *const *workers;
	unsigned worker_count;
	uint64_t now, census_time; /* in reviews */
	uint64_t openings;
	uint64_t ended; /* the openings at the last census, less the flows that it found */
	uint64_t logs_read[MAX_WORKERS];
	/* By number. The census, less the workers' counts at the time; so adding their counts now gives the load. */
	uint32_t baselines[NUMBER_LIMIT];
	uint32_t loads[NUMBER_LIMIT];
	uint32_t bounds[NUMBER_LIMIT];
	struct heat heat;
};

/* Moves the clock on, and takes in what the workers have done. Returns whether there is anything new to review. */
bool watch_advance(struct watch *watch, uint64_t now);

bool watch_wants_census(const struct watch *watch);

void watch_take_census(struct watch *watch, const struct snapshot *snapshot, const struct census *census);

/* Sets the flags afresh. */
void watch_review(struct watch *watch, const struct snapshot *snapshot);

void watch_report(const struct watch *watch, const struct snapshot *snapshot, struct report *report);
