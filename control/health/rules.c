#include "control/health/rules.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	SETTLED_AGE = 30,    /* a fall after fewer probes than this is a flap */
	SLOW_MARGIN = 20000, /* microseconds; less than this is as likely to be our own delay */
	ROUNDS_TO_LOSE = 3,
	ROUNDS_TO_REGAIN = 5,
};

struct cause cause_from(const char *text)
{
	struct cause cause = {0};

	for (size_t i = 0; i < sizeof(cause.text) - 1 && text[i]; i++)
		cause.text[i] = text[i] == '\t' ? ' ' : text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
	return cause;
}

/* For so many failures among the last 16 probes. */
static uint8_t loss_penalty(unsigned failures)
{
	return 25 * MIN(failures / 2, 3);
}

static void note_pass(struct record *record, const struct check *check, uint32_t latency)
{
	const unsigned doublings = record->flaps ? record->flaps - 1 : 0,
		       failures = __builtin_popcount(record->history);

	record->failures = 0;
	record->passes++;
	if (latency) {
		memmove(record->latencies + 1, record->latencies, sizeof(record->latencies) - sizeof(latency));
		record->latencies[0] = latency;
	}
	if (record->health == HEALTH_UP) {
		/* Only a pass grades, so that a backend that dies makes one change and not several. A step is regained
		 * with a failure to spare, so that a steady rate of loss does not swing the weight. */
		record->penalty = MAX(loss_penalty(failures), MIN(record->penalty, loss_penalty(failures + 1)));
	} else if (record->health == HEALTH_CHECKING || record->passes >= (uint32_t)check->rise << doublings) {
		record->health = HEALTH_UP;
		record->history = record->age = record->penalty = 0;
	}
}

static void note_failure(struct record *record, const struct check *check, const struct cause *cause, int64_t now)
{
	record->passes = 0;
	if (!record->failures++ || strcmp(record->last_failure.cause.text, cause->text) != 0)
		record->last_failure = (struct last_failure){now, *cause};
	if (record->health == HEALTH_DOWN || (record->health == HEALTH_UP && record->failures < check->fall))
		return;
	if (record->health == HEALTH_UP)
		record->flaps =
			record->age < SETTLED_AGE + record->failures ? MIN(record->flaps, MOST_DOUBLINGS) + 1 : 1;
	record->health = HEALTH_DOWN;
	memset(record->latencies, 0, sizeof(record->latencies));
}

bool record_note(struct record *record, const struct check *check, const struct result *result, int64_t now)
{
	const struct record before = *record;

	if (result->outcome == OUTCOME_LOCAL)
		return false;
	record->history = record->history << 1 | (result->outcome != OUTCOME_PASSED);
	record->age += record->age < UINT32_MAX;
	if (result->outcome != OUTCOME_SILENT)
		record->silent_since = 0;
	else if (!record->silent_since)
		record->silent_since = now;
	if (result->outcome == OUTCOME_PASSED)
		note_pass(record, check, result->latency);
	else
		note_failure(record, check, &result->text, now);
	return record->health != before.health || record->penalty != before.penalty ||
	       record->silent_since != before.silent_since || record->last_failure.since != before.last_failure.since;
}

/* The median, so that one slow answer is nothing. */
uint32_t record_latency(const struct record *record)
{
	const uint32_t *last = record->latencies;

	return last[2] ? MAX(MIN(last[0], last[1]), MIN(MAX(last[0], last[1]), last[2])) : 0;
}

static int by_size(const void *left, const void *right)
{
	return (*(const uint32_t *)left > *(const uint32_t *)right) -
	       (*(const uint32_t *)left < *(const uint32_t *)right);
}

/* The lower median, so that of two backends the slower is compared with the faster. */
uint32_t usual_latency(uint32_t *latencies, uint32_t count)
{
	qsort(latencies, count, sizeof(*latencies), by_size);
	return count ? latencies[(count - 1) / 2] : 0;
}

static uint8_t slowness_penalty(uint64_t latency, uint64_t usual)
{
	const uint64_t bar = MAX(3 * usual, usual + SLOW_MARGIN);

	return latency >= 4 * bar ? 75 : latency >= bar ? 50 : 0;
}

/* When all slow down or recover together, some are seen to a round before the others. So one round changes nothing. */
bool slowness_note(struct slowness *slowness, uint32_t latency, uint32_t usual)
{
	const uint8_t worse = slowness_penalty(latency, usual), better = slowness_penalty(latency * 3ul / 2, usual);

	if (worse > slowness->penalty)
		slowness->trend = MAX(slowness->trend, 0) + 1;
	else if (better < slowness->penalty)
		slowness->trend = MIN(slowness->trend, 0) - 1;
	else
		slowness->trend = 0;
	if (slowness->trend < ROUNDS_TO_LOSE && slowness->trend > -ROUNDS_TO_REGAIN)
		return false;
	*slowness = (struct slowness){slowness->trend > 0 ? worse : better};
	return true;
}
