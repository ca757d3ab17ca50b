/* What a backend's agent has said, in HAProxy's protocol. Each word stands until another of its kind replaces it.
 * Pure, and plain data, as in rules.h. */
#pragma once

#include "control/health/rules.h"

enum { MAX_LOAD = 1000 };

/* Zeroed, it has said nothing. */
struct agent_report {
	bool asked;
	bool down;
	bool gives_load;
	uint16_t load; /* a percentage, in coarse steps */
	enum backend_state state;
	int64_t draining_since; /* by drain or 0% */
	int64_t silent_since;
	struct last_failure last_failure; /* why it last said down */
};

/* line is NULL if the agent gave none. Returns whether anything has changed. */
bool agent_report_note(struct agent_report *report, const char *line, int64_t now);
