/* Which packets a benchmark sends, in which order. */
#pragma once

#include "dataplane/ports/bench/packets.h"

enum { QUIC_IDS = 4096 };

struct schedule {
	const struct bench *request;
	const struct target *targets;
	size_t target_count;
	struct quic_id quic_ids[QUIC_IDS];
};

/* For one whose request and targets are set. */
bool schedule_prepare(struct schedule *schedule, const struct snapshot *snapshot, struct failure *failure);

/* A plain packet of this client, to open its flow. */
struct specimen schedule_opening(const struct schedule *schedule, uint32_t client, uint8_t tcp_flags);

/* The packet with this serial number. Call it for even and odd ones in pairs, as they may be two fragments. */
struct specimen schedule_packet(const struct schedule *schedule, uint64_t serial);
