#include "control/daemon/chronicle.h"

#include "control/history/history_file.h"

void chronicle_start(struct chronicle *chronicle, const struct store *store, const struct orders *orders, int64_t now)
{
	const struct edition *previous = orders->previous.revision ? &orders->previous : &orders->current;
	const struct past pasts[] = {{previous->revision->config, previous->words},
				     {orders_config(orders), orders->current.words}};

	*chronicle =
		(struct chronicle){history_read(store, orders_config(orders)), shared_hold(orders->current.revision)};
	chronicle_recall(chronicle, pasts, 2, now);
}

void chronicle_recall(struct chronicle *chronicle, const struct past *pasts, size_t count, int64_t now)
{
	const struct history *known = chronicle->history;

	chronicle->history = history_rebuild(known, chronicle->revision->config, pasts, count, now);
	history_release(known);
}

void chronicle_attach(const struct chronicle *chronicle, struct view *view, int64_t now)
{
	view->situation.history =
		history_follow(chronicle->history, chronicle->revision->config, &view->situation, now);
}

void chronicle_advance(struct chronicle *chronicle, const struct view *view)
{
	const struct chronicle last = *chronicle;

	*chronicle =
		(struct chronicle){shared_hold(view->situation.history), shared_hold(view->orders->current.revision)};
	history_release(last.history);
	revision_release(last.revision);
}
