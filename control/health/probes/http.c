/* Has libcurl get a page, by HTTP or HTTPS, over the probe's own connection. */
#include "control/clock.h"
#include "control/health/probes/probe.h"
#include "control/memory.h"

#include <curl/curl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { MAX_HEADER_BYTES = 65536 };

/* Trusted certificates are slow to load, and a multi handle keeps one set of them. So there is one for each ca_file. */
struct client {
	char *ca_file; /* empty for the system's */
	CURLM *multi;
	struct event *timer;
	struct client *next;
};

struct transfer {
	struct client *client;
	CURL *easy;
	struct curl_slist *destination;
	size_t header_size;
	char error[CURL_ERROR_SIZE];
};

static bool status_passes(const struct statuses *statuses, long status)
{
	for (size_t i = 0; i < MAX_STATUS_RANGES && statuses->ranges[i][0]; i++)
		if (statuses->ranges[i][0] <= status && status <= statuses->ranges[i][1])
			return true;
	return !statuses->ranges[0][0] && status >= 200 && status < 400;
}

static struct probe *probe_of(CURL *easy)
{
	char *probe = NULL;

	curl_easy_getinfo(easy, CURLINFO_PRIVATE, &probe);
	return (struct probe *)probe;
}

static void conclude(struct probe *probe, CURLcode code)
{
	const struct probe_run *run = probe->run;
	long status = 0;

	curl_easy_getinfo(run->transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	if (code == CURLE_OUT_OF_MEMORY)
		probe_finish(probe, OUTCOME_LOCAL, "%s", curl_easy_strerror(code));
	else if (run->transfer->header_size > MAX_HEADER_BYTES)
		probe_finish(probe, OUTCOME_FAILED, "over %d KiB of HTTP headers", MAX_HEADER_BYTES >> 10);
	else if (code == CURLE_UNSUPPORTED_PROTOCOL)
		probe_finish(probe, OUTCOME_FAILED, "the answer is not HTTP");
	else if (code == CURLE_SSL_CACERT_BADFILE)
		probe_finish(probe, OUTCOME_FAILED, "this balancer cannot read the certificates in %s",
			     probe->check->ca_file ? probe->check->ca_file : "the system's bundle");
	else if (code == CURLE_PEER_FAILED_VERIFICATION && *run->transfer->error)
		probe_finish(probe, OUTCOME_FAILED, "%s", run->transfer->error);
	else if (code != CURLE_OK && run->heard_size < MAX_ANSWER)
		probe_finish(probe, OUTCOME_FAILED, "%s", curl_easy_strerror(code));
	else if (!status_passes(&probe->check->statuses, status))
		probe_finish(probe, OUTCOME_FAILED, "HTTP status %ld", status);
	else
		probe_judge(probe, run->heard, run->heard_size, true);
}

static void drive(CURLM *multi, curl_socket_t socket, int ready)
{
	int count;

	curl_multi_socket_action(multi, socket, ready, &count);
	for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));)
		if (message->msg == CURLMSG_DONE)
			conclude(probe_of(message->easy_handle), message->data.result);
}

static void on_socket(evutil_socket_t socket, short events, void *probe)
{
	drive(((struct probe *)probe)->run->transfer->client->multi, socket,
	      (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(evutil_socket_t none, short events, void *multi)
{
	(void)none, (void)events;
	drive(multi, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *unused, void *unassigned)
{
	struct probe *probe = probe_of(easy);

	(void)socket, (void)unused, (void)unassigned;
	if (probe)
		probe_watch(probe, (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0),
			    on_socket);
	return 0;
}

static int set_timer(CURLM *unused, long delay, void *timer)
{
	const struct timeval time = as_timeval(delay);

	(void)unused;
	return delay < 0 ? evtimer_del(timer) : evtimer_add(timer, &time);
}

/* It lasts as long as the process. */
static struct client *client_for(const char *ca_file, struct event_base *loop)
{
	static struct client *clients;
	struct client *client = clients;

	while (client && strcmp(client->ca_file, ca_file) != 0)
		client = client->next;
	if (client)
		return client;
	curl_global_init(CURL_GLOBAL_DEFAULT);
	client = allocate(1, sizeof(*client));
	*client = (struct client){copy_text(ca_file), curl_multi_init(), .next = clients};
	client->timer = evtimer_new(loop, on_timer, client->multi);
	curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client->timer);
	return clients = client;
}

static curl_socket_t lend_socket(void *probe, curlsocktype purpose, struct curl_sockaddr *address)
{
	(void)purpose, (void)address;
	return ((struct probe *)probe)->run->socket;
}

static int say_connected(void *context, curl_socket_t socket, curlsocktype purpose)
{
	(void)context, (void)socket, (void)purpose;
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int leave_open(void *context, curl_socket_t socket)
{
	(void)context, (void)socket;
	return 0;
}

/* These two end the transfer by taking nothing. */
static size_t take_header(char *bytes, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;

	(void)bytes, (void)one;
	transfer->header_size += size;
	return transfer->header_size > MAX_HEADER_BYTES ? 0 : size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *probe)
{
	(void)one;
	return probe_keep(probe, bytes, size) ? size : 0;
}

/* libcurl would keep certificates for a day. With the file's age as the limit, it drops those that are older. */
static void trust(CURL *easy, const char *ca_file)
{
	struct stat status;
	const time_t age = stat(ca_file, &status) ? 0 : time(NULL) - status.st_ctime;

	curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
	/* Both times are in whole seconds, so the age may be one too high. */
	curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, (long)MIN(MAX(age - 1, 1), INT_MAX));
}

static void set_request(struct transfer *transfer, const struct probe *probe)
{
	const struct check *check = probe->check;
	const struct address *address = &probe->path.destination;
	char *literal = format_text(address->family == IPV4 ? "%s" : "[%s]", address_text(address).text);
	char *url = format_text("%s://%s:%u%s", check->type == CHECK_HTTPS ? "https" : "http",
				check->host ? check->host : literal, probe->port, check->path ? check->path : "/");
	/* So that the host's name is never looked up. */
	char *destination = format_text("::%s:", literal);
	CURL *easy = transfer->easy;

	transfer->destination = curl_slist_append(NULL, destination);
	curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer->destination);
	curl_easy_setopt(easy, CURLOPT_URL, url);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_PROXY, "");
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "halbach/" HALBACH_VERSION);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, (long)check->verify);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, check->verify ? 2L : 0L);
	/* A folder would be trusted beside ca_file, and would stop libcurl from keeping what it has loaded. */
	curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	if (check->ca_file)
		trust(easy, check->ca_file);
	free(destination);
	free(url);
	free(literal);
}

static void set_plumbing(struct transfer *transfer, struct probe *probe)
{
	CURL *easy = transfer->easy;

	curl_easy_setopt(easy, CURLOPT_PRIVATE, probe);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	/* Every backend has the same address, so nothing of one's connection may serve for another. */
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, lend_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, probe);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, say_connected);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, leave_open);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, probe);
}

static void begin(struct probe *probe)
{
	struct transfer *transfer = probe->run->transfer = allocate(1, sizeof(*transfer));

	transfer->client = client_for(probe->check->ca_file ? probe->check->ca_file : "", probe->run->loop);
	probe_watch(probe, 0, NULL);
	transfer->easy = curl_easy_init();
	set_request(transfer, probe);
	set_plumbing(transfer, probe);
	if (curl_multi_add_handle(transfer->client->multi, transfer->easy) != CURLM_OK)
		probe_finish(probe, OUTCOME_LOCAL, "libcurl cannot start a transfer");
}

static void end(struct probe *probe)
{
	struct transfer *transfer = probe->run->transfer;

	if (!transfer)
		return;
	curl_multi_remove_handle(transfer->client->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->destination);
	free(transfer);
}

const struct probe_type http_probe = {SOCK_STREAM, begin, NULL, end};
