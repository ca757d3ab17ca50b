/* Carries probes through the tunnels. For the event loop's thread.
 *
 *   socket in the enclave -> TUN -> wrapped as the data plane would -> the way's port -> backend
 *   socket in the enclave <- TUN <- copied from any interface <------------------------ backend */
#pragma once

#include "control/health/berths.h"
#include "control/health/enclave.h"
#include "control/health/replies.h"

struct ferry {
	struct enclave enclave;
	struct berths berths;
	struct replies replies;
	int sender;
};

/* It lasts as long as the process. */
bool ferry_open(struct ferry *ferry, struct event_base *loop, struct failure *failure);

/* As socket_open(), for a socket whose packets take this passage. Return the berth once it is closed. For ICMP, the
 * berth's port must be the echo's identifier. */
int ferry_socket(struct ferry *ferry, const struct passage *passage, int type, struct berth **berth);
