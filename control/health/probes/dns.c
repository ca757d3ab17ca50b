/* Asks over UDP for the address of the check's host or, with none, for the root's name servers (RFC 1035). */
#include "control/health/probes/probe.h"
#include "dataplane/contract/tunnel.h"

#include <arpa/nameser.h>

enum { FLAGS = 2, QUESTIONS = 4, ANSWERS = 6, IS_RESPONSE = 0x8000, TRUNCATED = 0x200, RECURSE = 0x100, CODE = 0xf };

static void begin(struct probe *probe)
{
	const char *host = probe->check->host;
	uint8_t query[NS_HFIXEDSZ + NS_MAXCDNAME + NS_QFIXEDSZ] = {0}, *end = query + NS_HFIXEDSZ;

	put_16(query, probe->run->token);
	put_16(query + FLAGS, RECURSE);
	put_16(query + QUESTIONS, 1);
	for (const char *label = host; label && *label;) {
		const size_t length = strcspn(label, ".");

		*end++ = length;
		end = mempcpy(end, label, length);
		label += length + (label[length] == '.');
	}
	put_32(++end, (host ? ns_t_a : ns_t_ns) << 16 | ns_c_in);
	probe_ask(probe, query, end + NS_QFIXEDSZ - query);
}

static void hear(struct probe *probe, const uint8_t *bytes, size_t size, bool last)
{
	static const char *const codes[CODE + 1] = {"NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"};

	(void)last;
	if (size < NS_HFIXEDSZ || get_16(bytes) != (uint16_t)probe->run->token ||
	    !(get_16(bytes + FLAGS) & IS_RESPONSE)) {
		probe_finish(probe, OUTCOME_FAILED, "not an answer to the DNS query");
		return;
	}

	const unsigned flags = get_16(bytes + FLAGS), code = flags & CODE;

	/* A server that has only its own zones may well refuse the root. */
	if (probe->check->host ? code != ns_r_noerror : code == ns_r_servfail)
		probe_finish(probe, OUTCOME_FAILED, "DNS answer %s", codes[code] ? codes[code] : "with an error");
	else if (probe->check->host && !get_16(bytes + ANSWERS) && !(flags & TRUNCATED))
		probe_finish(probe, OUTCOME_FAILED, "DNS answer with no record");
	else
		probe_pass(probe);
}

const struct probe_type dns_probe = {SOCK_DGRAM, begin, hear};
