/* A snapshot's outer headers: a link for each way, and for each backend a tunnel for each inner family. */
#pragma once

#include "dataplane/snapshot/snapshot.h"

/* The backends must have their numbers. One with no way keeps tunnels of zeros, which have no room. */
bool tunnels_prepare(struct snapshot *snapshot, const struct contents *contents, const struct machine *machine,
		     struct failure *failure);
