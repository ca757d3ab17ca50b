/* Where a view meets the monitor: it tells the monitor the ways, and takes what probes and agents have found. For the
 * event loop's thread. */
#pragma once

#include "control/daemon/view.h"

/* Has the monitor follow another configuration. last may be NULL. */
void follow_configuration_health(struct monitor *monitor, const struct config *config, const struct view *last);

/* Once the view has its ways, adds to the health and the reasons that they gave. */
void view_observe_health(struct view *view, struct monitor *monitor, const struct next_hops *next_hops);

/* Once it has its orders, starts slow starts, and logs each change of a grade or of an agent's state. */
void view_track_changes(struct view *view, struct monitor *monitor, bool started, int64_t now);
