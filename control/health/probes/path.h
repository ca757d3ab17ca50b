/* How a probe gets to its backend. */
#pragma once

#include "dataplane/contract/transaction.h"

struct probe_path {
	struct address backend;
	struct address destination; /* a service address if it is tunnelled, and else the backend's */
	bool tunnelled;
	/* The rest is for tunnels. */
	enum forward forward;
	uint16_t gue_port;
	struct address source; /* one of the machine's own, of the destination's family */
	struct way way;
	uint16_t padded_size; /* zeros follow each packet up to this, at most ETHERMTU, to try the way's MTU */
	int interface;	      /* the index of the way's port */
};
