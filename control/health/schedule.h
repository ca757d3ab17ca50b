/* The probes' own clock, and alarms on it. For the event loop's thread.
 *
 * The clock stands still while the loop is held up. So a stall uses up none of a probe's timeout, and the probes that
 * fell due meanwhile are as spread out afterwards as they were before. It counts milliseconds. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <sys/queue.h>

enum { SCHEDULE_TICK = 5, SCHEDULE_SLOTS = 1024 };

/* Not set when zeroed. */
struct alarm {
	void (*ring)(void *context);
	void *context;
	int64_t tick;
	LIST_ENTRY(alarm) link;
};

struct schedule {
	struct event *ticker;
	int64_t tick;
	int64_t turn_ends; /* the tick that the clock is catching up to */
	int64_t ticked_at; /* by steady_time() */
	uint64_t stalls;
	size_t alarm_count;
	LIST_HEAD(, alarm) slots[SCHEDULE_SLOTS];
};

void schedule_init(struct schedule *schedule, struct event_base *loop);

/* What the loop calls each tick, with steady_time(). */
void schedule_advance(struct schedule *schedule, int64_t now);

/* Rings once, after at least the delay. */
void schedule_after(struct schedule *schedule, struct alarm *alarm, uint32_t delay);

/* Rings once, at the next time that is phase past a multiple of the interval. */
void schedule_in_phase(struct schedule *schedule, struct alarm *alarm, uint32_t interval, uint64_t phase);

void schedule_cancel(struct schedule *schedule, struct alarm *alarm);

/* Whether the loop has been held up since it had made so many stalls. */
bool schedule_has_stalled(const struct schedule *schedule, uint64_t stalls);
