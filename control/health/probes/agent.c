/* Connects, and reads one line, which is the text of the result. */
#include "control/health/probes/probe.h"

static void begin(struct probe *probe)
{
	probe_ask(probe, NULL, 0);
}

static void hear(struct probe *probe, const uint8_t *bytes, size_t size, bool last)
{
	const size_t length = strcspn((const char *)bytes, "\r\n");

	if (length < size || (last && size && size < MAX_ANSWER))
		probe_finish(probe, OUTCOME_PASSED, "%.*s", (int)length, (const char *)bytes);
	else if (last)
		probe_finish(probe, OUTCOME_FAILED, "no line");
}

const struct probe_type agent_probe = {SOCK_STREAM, begin, hear};
