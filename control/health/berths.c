#include "control/health/berths.h"

#include "control/daemon/clock.h"
#include "control/health/sockets.h"
#include "control/memory.h"

#include <errno.h>
#include <linux/filter.h>
#include <unistd.h>

/* How long a port rests while there are others. TCP can tell a late answer to the last probe, and UDP cannot. */
enum { STREAM_REST = 50, DATAGRAM_REST = 5000 };

void berths_init(struct berths *berths)
{
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		STAILQ_INIT(&berths->free[family][false]);
		STAILQ_INIT(&berths->free[family][true]);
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

static struct berth *add_berth(struct berths *berths, enum family family, bool stream)
{
	for (errno = EADDRINUSE; errno == EADDRINUSE && berths->tried < MOST_BERTHS;) {
		const uint16_t port = UINT16_MAX - berths->tried;

		if (hold_port(family, stream, port)) {
			struct berth *berth = allocate(1, sizeof(*berth));

			*berth = (struct berth){port, stream};
			return berths->by_depth[berths->tried++] = berth;
		}
		berths->tried += errno == EADDRINUSE;
	}
	return NULL;
}

struct berth *berths_take(struct berths *berths, const struct passage *passage, bool stream)
{
	struct berth_queue *queue = &berths->free[passage->destination.family][stream];
	struct berth *oldest = STAILQ_FIRST(queue);
	const bool rested = oldest && steady_time() - oldest->free_since >= (stream ? STREAM_REST : DATAGRAM_REST);
	struct berth *berth = rested ? NULL : add_berth(berths, passage->destination.family, stream);

	if (!berth && !oldest)
		return NULL;
	if (!berth) {
		berth = oldest;
		STAILQ_REMOVE_HEAD(queue, link);
	}
	berth->passage = *passage;
	berth->lost = false;
	return berth;
}

void berths_return(struct berths *berths, struct berth *berth)
{
	berth->free_since = steady_time();
	STAILQ_INSERT_TAIL(&berths->free[berth->passage.destination.family][berth->stream], berth, link);
}
