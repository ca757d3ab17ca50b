#include "control/daemon/chronicle.h"

#include "control/history/history_file.h"

/* It takes over the history. */
static void move_on(struct chronicle *chronicle, const struct history *history, const struct orders *orders)
{
	history_release(chronicle->history);
	revision_release(chronicle->revision);
	chronicle->history = history;
	chronicle->revision = shared_hold(orders->current.revision);
}

static void take_in(struct chronicle *chronicle, const struct history *rebuilt, const struct orders *orders,
		    int64_t now)
{
	move_on(chronicle,
		history_merge(chronicle->history, chronicle->revision->config, rebuilt, orders_config(orders), now),
		orders);
	history_release(chronicle->rebuilt);
	chronicle->rebuilt = rebuilt;
}

void chronicle_start(struct chronicle *chronicle, const struct store *store, const struct orders *orders, int64_t now)
{
	const struct config *config = orders_config(orders);
	const struct edition *previous = orders->previous.revision ? &orders->previous : &orders->current;
	const struct past pasts[] = {{previous->revision->config, previous->words}, {config, orders->current.words}};

	move_on(chronicle, history_read(store, config), orders);
	take_in(chronicle, history_rebuild(config, pasts, 2, now), orders, now);
}

void chronicle_attach(struct chronicle *chronicle, struct view *view, int64_t now)
{
	const struct orders *orders = view->orders;

	if (orders->rebuilt && orders->rebuilt != chronicle->rebuilt)
		take_in(chronicle, shared_hold(orders->rebuilt), orders, now);
	view->situation.history =
		history_follow(chronicle->history, chronicle->revision->config, &view->situation, now);
}

void chronicle_advance(struct chronicle *chronicle, const struct view *view)
{
	move_on(chronicle, shared_hold(view->situation.history), view->orders);
}
