/* Where a view meets the monitor: it tells the monitor the ways, and takes what probes and agents have found. For the
 * event loop's thread. */
#pragma once

#include "control/daemon/view.h"

/* Has the monitor follow another configuration. last may be NULL. */
void checkups_follow(struct monitor *monitor, const struct config *config, const struct view *last);

/* Once the view has its ways, adds to the health and the reasons that they gave. */
void checkups_observe(struct view *view, struct monitor *monitor, const struct next_hops *next_hops);

/* Once it has its orders, adds the agents' and starts slow starts. It logs each change of a grade or an agent's state.
 */
void checkups_conclude(struct view *view, struct monitor *monitor, bool started, int64_t now);
