#include "control/health/schedule.h"

#include "control/daemon/clock.h"

/* How far the clock may catch up in one turn of the loop. */
enum { MOST_TICKS = 4 };

static void on_tick(evutil_socket_t none, short events, void *context)
{
	struct schedule *schedule = context;

	(void)none, (void)events;
	schedule_advance(schedule, steady_time());
	if (!schedule->alarm_count)
		event_del(schedule->ticker);
}

void schedule_init(struct schedule *schedule, struct event_base *loop)
{
	*schedule = (struct schedule){event_new(loop, -1, EV_PERSIST, on_tick, schedule)};
}

void schedule_cancel(struct schedule *schedule, struct alarm *alarm)
{
	if (!alarm->tick)
		return;
	LIST_REMOVE(alarm, link);
	alarm->tick = 0;
	schedule->alarm_count--;
}

static void ring_due(struct schedule *schedule)
{
	LIST_HEAD(, alarm) due = {0};

	/* They are set apart first, as one that rings may set or cancel any other. */
	for (struct alarm *alarm = LIST_FIRST(&schedule->slots[schedule->tick % SCHEDULE_SLOTS]), *next; alarm;
	     alarm = next) {
		next = LIST_NEXT(alarm, link);
		if (alarm->tick == schedule->tick) {
			LIST_REMOVE(alarm, link);
			LIST_INSERT_HEAD(&due, alarm, link);
		}
	}
	for (struct alarm *alarm; (alarm = LIST_FIRST(&due));) {
		schedule_cancel(schedule, alarm);
		alarm->ring(alarm->context);
	}
}

void schedule_advance(struct schedule *schedule, int64_t now)
{
	int64_t ticks = (now - schedule->ticked_at) / SCHEDULE_TICK;

	schedule->ticked_at += ticks * SCHEDULE_TICK;
	if (ticks > MOST_TICKS) {
		schedule->stalls++;
		ticks = MOST_TICKS;
	}
	for (schedule->turn_ends = schedule->tick + ticks; schedule->tick < schedule->turn_ends;) {
		schedule->tick++;
		ring_due(schedule);
	}
}

static void set(struct schedule *schedule, struct alarm *alarm, int64_t tick)
{
	const struct timeval period = as_timeval(SCHEDULE_TICK);

	schedule_cancel(schedule, alarm);
	if (!schedule->alarm_count++ && !evtimer_pending(schedule->ticker, NULL))
		evtimer_add(schedule->ticker, &period);
	alarm->tick = tick;
	LIST_INSERT_HEAD(&schedule->slots[tick % SCHEDULE_SLOTS], alarm, link);
}

static int64_t as_ticks(uint32_t time)
{
	return (time + SCHEDULE_TICK - 1) / SCHEDULE_TICK;
}

/* The ticks that the clock is still catching up on have passed already, so they are no part of the delay. */
void schedule_after(struct schedule *schedule, struct alarm *alarm, uint32_t delay)
{
	set(schedule, alarm, schedule->turn_ends + as_ticks(delay) + 1);
}

void schedule_in_phase(struct schedule *schedule, struct alarm *alarm, uint32_t interval, uint64_t phase)
{
	const int64_t period = as_ticks(interval);

	set(schedule, alarm, schedule->tick + period - (schedule->tick + (int64_t)(phase % period)) % period);
}

/* After a stall, sockets may have their turn before the clock does. */
bool schedule_has_stalled(const struct schedule *schedule, uint64_t stalls)
{
	return schedule->stalls != stalls || (steady_time() - schedule->ticked_at) / SCHEDULE_TICK > MOST_TICKS;
}
