/* The daemon's two listening sockets, and the lock that keeps a second daemon off them. They are held across restarts,
 * so that whoever connects meanwhile only waits. */
#pragma once

#include "dataplane/contract/failure.h"

struct listeners {
	const char *path;
	int control;   /* at the path, for its owner and group */
	int dataplane; /* beside it, for its owner */
};

/* The lock lasts until this process ends. */
bool listeners_open(struct listeners *listeners, const char *path, struct failure *failure);
void listeners_remove(const struct listeners *listeners);
