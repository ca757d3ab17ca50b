/* Replay's workers: each has a thread, and runs one burst whenever the main thread says so. The main thread stands in
 * for the first worker's, so one worker costs no hand-over. */
#pragma once

#include "dataplane/engine.h"

struct crew;

struct crew *crew_create(struct engine *engine, struct failure *failure);
void crew_free(struct crew *crew);

/* Returns when every worker has forwarded its burst. */
void crew_forward(struct crew *crew);
