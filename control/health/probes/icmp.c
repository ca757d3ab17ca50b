/* Sends an echo request. The socket is raw, as even root may use a ping socket only if a sysctl says so. */
#include "control/health/probes/probe.h"
#include "dataplane/contract/tunnel.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

enum { CHECKSUM = 2, IDENTIFIER = 4, TOKEN = 8, ECHO_SIZE = 12 };

static void write_echo(const struct probe *probe, uint8_t type, uint8_t echo[ECHO_SIZE])
{
	const struct probe_run *run = probe->run;

	memset(echo, 0, ECHO_SIZE);
	echo[0] = type;
	put_16(echo + IDENTIFIER, run->source_port ? run->source_port->port : run->token);
	put_32(echo + TOKEN, run->token);
	/* For IPv6 the kernel puts its own in place of this. */
	put_16(echo + CHECKSUM, ~sum_bytes(echo, ECHO_SIZE));
}

static void begin(struct probe *probe)
{
	uint8_t echo[ECHO_SIZE];

	write_echo(probe, probe->path.destination.family == IPV4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST, echo);
	probe_ask(probe, echo, sizeof(echo));
}

/* It hears all ICMP from the destination, which for IPv4 comes with the IP header in front. */
static void hear(struct probe *probe, const uint8_t *bytes, size_t size, bool last)
{
	uint8_t reply[ECHO_SIZE];

	(void)last;
	write_echo(probe, probe->path.destination.family == IPV4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY, reply);
	if (size >= ECHO_SIZE && bytes[size - ECHO_SIZE] == reply[0] &&
	    !memcmp(bytes + size - ECHO_SIZE + IDENTIFIER, reply + IDENTIFIER, ECHO_SIZE - IDENTIFIER))
		probe_pass(probe);
}

const struct probe_type icmp_probe = {SOCK_RAW, begin, hear};
