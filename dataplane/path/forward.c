#include "dataplane/path/forward.h"

#include "dataplane/path/hops.h"
#include "dataplane/path/optional.h"
#include "dataplane/path/stages.h"

/* Each stage prefetches what the next one reads. A feature that is off costs a burst one test. */
void forward_burst(struct worker *worker, const struct snapshot *snapshot)
{
	parse_packets(worker, snapshot);
	if (snapshot->screens)
		screen_packets(worker, snapshot);
	recall_flows(worker, snapshot);
	if (snapshot->policies.steer)
		steer_new_flows(worker, snapshot, choose_backends);
	else
		choose_backends(worker, snapshot);
	if (strays_exist(worker->strays))
		follow_strays(worker, snapshot);
	if (snapshot->routes_quic)
		route_quic(worker, snapshot);
	if (worker->burst.follower_count || fragments_are_waiting(&worker->fragments))
		settle_followers(worker, snapshot);
	wrap_packets(worker, snapshot);
	if (worker->burst.guess_count | snapshot->chances.always_lists)
		list_hops(worker, snapshot);
}
