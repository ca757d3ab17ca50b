/* A capture file as the data plane's port, and its times as the clock.
 *
 * Packets are spread over the workers by flow, as a NIC would spread them, and written in the order in which they were
 * read, except for a fragment that has waited for its first. For the main thread. */
#pragma once

#include "dataplane/engine.h"

struct replay_port;

/* Progress and traces go to the socket. This and replay_write_to() take over their file. */
struct replay_port *replay_open(struct engine *engine, int socket, int input, const char *name,
				struct failure *failure);
bool replay_write_to(struct replay_port *port, int output, const char *name, struct failure *failure);
void replay_close(struct replay_port *port);

/* Even if it fails, all packets before the one at fault have been forwarded, counted and written. SIGINT ends it in
 * the same way. */
bool replay_run(struct replay_port *port, const struct replay *request, struct progress *progress,
		struct failure *failure);

/* Adds the flows that it has seen. */
void replay_report(const struct replay_port *port, struct report *report);
