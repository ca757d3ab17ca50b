#include "control/daemon/metrics/http.h"

#include "control/config/array.h"
#include "control/config/notation.h"
#include "control/daemon/announcer.h"
#include "control/daemon/metrics/page.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>

enum { CLIENT_PATIENCE_SECONDS = 10, MOST_HEADER_BYTES = 16 << 10, MOST_PAGES = 8 };

struct scrapes {
	struct evhttp_request **requests;
	size_t count;
};

static struct {
	struct control *control;
	struct evconnlistener *listener;
	struct event *written, *resume;
	struct scrapes waiting, served; /* the page that is being written is for those served */
	struct page page;
	unsigned pages; /* that clients have yet to read to the end */
} http;

static void reply(struct evhttp_request *request, int status, const char *text)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain; charset=utf-8");
	/* libevent would send a body even so. */
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void *write_aside(void *nothing)
{
	http.page = page_write(http.control);
	event_active(http.written, 0, 0);
	return nothing;
}

static void start_page(void)
{
	if (http.served.count || !http.waiting.count)
		return;
	if (http.pages < MOST_PAGES && run_aside(write_aside, NULL)) {
		http.served = http.waiting;
	} else {
		for (size_t i = 0; i < http.waiting.count; i++)
			reply(http.waiting.requests[i], HTTP_SERVUNAVAIL, "too many scrapes are still being read");
		free(http.waiting.requests);
	}
	http.waiting = (struct scrapes){0};
}

static void free_page(const void *text, size_t length, void *context)
{
	(void)length, (void)context;
	free((void *)text);
	http.pages--;
}

static void send_page(evutil_socket_t none, short events, void *context)
{
	struct evbuffer *page = evbuffer_new();

	(void)none, (void)events, (void)context;
	http.pages++;
	evbuffer_add_reference(page, http.page.text, http.page.length, free_page, NULL);
	for (size_t i = 0; i < http.served.count; i++) {
		struct evhttp_request *request = http.served.requests[i];

		evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
				  "text/plain; version=0.0.4; charset=utf-8");
		if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
			evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request), page);
		evhttp_send_reply(request, HTTP_OK, NULL, NULL);
	}
	evbuffer_free(page);
	free(http.served.requests);
	http.served = (struct scrapes){0};
	start_page();
}

static void answer_metrics(struct evhttp_request *request)
{
	http.waiting.requests = array_grow(http.waiting.requests, http.waiting.count, sizeof(struct evhttp_request *));
	http.waiting.requests[http.waiting.count++] = request;
	start_page();
}

static void answer_readiness(struct evhttp_request *request)
{
	const struct sight sight = builder_sight(http.control->builder);
	const char *hindrance = why_not_ready(&sight);

	view_release(sight.live);
	if (!hindrance && !http.control->view->orders->serve)
		hindrance = "out of service until 'halbach serve on'";
	reply(request, hindrance ? HTTP_SERVUNAVAIL : HTTP_OK, hindrance ? hindrance : "ready");
}

static void answer(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

	(void)context;
	if (path && !strcmp(path, "/metrics"))
		answer_metrics(request);
	else if (path && !strcmp(path, "/readyz"))
		answer_readiness(request);
	else if (path && !strcmp(path, "/healthz"))
		reply(request, HTTP_OK, "alive");
	else
		reply(request, HTTP_NOTFOUND, "Halbach serves /metrics, /healthz and /readyz");
}

static void pause_accepting(struct evconnlistener *listener, void *context)
{
	(void)context;
	evconnlistener_disable(listener);
	evtimer_add(http.resume, &(struct timeval){1});
}

static void resume(evutil_socket_t none, short events, void *context)
{
	(void)none, (void)events, (void)context;
	evconnlistener_enable(http.listener);
}

/* libevent has no limit on connections, and these must not take the descriptors that commands and checks need. */
static struct bufferevent *welcome(struct event_base *loop, void *context)
{
	const int lowest_free = dup(evconnlistener_get_fd(http.listener));
	struct bufferevent *stream = bufferevent_socket_new(loop, -1, 0);

	if (lowest_free < 0 || lowest_free > getdtablesize() / 4 * 3)
		pause_accepting(http.listener, context);
	close(lowest_free);
	/* By default a page would leave 16 kB to each turn of the loop. */
	if (stream)
		bufferevent_set_max_single_write(stream, 1 << 20);
	return stream;
}

bool http_start(struct control *control, const struct http_endpoint *endpoint, struct failure *failure)
{
	if (!endpoint->port)
		return true;

	const struct endpoint_text place = endpoint_text(&endpoint->address, endpoint->port);
	struct evhttp *server = evhttp_new(control->loop);
	struct sockaddr_storage address;
	int size = sizeof(address);

	evutil_parse_sockaddr_port(place.text, (struct sockaddr *)&address, &size);
	http.control = control;
	http.written = evtimer_new(control->loop, send_page, NULL);
	http.resume = evtimer_new(control->loop, resume, NULL);
	http.listener = evconnlistener_new_bind(control->loop, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_EXEC,
						-1, (struct sockaddr *)&address, size);
	if (!server || !http.written || !http.resume || !http.listener || !evhttp_bind_listener(server, http.listener))
		return failed(failure, "node.metrics: cannot listen on %s: %m", place.text);
	evconnlistener_set_error_cb(http.listener, pause_accepting);
	evhttp_set_allowed_methods(server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_timeout(server, CLIENT_PATIENCE_SECONDS);
	evhttp_set_max_headers_size(server, MOST_HEADER_BYTES);
	evhttp_set_max_body_size(server, 0);
	evhttp_set_bevcb(server, welcome, NULL);
	evhttp_set_gencb(server, answer, NULL);
	return true;
}
