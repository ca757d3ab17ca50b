/* The control plane as a whole, and its event loop.
 *
 *   requests -> orders -> (with next hops, health and the time) -> view -> builder -> data plane
 *
 * The loop does only what is quick: it follows the kernel, probes, keeps the timers, takes views and announces. Each
 * request has a thread of its own, where it may parse, wait for the disk and talk to a slow client; it works from
 * orders and views, which never change. Nothing here is ever taken down: the stored state is always whole, so the
 * process just ends. */
#pragma once

#include "control/daemon/builder.h"
#include "control/daemon/chronicle.h"
#include "control/daemon/config_file.h"

#include <pthread.h>

struct control {
	struct config_file file;
	struct store store;
	struct builder *builder;
	struct event_base *loop;
	struct fleet *fleet; /* NULL without node.etcd */

	pthread_mutex_t changing; /* held for the whole of a change, so that there is one at a time */

	pthread_mutex_t lock; /* for these two */
	const struct orders *orders;
	const struct view *view; /* the newest, which need not be live yet */

	/* For the loop's thread alone, but any may activate an event. */
	struct event *refresh; /* takes a view */
	struct event *review;  /* looks at the builder's sight */
	struct event *undo;
	struct event *health_refresh; /* takes a view for a change of health */
	struct monitor *monitor;
	int64_t calm_at; /* before which health takes no further view */
	struct next_hops *next_hops;
	struct announcer *announcer;
	struct chronicle chronicle;
	int64_t followed_at;  /* when next_hops was last given a configuration */
	uint64_t last_digest; /* of the situation under the last control plane */
	bool same_reach;      /* as in the newest view */
	bool withheld;	      /* the newest view has not been offered */
};

/* Sets up all but the builder, which must wait until the orders are stored, and takes the first view. */
bool control_prepare(struct control *control, const struct orders *orders, const char *health_file,
		     struct failure *failure);
bool control_start_builder(struct control *control, const char *socket, struct failure *failure);

/* Any thread may call the rest. Release what these two return. */
const struct orders *control_orders(struct control *control);
const struct view *control_view(struct control *control);

/* The live view if there is one, and else the newest. */
const struct view *control_shown_view(struct control *control, const struct sight *sight);

void control_follow(struct control *control, const struct orders *orders);

/* Runs job on a thread of its own. */
bool run_aside(void *(*job)(void *argument), void *argument);
