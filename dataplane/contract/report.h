/* What the data plane says of its work: counters, and the story of single packets. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/contract/limits.h"
#include "dataplane/contract/load.h"
#include "dataplane/contract/tunnel.h"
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

/* With what went to backends that have since left. */
struct service_report {
	uint64_t packets;
	uint64_t bytes;
};

struct worker_report {
	uint64_t packets;
	uint64_t busy_nanoseconds;
	uint64_t tracked_flows; /* if they were counted */
	uint64_t untracked_packets;
};

/* As its driver counts, so with the link headers, and with the kernel's traffic where that passes through. */
struct port_report {
	uint64_t received_packets, received_bytes;
	uint64_t sent_packets, sent_bytes;
	uint64_t missed, errors;
};

/* Counting flows reads every flow table: some milliseconds for each million that they can hold. Who asks regularly can
 * do with a recent count, which is made afresh only as often as takes a fiftieth of the time. */
enum flow_count { FLOWS_NOT_COUNTED, FLOWS_NOW, FLOWS_RECENT };

struct report {
	uint64_t verdicts[VERDICT_COUNT];
	uint64_t untracked_packets;  /* for want of room */
	uint64_t fragmented_packets; /* that were cut up to fit the MTU */
	uint64_t evicted_datagrams;  /* forgotten, for want of room, before all their fragments had come */
	uint64_t tracked_flows;
	uint64_t flow_capacity;
	uint64_t flow_table_bytes;
	uint64_t broken_flows; /* only in replay */
	uint64_t uptime_nanoseconds;
	struct worker_report workers[MAX_WORKERS];
	struct port_report ports[MAX_PORTS];
	uint32_t hot_slot_count;
	struct hot_slot hot_slots[MAX_REPORTED_HOT_SLOTS]; /* the hottest first */
	uint32_t backend_count;
	struct backend_report backends[]; /* in the order of the last transaction; its services follow them */
};

static inline struct service_report *report_services(const struct report *report)
{
	return (struct service_report *)(report->backends + report->backend_count);
}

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
	uint16_t hop_count;
	uint16_t hops[GUE_MOST_HOPS]; /* likewise */
};
