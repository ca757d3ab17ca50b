#include "control/network/next_hops_choice.h"

#include <errno.h>
#include <math.h>

/* What a path is good for, from worst to best. From SILENT on, these are its neighbour's standings. */
enum fitness { FOREIGN, ENCAPSULATES, DOWN, NO_SOURCE, SILENT, AWAITED, DOUBTFUL, GOOD };

struct candidate {
	const struct path *path;
	const struct link *link;
	const struct neighbour *neighbour;
	enum fitness fitness;
};

__attribute__((format(printf, 3, 4))) static void explain(struct reach *reach, enum reach_state state,
							  const char *format, ...)
{
	va_list arguments;

	reach->state = state;
	va_start(arguments, format);
	vsnprintf(reach->reason, sizeof(reach->reason), format, arguments);
	va_end(arguments);
}

static bool same_mac(const struct ether_addr *a, const struct ether_addr *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static const struct address *source_of(const struct machine *machine, const struct target *target,
				       const struct address *kernels)
{
	const struct address *configured = &machine->source[target->address.family];

	return address_is_unspecified(configured) ? kernels : configured;
}

static struct candidate assess(const struct machine *machine, const struct target *target, size_t number)
{
	const struct path *path = &target->route->paths[number];
	const struct link *link = links_find(&machine->links, path->link);
	const struct neighbour *neighbour = target->neighbours[number];
	struct candidate candidate = {path, link, neighbour};

	if (!link_is_ours(link))
		candidate.fitness = FOREIGN;
	else if (path->encapsulates)
		candidate.fitness = ENCAPSULATES;
	else if (!link->up || path->dead)
		candidate.fitness = DOWN;
	else if (address_is_unspecified(source_of(machine, target, &path->source)))
		candidate.fitness = NO_SOURCE;
	else if (!neighbour)
		candidate.fitness = AWAITED;
	else if (same_mac(&neighbour->mac, &link->mac)) /* what the kernel says of all, where ARP is off */
		candidate.fitness = SILENT;
	else
		candidate.fitness = SILENT + neighbour->standing;
	return candidate;
}

/* Weighted rendezvous hashing: a backend moves only if its own path goes, or to a path that is new. */
static double score(const struct target *target, const struct candidate *candidate)
{
	const uint64_t path = XXH3_64bits_withSeed(&candidate->path->gateway, sizeof(struct address),
						   candidate->link->port << 16 | candidate->link->vlan);
	const uint64_t hash = XXH3_64bits_withSeed(&target->address, sizeof(struct address), path);

	return log(((double)(hash >> 12) + 1) * 0x1p-52) / candidate->path->weight;
}

static bool is_better(const struct target *target, const struct candidate *a, const struct candidate *b)
{
	if (a->fitness != b->fitness)
		return a->fitness > b->fitness;
	if (a->path->standby != b->path->standby)
		return b->path->standby;
	if (a->path->prefix_length != b->path->prefix_length)
		return a->path->prefix_length > b->path->prefix_length;
	if (a->path->metric != b->path->metric)
		return a->path->metric < b->path->metric;
	return a->fitness != FOREIGN && score(target, a) > score(target, b);
}

/* Whether the best route's best path ends the search. If the backend itself is silent, no detour will wake it; and a
 * working route that avoids our ports is the operator's word. */
static bool rules_out_standby(const struct candidate *best)
{
	if (best->fitness == SILENT)
		return address_is_unspecified(&best->path->gateway);
	return best->fitness < DOWN && best->link && best->link->up;
}

static struct candidate best_path(const struct machine *machine, const struct target *target)
{
	struct candidate best = {0};

	for (size_t i = 0; i < target->route->path_count; i++) {
		const struct candidate candidate = assess(machine, target, i);

		if (best.path && candidate.path->standby && !best.path->standby && rules_out_standby(&best))
			break;
		if (!best.path || is_better(target, &candidate, &best))
			best = candidate;
	}
	return best;
}

static void explain_no_source(struct reach *reach, const struct target *target)
{
	explain(reach, REACH_NONE, "no IPv%d source address: set node.source", target->address.family == IPV4 ? 4 : 6);
}

static void explain_neighbour(struct reach *reach, const struct target *target, const struct candidate *best)
{
	const struct address *next_hop = path_next_hop(best->path, target);
	const struct address_text address = address_text(next_hop);
	const char *protocol = next_hop->family == IPV4 ? "ARP" : "neighbour solicitations";
	const int error = best->neighbour ? best->neighbour->error : 0;

	if (best->fitness == AWAITED)
		explain(reach, REACH_PENDING, "waiting for %s to answer %s on %s", address.text, protocol,
			best->link->name);
	else if (error == ENOBUFS)
		explain(reach, REACH_NONE,
			"the kernel's neighbour table is full: raise net.ipv%d.neigh.default.gc_thresh3",
			next_hop->family == IPV4 ? 4 : 6);
	else if (error)
		explain(reach, REACH_NONE, "the kernel will not resolve %s on %s: %s", address.text, best->link->name,
			strerror(error));
	else
		explain(reach, REACH_NONE, "%s does not answer %s on %s", address.text, protocol, best->link->name);
}

static void explain_path(struct reach *reach, const struct target *target, const struct candidate *best)
{
	if (!best->link)
		explain(reach, REACH_NONE, "%s", target->route->refusal ? target->route->refusal : "no route");
	else if (best->fitness == FOREIGN)
		explain(reach, REACH_NONE, "its route leaves by %s, which is not in node.ports", best->link->name);
	else if (best->fitness == ENCAPSULATES)
		explain(reach, REACH_NONE, "its route has an encapsulation of its own, which Halbach cannot add");
	else if (best->fitness == DOWN)
		explain(reach, REACH_NONE, "its route leaves by %s, which is down", best->link->name);
	else if (best->fitness == NO_SOURCE)
		explain_no_source(reach, target);
	else
		explain_neighbour(reach, target, best);
}

static void take_path(const struct machine *machine, const struct target *target, const struct candidate *best,
		      const struct ether_addr *next_hop, struct reach *reach)
{
	const uint32_t mtu = best->path->mtu;

	reach->state = REACH_KNOWN;
	reach->way = (struct way){.source = *source_of(machine, target, &best->path->source),
				  .source_mac = best->link->mac,
				  .next_hop_mac = *next_hop,
				  .port = best->link->port,
				  .vlan = best->link->vlan,
				  .mtu = mtu && mtu < best->link->mtu ? mtu : best->link->mtu};
}

bool machine_port_is_up(const struct machine *machine, unsigned port)
{
	const struct link *link = links_find_port(&machine->links, port);

	return !link || link->up;
}

static struct way way_by_first_port(const struct machine *machine, const struct target *target)
{
	unsigned port = 0;

	while (port + 1 < machine->links.port_count && !machine_port_is_up(machine, port))
		port++;
	const struct link *link = links_find_port(&machine->links, port);
	const struct address own = own_addresses_source(&machine->own, link ? link->index : 0, target->address.family);

	return (struct way){.source = *source_of(machine, target, &own),
			    .next_hop_mac = machine->gateway_mac,
			    .port = port,
			    .mtu = link ? link->mtu : 0};
}

static void take_first_port(const struct machine *machine, const struct target *target, struct reach *reach)
{
	const struct way way = way_by_first_port(machine, target);

	if (address_is_unspecified(&way.source))
		explain_no_source(reach, target);
	else
		*reach = (struct reach){REACH_KNOWN, way};
}

void choose_reach(const struct machine *machine, const struct target *target, struct reach *reach)
{
	memset(reach, 0, sizeof(*reach));
	if (!target->route) {
		explain(reach, REACH_PENDING, "the kernel has not answered a question about its route");
		return;
	}
	const struct candidate best = best_path(machine, target);
	const bool has_gateway = mac_is_given(&machine->gateway_mac);

	if (best.fitness >= DOUBTFUL)
		take_path(machine, target, &best, &best.neighbour->mac, reach);
	else if (has_gateway && best.fitness >= SILENT)
		take_path(machine, target, &best, &machine->gateway_mac, reach);
	else if (has_gateway && !target->route->is_local)
		take_first_port(machine, target, reach);
	else
		explain_path(reach, target, &best);
}

void choose_reach_on_link(const struct machine *machine, const struct target *target, bool mac_given,
			  struct reach *reach)
{
	if (!target->route) {
		choose_reach(machine, target, reach);
		return;
	}
	const struct candidate best = best_path(machine, target);

	memset(reach, 0, sizeof(*reach));
	if (mac_given && best.fitness >= NO_SOURCE)
		take_path(machine, target, &best, &(struct ether_addr){0}, reach);
	else if (mac_given && best.fitness != DOWN && !target->route->is_local)
		*reach = (struct reach){REACH_KNOWN, way_by_first_port(machine, target)};
	else if (best.fitness >= NO_SOURCE && !address_is_unspecified(&best.path->gateway))
		explain(reach, REACH_NONE, "it is reached through the gateway %s, and l2 needs it on the link",
			address_text(&best.path->gateway).text);
	else if (best.fitness >= DOUBTFUL)
		take_path(machine, target, &best, &best.neighbour->mac, reach);
	else
		explain_path(reach, target, &best);
}
