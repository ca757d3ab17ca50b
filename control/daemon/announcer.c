#include "control/daemon/announcer.h"

#include "control/daemon/arp.h"
#include "control/daemon/log.h"
#include "control/memory.h"

#include <stdlib.h>

struct announcer {
	struct event_base *loop;
	struct arp *arp; /* only once it has been wanted */
	uint64_t digest; /* of the situation that is announced, or 0 */
	bool ready;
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
	if (!sight->live || !sight->live->started)
		return "the next hops are being resolved, the backends probed, and the tables built";
	for (unsigned port = 0; port < sight->live->situation.config->node.port_count; port++)
		if (port_is_up(sight, sight->live, port))
			return NULL;
	return "no port has a link";
}

struct announcer *announcer_create(struct event_base *loop, const struct node *node, struct failure *failure)
{
	struct arp *arp = node->announce == ANNOUNCE_ARP ? arp_create(loop, node, failure) : NULL;

	if (node->announce == ANNOUNCE_ARP && !arp)
		return NULL;

	struct announcer *announcer = allocate(1, sizeof(*announcer));

	*announcer = (struct announcer){loop, arp};
	return announcer;
}

static void answer_for(struct arp *arp, const struct situation *situation)
{
	const struct config *config = situation->config;
	struct listen *listens = allocate(config->listen_count, sizeof(*listens));
	size_t count = 0;

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		if (!service_forwards(service, situation->standings))
			continue;
		for (uint32_t i = 0; i < service->listen_count; i++)
			if (service->listens[i].prefix_length)
				listens[count++] = service->listens[i];
	}
	arp_answer_for(arp, listens, count);
	free(listens);
}

void announcer_follow(struct announcer *announcer, const struct sight *sight, bool serve)
{
	const char *hindrance = why_not_ready(sight);
	const struct situation *situation = hindrance ? NULL : &sight->live->situation;
	const bool wanted = situation && serve && situation->config->node.announce == ANNOUNCE_ARP;
	const uint64_t digest = wanted ? situation->digest : 0;
	struct failure failure;

	if (announcer->ready != !hindrance)
		log_line("%s%s", hindrance ? "not ready: " : "ready", hindrance ? hindrance : "");
	announcer->ready = !hindrance;
	if (digest == announcer->digest)
		return;
	announcer->digest = digest;
	if (wanted && !announcer->arp &&
	    !(announcer->arp = arp_create(announcer->loop, &situation->config->node, &failure)))
		log_line("cannot announce: %s", failure.text);
	else if (wanted)
		answer_for(announcer->arp, situation);
	else if (announcer->arp)
		arp_answer_for(announcer->arp, NULL, 0);
}
