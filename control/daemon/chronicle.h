/* The daemon's history of tables: what it starts from, and what each view adds. For the event loop's thread. */
#pragma once

#include "control/daemon/view.h"
#include "control/history/history.h"
#include "control/state/store.h"

struct chronicle {
	const struct history *history;
	const struct revision *revision; /* to which it belongs */
	const struct history *rebuilt;	 /* the last that orders have brought */
};

/* From the stored history, and the configurations in the orders. */
void chronicle_start(struct chronicle *chronicle, const struct store *store, const struct orders *orders, int64_t now);

/* Gives a view that is not shared yet the history that it would bring about. */
void chronicle_attach(struct chronicle *chronicle, struct view *view, int64_t now);

/* The view comes into force. */
void chronicle_advance(struct chronicle *chronicle, const struct view *view);
