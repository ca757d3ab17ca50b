#include "control/health/tunnel/source_ports.h"

#include "control/clock.h"
#include "control/health/probes/sockets.h"
#include "control/memory.h"

#include <errno.h>
#include <linux/filter.h>
#include <sys/param.h>
#include <unistd.h>

/* How long a port rests while there are others. TCP and ICMP can tell a late answer to the last probe; UDP cannot. */
enum { STREAM_REST = 50, DATAGRAM_REST = 2000 };

void source_ports_init(struct source_ports *ports)
{
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		STAILQ_INIT(&ports->free[family][false]);
		STAILQ_INIT(&ports->free[family][true]);
	}
}

/* For as long as the process lives. */
static bool hold_port(enum family family, bool stream, uint16_t port)
{
	const struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
	const struct endpoint endpoint = endpoint_of(&(struct address){.family = family}, port);
	const int socket = socket_open(family, stream ? SOCK_STREAM : SOCK_DGRAM);

	if (socket < 0)
		return false;
	if (!setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)) &&
	    !bind(socket, &endpoint.any, endpoint.size) && (!stream || !listen(socket, 1)))
		return true;
	close(socket);
	return false;
}

static struct source_port *add_port(struct source_ports *ports, enum family family, bool stream)
{
	/* Ports are never given up, so they must leave as many descriptors for the probes' own sockets. */
	const size_t most = MIN(MAX_SOURCE_PORTS, sockets_limit() / 2);

	for (errno = EADDRINUSE; errno == EADDRINUSE && ports->tried < most;) {
		const uint16_t port = UINT16_MAX - ports->tried;

		if (hold_port(family, stream, port)) {
			struct source_port *source = allocate(1, sizeof(*source));

			*source = (struct source_port){port, stream};
			return ports->by_depth[ports->tried++] = source;
		}
		ports->tried += errno == EADDRINUSE;
	}
	return NULL;
}

struct source_port *source_ports_take(struct source_ports *ports, const struct probe_path *path, bool stream)
{
	struct port_queue *queue = &ports->free[path->destination.family][stream];
	struct source_port *oldest = STAILQ_FIRST(queue);
	const bool rested = oldest && steady_time() - oldest->free_since >= (stream ? STREAM_REST : DATAGRAM_REST);
	struct source_port *source = rested ? NULL : add_port(ports, path->destination.family, stream);

	if (!source && !oldest) {
		errno = EADDRNOTAVAIL;
		return NULL;
	}
	if (!source) {
		source = oldest;
		STAILQ_REMOVE_HEAD(queue, link);
	}
	source->path = *path;
	source->lost = false;
	return source;
}

void source_ports_return(struct source_ports *ports, struct source_port *source)
{
	source->free_since = steady_time();
	STAILQ_INSERT_TAIL(&ports->free[source->path.destination.family][source->stream], source, link);
}
