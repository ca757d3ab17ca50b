/* The control socket. The event loop accepts, and each client gets a thread.
 *
 * Clients are bounded in number, in time and in memory. When there are too many, the one that has kept the daemon
 * waiting longest makes room, so that none can shut the others out. */
#pragma once

#include "control/daemon/control.h"

bool server_start(struct control *control, int listener, struct failure *failure);
