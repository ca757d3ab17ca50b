/* The rules that turn the results of probes into health. They are pure, and what they keep is plain data, which a
 * successor can take from a file. Times are those of wall_time(). docs/health.md gives the rules in words. */
#pragma once

#include "control/health/weight.h"

enum outcome {
	OUTCOME_PASSED,
	OUTCOME_FAILED, /* though the backend answered */
	OUTCOME_SILENT,
	OUTCOME_LOCAL, /* by a fault on this side */
	OUTCOME_COUNT,
};

/* Clipped, and printable. */
struct cause {
	char text[112];
};

struct result {
	enum outcome outcome;
	uint32_t latency;  /* in microseconds; 0 if it is not known */
	struct cause text; /* why it did not pass, or an agent's line */
};

struct last_failure {
	int64_t since; /* when probes began to fail for this cause; 0 if none has */
	struct cause cause;
};

/* Of the passes that a backend which flaps needs to rise. */
enum { MOST_DOUBLINGS = 3 };

/* All that is known of one target. */
struct record {
	enum health health;
	uint8_t penalty;   /* the percentage of its weight that lost probes cost it */
	uint8_t flaps;	   /* falls that each came soon after a rise, and the one before them */
	uint16_t history;  /* a bit for each probe since it rose, set for a failure, the newest lowest */
	uint32_t passes;   /* in a row */
	uint32_t failures; /* in a row */
	uint32_t age;	   /* probes since it rose */
	uint32_t latencies[3];
	int64_t silent_since; /* 0 while it answers, if only to refuse */
	struct last_failure last_failure;
};

/* Returns whether anything has changed that a view shows. */
bool record_note(struct record *record, const struct check *check, const struct result *result, int64_t now);

/* In microseconds; 0 until it is known. */
uint32_t record_latency(const struct record *record);

/* How a backend's latency stands to that of its fellows. Zeroed, it is no slower. */
struct slowness {
	uint8_t penalty;
	int8_t trend; /* rounds in a row that asked for more penalty, or below 0 for less */
};

/* What a service's latencies are compared with. It reorders them. */
uint32_t usual_latency(uint32_t *latencies, uint32_t count);

/* Call it once an interval. Returns whether the penalty has changed. */
bool slowness_note(struct slowness *slowness, uint32_t latency, uint32_t usual);

struct cause cause_from(const char *text);
