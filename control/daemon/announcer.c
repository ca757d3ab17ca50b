#include "control/daemon/announcer.h"

#include "control/log.h"
#include "control/memory.h"
#include "control/network/arp.h"
#include "control/network/service_routes.h"

#include <stdlib.h>

struct announcer {
	struct event_base *loop;
	struct arp *arp; /* only once it has been wanted */
	struct service_routes *routes;
	bool has_spoken;
	uint64_t digest; /* of the situation that is announced, or 0 */
	bool ready;
	atomic_size_t prefix_count;
};

bool port_is_up(const struct sight *sight, const struct view *view, unsigned port)
{
	return view->ports_up[port] && sight->status.ports[port].link_up;
}

const char *why_not_ready(const struct sight *sight)
{
	if (!sight->connected)
		return "the data plane is not running, or does not answer";
	if (!sight->live && *sight->refusal.text)
		return "the data plane has refused its tables";
	if (sight->live && sight->live->orders->awaits_fleet)
		return "it is waiting for the fleet's services from etcd";
	if (!sight->live || !sight->live->started)
		return "the next hops are being resolved, the backends probed, and the tables built";
	for (unsigned port = 0; port < sight->live->situation.config->node.port_count; port++)
		if (port_is_up(sight, sight->live, port))
			return NULL;
	return "no port has a link";
}

struct announcer *announcer_create(struct event_base *loop, const struct node *node, struct failure *failure)
{
	struct announcer *announcer = allocate(1, sizeof(*announcer));

	announcer->loop = loop;
	if ((node->announce == ANNOUNCE_ARP && !(announcer->arp = arp_create(loop, node, failure))) ||
	    (node->announce == ANNOUNCE_ROUTE && !(announcer->routes = service_routes_create(loop, failure)))) {
		free(announcer);
		return NULL;
	}
	return announcer;
}

/* A control plane that has just started knows less than the last one did, whose routes must stand meanwhile. */
static bool is_still_finding_out(const struct announcer *announcer, const struct sight *sight)
{
	return !announcer->has_spoken && !(sight->live && sight->live->started) && !*sight->refusal.text;
}

void announcer_follow(struct announcer *announcer, const struct sight *sight, bool serve)
{
	const char *hindrance = why_not_ready(sight);
	const struct situation *situation = hindrance ? NULL : &sight->live->situation;
	const bool wanted = situation && serve && situation->config->node.announce != ANNOUNCE_OFF;
	const uint64_t digest = wanted ? situation->digest : 0;
	struct failure failure;

	if (announcer->ready != !hindrance)
		log_line("%s%s", hindrance ? "not ready: " : "ready", hindrance ? hindrance : "");
	announcer->ready = !hindrance;
	if ((serve && is_still_finding_out(announcer, sight)) || (announcer->has_spoken && digest == announcer->digest))
		return;
	announcer->has_spoken = true;
	announcer->digest = digest;
	if (wanted && !announcer->routes && !announcer->arp &&
	    !(announcer->arp = arp_create(announcer->loop, &situation->config->node, &failure))) {
		log_line("cannot announce: %s", failure.text);
		return;
	}

	const struct served served = wanted ? served_in(situation) : (struct served){0};

	announcer->prefix_count = served.count;
	if (announcer->routes)
		service_routes_keep(announcer->routes, served);
	else if (announcer->arp)
		arp_answer_for(announcer->arp, served);
}

size_t announcer_count(const struct announcer *announcer)
{
	return announcer->prefix_count;
}
