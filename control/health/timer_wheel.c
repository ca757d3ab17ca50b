#include "control/health/timer_wheel.h"

#include "control/clock.h"

/* How far the clock may catch up in one turn of the loop. */
enum { MOST_TICKS = 4 };

static void on_tick(evutil_socket_t none, short events, void *context)
{
	struct timer_wheel *wheel = context;

	(void)none, (void)events;
	timer_wheel_advance(wheel, steady_time());
	if (!wheel->timer_count)
		event_del(wheel->ticker);
}

void timer_wheel_init(struct timer_wheel *wheel, struct event_base *loop)
{
	*wheel = (struct timer_wheel){event_new(loop, -1, EV_PERSIST, on_tick, wheel)};
}

void timer_cancel(struct timer_wheel *wheel, struct timer *timer)
{
	if (!timer->tick)
		return;
	LIST_REMOVE(timer, link);
	timer->tick = 0;
	wheel->timer_count--;
}

static void fire_due(struct timer_wheel *wheel)
{
	LIST_HEAD(, timer) due = {0};

	/* They are set apart first, as one that fires may set or cancel any other. */
	for (struct timer *timer = LIST_FIRST(&wheel->slots[wheel->tick % WHEEL_SLOTS]), *next; timer; timer = next) {
		next = LIST_NEXT(timer, link);
		if (timer->tick == wheel->tick) {
			LIST_REMOVE(timer, link);
			LIST_INSERT_HEAD(&due, timer, link);
		}
	}
	for (struct timer *timer; (timer = LIST_FIRST(&due));) {
		timer_cancel(wheel, timer);
		timer->fire(timer->context);
	}
}

void timer_wheel_advance(struct timer_wheel *wheel, int64_t now)
{
	int64_t ticks = (now - wheel->ticked_at) / WHEEL_TICK;

	wheel->ticked_at += ticks * WHEEL_TICK;
	if (ticks > MOST_TICKS) {
		wheel->stalls++;
		ticks = MOST_TICKS;
	}
	for (wheel->turn_ends = wheel->tick + ticks; wheel->tick < wheel->turn_ends;) {
		wheel->tick++;
		fire_due(wheel);
	}
}

static void set(struct timer_wheel *wheel, struct timer *timer, int64_t tick)
{
	const struct timeval period = as_timeval(WHEEL_TICK);

	timer_cancel(wheel, timer);
	if (!wheel->timer_count++ && !evtimer_pending(wheel->ticker, NULL))
		evtimer_add(wheel->ticker, &period);
	timer->tick = tick;
	LIST_INSERT_HEAD(&wheel->slots[tick % WHEEL_SLOTS], timer, link);
}

static int64_t as_ticks(uint32_t time)
{
	return (time + WHEEL_TICK - 1) / WHEEL_TICK;
}

/* The ticks that the clock is still catching up on have passed already, so they are no part of the delay. */
void timer_set_after(struct timer_wheel *wheel, struct timer *timer, uint32_t delay)
{
	set(wheel, timer, wheel->turn_ends + as_ticks(delay) + 1);
}

void timer_set_in_phase(struct timer_wheel *wheel, struct timer *timer, uint32_t interval, uint64_t phase)
{
	const int64_t period = as_ticks(interval);

	set(wheel, timer, wheel->tick + period - (wheel->tick + (int64_t)(phase % period)) % period);
}

/* After a stall, sockets may have their turn before the clock does. */
bool timer_wheel_has_stalled(const struct timer_wheel *wheel, uint64_t stalls)
{
	return wheel->stalls != stalls || (steady_time() - wheel->ticked_at) / WHEEL_TICK > MOST_TICKS;
}
