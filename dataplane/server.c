#include "dataplane/server.h"

#include "dataplane/requests.h"

#include <poll.h>

enum { STARTER, LISTENER, CONTROL, SOCKET_COUNT };

/* A control plane that connects takes the place of the last, which has died. */
static void accept_control(struct pollfd *sockets)
{
	const int socket = accept4(sockets[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);

	if (socket < 0)
		return;
	if (sockets[CONTROL].fd >= 0)
		close(sockets[CONTROL].fd);
	sockets[CONTROL].fd = socket;
}

void serve_requests(int socket, bool verbose)
{
	struct pollfd sockets[SOCKET_COUNT] = {{socket, POLLIN}, {-1, POLLIN}, {-1, POLLIN}};
	struct dataplane dataplane = {.verbose = verbose, .listener = -1};

	for (;;) {
		sockets[LISTENER].fd = dataplane.listener;
		const bool ready = poll(sockets, SOCKET_COUNT, dataplane.live ? REVIEW_MILLISECONDS : -1) > 0;

		if (dataplane.live)
			live_keep_time(dataplane.live);
		if (!ready)
			continue;
		if (sockets[STARTER].revents && !answer_request(&dataplane, socket))
			break;
		if (sockets[CONTROL].revents && !answer_request(&dataplane, sockets[CONTROL].fd)) {
			close(sockets[CONTROL].fd);
			sockets[CONTROL].fd = -1;
		}
		if (sockets[LISTENER].revents)
			accept_control(sockets);
	}
	dataplane_close(&dataplane);
}
