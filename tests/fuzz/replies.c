/* What backends say to probes, and what their agents say. The first byte picks the probe. Streams come from a server on
 * loopback, and datagrams are handed over directly, in memory of their exact size. */
#include "control/health/agent.h"
#include "control/health/probes/probe.h"
#include "control/health/probes/sockets.h"
#include "tests/fuzz/fuzzer.h"

#include <net/if.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TEXT(text) text, sizeof(text) - 1

enum { PORT = 80, TOKEN = 0x01020304 };

static const struct check plain, http = {.type = CHECK_HTTP, .expect = {(uint8_t *)"ok", 2}},
				 named = {.host = "a.example", .expect = {(uint8_t *)"ok", 2}};

static const struct {
	const struct probe_type *type;
	const struct check *check;
	const char *seed;
	size_t seed_size;
} kinds[] = {
	{&agent_probe, &plain, TEXT("up 75%, ready\n")},
	{&agent_probe, &plain, TEXT("DOWN drain\tmaint fail stopped 0% # why\r\n")},
	{&tcp_probe, &named, TEXT("+ok\r\n")},
	{&http_probe, &http, TEXT("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n")},
	{&udp_probe, &named, TEXT("ok")},
	{&dns_probe, &named, TEXT("\3\4\x81\0\0\1\0\1\0\0\0\0")},
	{&dns_probe, &plain, TEXT("\3\4\x81\5\0\1\0\0\0\0\0\0")},
	{&icmp_probe, &plain, TEXT("\0\0\0\0\3\4\0\0\1\2\3\4")},
};

static const struct address loopback = {{127, 0, 0, 1}, IPV4};
static struct event_base *loop;
static int listener;

static void prepare(void)
{
	const struct endpoint endpoint = endpoint_of(&loopback, PORT);

	signal(SIGPIPE, SIG_IGN);
	loop = event_base_new();
	listener = socket(AF_INET, SOCK_STREAM, 0);
	assert_false(ioctl(listener, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) ||
		     bind(listener, &endpoint.any, endpoint.size) || listen(listener, 1));
	for (size_t i = 0; i < COUNT(kinds); i++) {
		uint8_t seed[128] = {i};

		memcpy(seed + 1, kinds[i].seed, kinds[i].seed_size);
		sow(seed, 1 + kinds[i].seed_size);
	}
}

static void on_result(void *count, struct result *result)
{
	struct agent_report report = {0};

	++*(int *)count;
	assert_true(result->outcome == OUTCOME_PASSED || result->outcome == OUTCOME_FAILED);
	check_text(result->text.text);
	agent_report_note(&report, result->text.text, 1);
	assert_in_range(report.load, 0, MAX_LOAD);
	check_text(report.last_failure.cause.text);
	/* The same line again is no news. */
	assert_false(agent_report_note(&report, result->text.text, 2));
}

static void answer_stream(struct probe *probe, const uint8_t *bytes, size_t size)
{
	probe_start(probe, loop, NULL);
	/* An HTTP probe holds back the handshake's last ACK. */
	socket_set(probe->run->socket, IPPROTO_TCP, TCP_QUICKACK, true);

	const int server = TEMP_FAILURE_RETRY(accept(listener, NULL, NULL));

	assert_int_equal(write(server, bytes, size), size);
	shutdown(server, SHUT_WR);
	while (probe->run)
		event_base_loop(loop, EVLOOP_ONCE);
	close(server);
}

static void answer_datagram(struct probe *probe, const uint8_t *bytes, size_t size)
{
	char *datagram = terminated(bytes, size);

	probe->run = allocate(1, sizeof(*probe->run));
	*probe->run = (struct probe_run){.socket = -1, .token = TOKEN, .answered = true};
	probe->type->hear(probe, (uint8_t *)datagram, size, true);
	if (probe->run)
		probe_expire(probe);
	free(datagram);
}

static void try(const uint8_t *bytes, size_t size)
{
	if (!size || *bytes >= COUNT(kinds))
		return;

	int results = 0;
	struct probe probe = {kinds[*bytes].type, kinds[*bytes].check, PORT, {loopback, loopback}, on_result, &results};

	(probe.type->socket_type == SOCK_STREAM ? answer_stream : answer_datagram)(&probe, bytes + 1, size - 1);
	assert_int_equal(results, 1);
}

const struct fuzzer replies_fuzzer = {"replies", prepare, try};
