#include "dataplane/path/forward.h"

#include "dataplane/path/stages.h"

/* Each stage prefetches what the next one reads. */
void forward_burst(struct worker *worker, const struct snapshot *snapshot)
{
	parse_packets(worker, snapshot);
	recall_flows(worker, snapshot);
	choose_backends(worker, snapshot);
	wrap_packets(worker, snapshot);
}
