/* top's loop: samples, keys, and the parts of the screen. */
#include "control/cli/top/screen.h"

#include "control/cli/top/drawing.h"
#include "control/cli/top/header.h"
#include "control/cli/top/pane.h"
#include "control/cli/top/samples.h"
#include "control/clock.h"
#include "control/memory.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* How soon a sample that has no rates yet is followed by the next. */
enum { FIRST_INTERVAL = 250 };

struct feed {
	json_t *sample;
	int64_t due;
};

struct screen {
	const struct invocation *invocation;
	int interval;
	bool by_name;
	struct feed balancer, service;
	char *service_name; /* of that feed, or NULL */
	struct pane services, backends, *focus;
};

static void renew(const struct screen *screen, struct feed *feed, const char *service)
{
	if (steady_time() < feed->due)
		return;
	feed->sample = take_sample(screen->invocation, service, feed->sample);

	const bool complete = is_refusal(feed->sample) || json_object_get(feed->sample, "seconds");

	feed->due = steady_time() + (complete ? screen->interval : MIN(screen->interval, FIRST_INTERVAL));
}

/* Only the service at the cursor has its backends asked for. */
static void follow_cursor(struct screen *screen)
{
	const char *name = screen->services.count ? screen->services.rows[screen->services.cursor].name : NULL;

	if (name && screen->service_name && !strcmp(name, screen->service_name))
		return;
	free(screen->service_name);
	screen->service_name = name ? copy_text(name) : NULL;
	json_decref(screen->service.sample);
	screen->service = (struct feed){.due = name ? 0 : INT64_MAX};
	pane_free(&screen->backends);
}

static void update(struct screen *screen)
{
	renew(screen, &screen->balancer, NULL);
	pane_fill(&screen->services, json_object_get(screen->balancer.sample, "services"), screen->by_name);
	/* Or else the lower half would flit between services whose rates are alike. */
	if (!screen->services.chosen && json_object_get(screen->balancer.sample, "seconds"))
		pane_move(&screen->services, 0);
	follow_cursor(screen);
	renew(screen, &screen->service, screen->service_name);
	/* So that both lists are of the same interval. */
	if (json_object_get(screen->service.sample, "seconds"))
		screen->service.due = screen->balancer.due;
	pane_fill(&screen->backends, json_object_get(screen->service.sample, "backends"), screen->by_name);
}

static void draw_absence(const struct screen *screen)
{
	attrset(A_NORMAL);
	mvprintw(0, 0, "Halbach: %s\n\nTrying again. q quits.", text_field(screen->balancer.sample, "error"));
}

static void draw(struct screen *screen)
{
	const struct pane *focus = screen->focus;
	const int top = draw_header(screen->balancer.sample, LINES / 2) + 1, room = LINES - 1 - top;
	/* Each has half of the room, and what the other leaves of its half. */
	const int upper =
		MIN(screen->services.count + 1, MAX(MAX(room / 2, MIN(room, 2)), room - screen->backends.count - 2));
	char *title = format_text("BACKENDS OF %s", screen->service_name ? screen->service_name : "");
	struct paragraph keys = {LINES - 1, 0, LINES - 1};

	pane_draw(&screen->services, "SERVICE", top, upper, focus == &screen->services);
	if (screen->service_name)
		pane_draw(&screen->backends, title, top + upper + 1, room - upper - 1, focus == &screen->backends);
	free(title);
	paragraph_add(&keys, INK_PLAIN, "q quits");
	paragraph_add(&keys, INK_PLAIN, "%s %d of %d", focus->of_backends ? "backend" : "service",
		      MIN(focus->cursor + 1, focus->count), focus->count);
	paragraph_add(&keys, INK_PLAIN, "arrows move");
	paragraph_add(&keys, INK_PLAIN, "Tab: %s", focus->of_backends ? "services" : "backends");
	paragraph_add(&keys, INK_PLAIN, "s: sort by %s", screen->by_name ? "rate" : "name");
}

/* Returns whether the key is one that does. */
static bool move_cursor(struct pane *focus, int key)
{
	if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
		pane_move(focus, key == KEY_DOWN || key == 'j' ? 1 : -1);
	else if (key == KEY_NPAGE || key == ' ' || key == KEY_PPAGE)
		pane_move(focus, key == KEY_PPAGE ? -focus->height : focus->height);
	else if (key == KEY_END || key == KEY_HOME)
		pane_move(focus, key == KEY_END ? focus->count : -focus->count);
	else
		return false;
	return true;
}

/* Returns false to leave. */
static bool obey(struct screen *screen, int key)
{
	if (key == '\t')
		screen->focus = screen->focus->of_backends ? &screen->services : &screen->backends;
	else if (key == 's')
		screen->by_name = !screen->by_name;
	else if (key == ('L' & 0x1f))
		clearok(curscr, true);
	return key != 'q' && key != 'Q';
}

/* Until the next sample is due, or keys have come. Moves are taken together, so a key held down is not a request each;
 * the other keys change what a move means. */
static bool await_keys(struct screen *screen)
{
	timeout((int)MAX(0, MIN(screen->balancer.due, screen->service.due) - steady_time()));
	for (int key; (key = getch()) != ERR; timeout(0))
		if (!move_cursor(screen->focus, key))
			return obey(screen, key);
	/* A terminal that has gone without a signal would make getch() return at once, for ever. */
	return poll(&(struct pollfd){STDIN_FILENO}, 1, 0) <= 0;
}

int show_screen(const struct invocation *invocation, const char *service, int interval_milliseconds)
{
	struct screen screen = {invocation, interval_milliseconds, .backends.of_backends = true,
				.focus = &screen.services};
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return refuse("this terminal is of an unknown kind; try TERM=xterm");
	screen.services.chosen = service ? copy_text(service) : NULL;
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	prepare_inks();
	do {
		update(&screen);
		erase();
		if (is_refusal(screen.balancer.sample))
			draw_absence(&screen);
		else
			draw(&screen);
		refresh();
	} while (await_keys(&screen));
	endwin();
	delscreen(terminal);
	pane_free(&screen.services);
	pane_free(&screen.backends);
	json_decref(screen.balancer.sample);
	json_decref(screen.service.sample);
	free(screen.service_name);
	return EXIT_SUCCESS;
}
