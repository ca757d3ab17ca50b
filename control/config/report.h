/* Collects the mistakes of one file. A mistake that is met again, through an alias, is kept once. */
#pragma once

#include "control/config/config.h"
#include "control/config/registry.h"

enum { MAX_MISTAKES = 100000 };

/* Both count from 1, so a zeroed place is nowhere: the file as a whole. */
struct place {
	uint32_t line;
	uint32_t column;
};

/* Empty when zeroed. */
struct report {
	struct mistakes found;
	struct registry seen;
	size_t offered; /* with those that were not kept */
};

void report_add(struct report *report, struct place place, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Once it is full, further mistakes are not kept, and there is no point in looking for them. */
bool report_is_full(const struct report *report);

/* Moves what was found to the end of mistakes, in the order of the file, and frees the report. */
void report_finish(struct report *report, struct mistakes *mistakes);
