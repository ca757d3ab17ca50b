/* Sends a datagram, and needs one back: silence cannot be told from a tunnel that is broken. */
#include "control/health/probes/probe.h"

static void begin(struct probe *probe)
{
	probe_ask(probe, probe->check->send.items, probe->check->send.count);
}

const struct probe_type udp_probe = {SOCK_DGRAM, begin, probe_judge};
