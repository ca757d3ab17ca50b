/* The probes' own clock, and timers on it. For the event loop's thread.
 *
 * The clock stands still while the loop is held up. So a stall uses up none of a probe's timeout, and the probes that
 * fell due meanwhile are as spread out afterwards as they were before. It counts milliseconds. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <sys/queue.h>

enum { WHEEL_TICK = 5, WHEEL_SLOTS = 1024 };

/* Not set when zeroed. */
struct timer {
	void (*fire)(void *context);
	void *context;
	int64_t tick;
	LIST_ENTRY(timer) link;
};

struct timer_wheel {
	struct event *ticker;
	int64_t tick;
	int64_t turn_ends; /* the tick that the clock is catching up to */
	int64_t ticked_at; /* by steady_time() */
	uint64_t stalls;
	size_t timer_count;
	LIST_HEAD(, timer) slots[WHEEL_SLOTS];
};

void timer_wheel_init(struct timer_wheel *wheel, struct event_base *loop);

/* What the loop calls each tick, with steady_time(). */
void timer_wheel_advance(struct timer_wheel *wheel, int64_t now);

/* Fires once, after at least the delay. */
void timer_set_after(struct timer_wheel *wheel, struct timer *timer, uint32_t delay);

/* Fires once, at the next time that is phase past a multiple of the interval. */
void timer_set_in_phase(struct timer_wheel *wheel, struct timer *timer, uint32_t interval, uint64_t phase);

void timer_cancel(struct timer_wheel *wheel, struct timer *timer);

/* Whether the loop has been held up since it had made so many stalls. */
bool timer_wheel_has_stalled(const struct timer_wheel *wheel, uint64_t stalls);
