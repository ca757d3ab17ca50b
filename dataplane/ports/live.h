/* Live traffic: the ports, the engine and a thread for each worker, put together. For the main thread. */
#pragma once

#include "dataplane/engine.h"

struct live;

/* Packets wait in the ports' queues until the first snapshot. After a failure the process must end. */
struct live *live_open(const struct node_setup *setup, bool verbose, struct failure *failure);
void live_close(struct live *live);

struct engine *live_engine(const struct live *live);

/* Call it after each commit. */
void live_follow_snapshot(struct live *live);

/* Call it at least once a tick. */
void live_keep_time(struct live *live);

/* As mirrors_open(). */
int live_mirror(struct live *live, const struct mirror_request *request, struct failure *failure);

void live_describe(const struct live *live, struct dataplane_status *status);
void live_report(const struct live *live, struct report *report);
