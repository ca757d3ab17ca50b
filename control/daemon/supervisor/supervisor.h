/* `halbach run`: prepares the machine, starts the two processes, restarts one that dies, and stops both.
 *
 * It does nothing else, so that it has little cause to die itself. They do not outlive it. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/failure.h"

struct supervision {
	const struct node *node;
	const char *config_path; /* absolute */
	const char *socket;
	bool verbose;
};

/* Returns once both have stopped: on SIGTERM or SIGINT, or false if they could not start. The failure is then empty if
 * one of them has said why. */
bool supervise(const struct supervision *supervision, struct failure *failure);
