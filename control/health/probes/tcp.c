/* Connects; then, if the check says so, sends and expects. */
#include "control/health/probes/probe.h"

static void begin(struct probe *probe)
{
	const struct check *check = probe->check;

	if (check->send.count || check->expect.count)
		probe_ask(probe, check->send.items, check->send.count);
	else
		probe_pass(probe);
}

static void hear(struct probe *probe, const uint8_t *bytes, size_t size, bool last)
{
	if (size)
		probe_judge(probe, bytes, size, last);
	else
		probe_finish(probe, OUTCOME_FAILED, "closed with no answer");
}

const struct probe_type tcp_probe = {SOCK_STREAM, begin, hear};
