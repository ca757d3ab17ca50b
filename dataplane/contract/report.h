/* What the data plane says of its work: counters, and the story of single packets. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/contract/load.h"
#include "dataplane/contract/verdict.h"

/* Counters run for as long as the backend stays in its service. Bytes are those of the IP packets, unwrapped. */
struct backend_report {
	uint64_t packets;
	uint64_t bytes;
	uint64_t tracked_flows; /* if they were counted */
	/* Only in replay: the flows that it has had, and those of them that were new to the service too. */
	uint64_t flows;
	uint64_t service_flows;
	struct backend_load load; /* if its service has max_load or hot_split */
};

struct report {
	uint64_t verdicts[VERDICT_COUNT];
	uint64_t untracked_packets;  /* for want of room */
	uint64_t fragmented_packets; /* that were cut up to fit the MTU */
	uint64_t evicted_datagrams;  /* forgotten, for want of room, before all their fragments had come */
	uint64_t tracked_flows;
	uint64_t flow_capacity;
	uint64_t flow_table_bytes;
	uint64_t broken_flows; /* only in replay */
	uint32_t hot_slot_count;
	struct hot_slot hot_slots[MAX_REPORTED_HOT_SLOTS]; /* the hottest first */
	uint32_t backend_count;
	struct backend_report backends[]; /* in the order of the last transaction */
};

/* How much of a packet's flow could be read. */
enum legibility { LEGIBLE_NOTHING, LEGIBLE_ADDRESSES, LEGIBLE_PORTS };

struct trace {
	uint64_t number;     /* from 1 */
	int64_t nanoseconds; /* since the first packet */
	struct flow flow;
	uint16_t ether_type;
	uint8_t legibility;
	uint8_t tcp_flags;
	uint8_t verdict;
	uint8_t choice;
	uint16_t service; /* as in the last transaction; SERVICE_NOT_LISTENING or more if there is none */
	uint16_t backend; /* likewise, if it was forwarded */
};
