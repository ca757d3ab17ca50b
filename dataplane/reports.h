/* Reads the workers' counters and flow tables while they run. For the main thread, once there is a snapshot. */
#pragma once

#include "dataplane/engine.h"

/* Fills a new parcel with a struct report. */
bool report_counters(struct engine *engine, enum flow_count count_flows, struct parcel *parcel,
		     struct failure *failure);

struct tracking report_flow(const struct engine *engine, const struct flow *flow);

/* The two halves of a trace, which any thread may fill in: from before the packet path, and from after it. */
void trace_headers(struct trace *trace, const struct dissection *dissection);
void trace_outcome(struct trace *trace, const struct packet *packet, const struct rte_mbuf *mbuf,
		   const struct snapshot *snapshot);
