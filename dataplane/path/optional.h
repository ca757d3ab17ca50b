/* The stages that run only when a snapshot or a burst has need of them. Each is compiled once. */
#pragma once

#include "dataplane/path/burst.h"

/* Stops the packets of denied clients, and makes each RoCE queue pair a flow. */
void screen_packets(struct worker *worker, const struct snapshot *snapshot);

typedef void stage(struct worker *worker, const struct snapshot *snapshot);

/* Runs the choosing stage, with new flows steered by locality, hot_split and max_load. */
void steer_new_flows(struct worker *worker, const struct snapshot *snapshot, stage *choose);

/* Sends whole UDP packets where their flow's fragments have gone, if those came first and met another worker. */
void follow_strays(struct worker *worker, const struct snapshot *snapshot);

/* Overrules the flow table for QUIC packets whose connection ID says better. */
void route_quic(struct worker *worker, const struct snapshot *snapshot);

/* Gives ICMP errors and fragments their backends. Fragments that have waited join the burst at its end. */
void settle_followers(struct worker *worker, const struct snapshot *snapshot);

/* Whether nothing has stopped it but perhaps the lack of a table, which an entry or an ID can make good. */
static inline bool is_for_a_backend(const struct packet *packet)
{
	return packet->notes.verdict == VERDICT_FORWARDED || packet->notes.verdict == VERDICT_NO_BACKEND;
}
