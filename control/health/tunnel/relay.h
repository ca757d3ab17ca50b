/* Carries probes through the tunnels. For the event loop's thread.
 *
 *   socket in the namespace -> TUN -> wrapped as the data plane would -> the way's port -> backend
 *   socket in the namespace <- TUN <- copied from any interface <------------------------ backend */
#pragma once

#include "control/health/tunnel/namespace.h"
#include "control/health/tunnel/replies.h"
#include "control/health/tunnel/source_ports.h"

struct relay {
	struct probe_namespace namespace;
	struct source_ports source_ports;
	struct replies replies;
	int sender;
};

/* It lasts as long as the process. */
bool relay_open(struct relay *relay, struct event_base *loop, struct failure *failure);

/* As socket_open(), for a socket whose packets take this path. Return the source port once it is closed. For ICMP, the
 * source port must be the echo's identifier. */
int relay_socket(struct relay *relay, const struct probe_path *path, int type, struct source_port **source_port);
