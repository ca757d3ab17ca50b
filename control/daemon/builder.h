/* The builder: a thread that owns the connection to the data plane, and keeps it at the newest view.
 *
 * Views that are offered while it is busy replace one another, so changes that arrive together are one swap. It
 * connects again whenever the data plane goes, and gives the next one everything. Any thread may call anything here,
 * but the event loop only what does not wait. */
#pragma once

#include "control/daemon/view.h"
#include "control/state/store.h"

struct builder;

/* What the builder last knew of the data plane. */
struct sight {
	bool connected;
	struct dataplane_status status; /* zeros unless connected */
	uint64_t generation;
	const struct view *live; /* what it forwards by, if that is known; release it */
	struct failure refusal;	 /* why it does not have the newest view; empty unless it refused */
};

/* Since the control plane started. A swap's time runs from filling its tables to the data plane's answer. */
struct swap_tally {
	uint64_t made, refused;
	uint64_t milliseconds, last_milliseconds; /* of those made */
	int64_t last_at;			  /* by wall_time(), or 0 */
};

/* changed is called from the builder's thread when the sight is another. */
struct builder *builder_start(const char *socket, const struct store *store, void (*changed)(void *context),
			      void *context, struct failure *failure);

/* These three do not wait. */
void builder_offer(struct builder *builder, const struct view *view);
struct sight builder_sight(struct builder *builder);
struct swap_tally builder_swaps(struct builder *builder);

/* Waits until orders of this serial are live. It fails if the data plane refuses them, or is away for some seconds. */
bool builder_await(struct builder *builder, uint64_t serial, struct failure *failure);

/* Returns whether their next hops and first probes have settled within so many milliseconds. */
bool builder_await_settling(struct builder *builder, uint64_t serial, int64_t patience);

struct inquiry {
	bool patient; /* wait a moment for a data plane that is starting */
	enum flow_count count_flows;
	const struct flow *flow; /* to look for, or NULL */
};

/* The sight and the answers belong together: the report's backends are those of the live view, if there is one. */
struct findings {
	struct sight sight;
	const struct report *report; /* NULL if the data plane gave none */
	struct tracking tracking;
	struct parcel parcel;
};

/* Asks the data plane, between two of the builder's own requests. It gives up on one that is stuck. */
struct findings builder_inquire(struct builder *builder, struct inquiry inquiry);
void findings_free(struct findings *findings);

/* Likewise has it open a mirror. Returns the window's file, or NO_ATTACHMENT. status is of that data plane. */
int builder_mirror(struct builder *builder, const struct mirror_request *request, struct dataplane_status *status,
		   struct failure *failure);
