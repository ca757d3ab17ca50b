/* Starts Halbach's other programs, which are installed in the same folder as this one. They print only to standard
 * error, and are killed if this process dies. */
#pragma once

#include "dataplane/contract/failure.h"

#include <sys/types.h>

#define CONTROL_PROGRAM "halbach-control"
#define DATAPLANE_PROGRAM "halbach-dataplane"

/* The exit status of one that could not start, and has said why. The dynamic linker gives the same. */
enum { EXIT_NOT_STARTED = 127 };

struct launch {
	int input;
	const int *files; /* to inherit; -1 is none */
	unsigned file_count;
	bool apart; /* out of reach of the terminal's Ctrl-C */
};

/* Keeps both as they are now, so that an upgrade never mixes releases in one balancer. */
bool hold_programs(struct failure *failure);

/* arguments[0] is its name. These return 0 if it could not be started. */
pid_t start_program(const char *const *arguments, struct launch launch, struct failure *failure);

/* Its input is the other end of *socket. */
pid_t start_dataplane_program(struct launch launch, bool verbose, int *socket, struct failure *failure);
