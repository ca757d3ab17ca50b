#include "dataplane/path/forward.h"

#include "dataplane/path/stages.h"

/* Each stage prefetches what the next one reads. */
void forward_burst(struct worker *worker, const struct snapshot *snapshot)
{
	struct burst *burst = &worker->burst;

	parse_packets(burst, snapshot, worker->flows);
	recall_flows(burst, snapshot, &worker->counters);
	choose_backends(burst, snapshot, &worker->counters);
	wrap_packets(burst, snapshot, &worker->counters);
}
