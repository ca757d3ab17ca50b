/* A data plane of the command's own, for replay and bench. The command stands in for the daemon, and the data plane
 * ends when the command does. */
#pragma once

#include "control/snapshot/channel.h"

struct rehearsal {
	pid_t process;
	struct channel channel;
};

bool rehearsal_start(struct rehearsal *rehearsal, const struct start *start, bool verbose, struct failure *failure);
bool rehearsal_commit(struct rehearsal *rehearsal, const struct config *config, struct failure *failure);

/* Call it after rehearsal_start(), whether or not that failed. */
void rehearsal_end(struct rehearsal *rehearsal);
