/* Where packets go when the path has judged them: out of a port, to the kernel, or back to their pool. */
#pragma once

#include "dataplane/ports/poller.h"

/* Takes every mbuf of the worker's burst. One that finds no room gets the verdict that says so instead. */
void deliver_burst(struct poller *poller);

/* Sends what waits in the ports' rings. Only the first worker, which has a queue on every port, calls it. */
bool deliver_waiting(struct poller *poller);
