/* What each of the control side's requests does. For the main thread. */
#pragma once

#include "dataplane/ports/live.h"
#include "dataplane/ports/replay/replay.h"

struct dataplane {
	bool verbose;
	struct engine *engine;
	struct replay_port *replay;
	/* For live traffic. */
	struct live *live;
	int listener;
};

/* Reads one request and answers it. Returns false if the socket has been closed. */
bool answer_request(struct dataplane *dataplane, int socket);

void dataplane_close(struct dataplane *dataplane);
