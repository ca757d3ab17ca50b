/* News of a link or a neighbour is acted on at once, from the paths that are already known. News that may bear on a
 * backend's route leaves it owing looks, which a round through the backends pays off, a slice at a time. */
#include "control/network/next_hops.h"

#include "control/memory.h"
#include "control/network/kernel_news.h"
#include "control/network/next_hops_choice.h"

#include <linux/nexthop.h>
#include <stdlib.h>

enum {
	/* The kernel tells of some changes just before it makes them, and drops IPv4 routes without a word just after
	 * it has told of their link or address. So a second look follows the first, after a pause. */
	LOOKS = 2,
	PAUSE_MICROSECONDS = 100000,
	LOOKS_A_TURN = 256,
};

struct next_hops {
	void (*changed)(void *context);
	void *context;
	/* Apart, so that a storm of routes neither delays nor displaces the news of a failed link. */
	struct kernel_news *link_news;
	struct kernel_news *route_news;
	struct event *settling;
	struct event *looking;
	struct event *ticking;
	bool must_read_links;
	bool must_read_addresses;
	bool must_choose;
	bool unreported;
	size_t round_place;
	bool ports_up[MAX_PORTS];
	struct machine machine;
	struct neighbours neighbours;
	struct routes routes;
	struct targets targets;
};

static bool reach_differs(const struct reach *a, const struct reach *b)
{
	return a->state != b->state || memcmp(&a->way, &b->way, sizeof(a->way)) != 0 ||
	       strcmp(a->reason, b->reason) != 0;
}

/* Returns whether its reach changed. */
static bool choose(struct next_hops *next_hops, struct target *target)
{
	struct reach before = target->reach;

	choose_reach(&next_hops->machine, target, &target->reach);
	bool changed = reach_differs(&before, &target->reach);

	for (unsigned mac_given = 0; target->on_link && mac_given < 2; mac_given++) {
		before = target->on_link[mac_given];
		choose_reach_on_link(&next_hops->machine, target, mac_given, &target->on_link[mac_given]);
		changed |= reach_differs(&before, &target->on_link[mac_given]);
	}
	return changed;
}

/* Returns whether the kernel answered. If not, the route stays as it was. */
static bool look(struct next_hops *next_hops, struct target *target)
{
	const struct machine *machine = &next_hops->machine;
	const struct address *source = &machine->source[target->address.family];
	/* The kernel has no route from an address that is not its own. */
	struct route *route = routes_hold(&next_hops->routes, &machine->links, &target->address,
					  own_addresses_have(&machine->own, source) ? source : &(struct address){0});

	if (route)
		target_set_route(target, route, &machine->links, &next_hops->neighbours);
	return route;
}

static void look_after(struct next_hops *next_hops, suseconds_t microseconds)
{
	event_add(next_hops->looking, &(struct timeval){.tv_usec = microseconds});
}

static void doubt(struct next_hops *next_hops, struct target *const *targets, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		targets[i]->looks_owed = LOOKS;
	routes_forget(&next_hops->routes);
	look_after(next_hops, 0);
}

static void doubt_all(struct next_hops *next_hops)
{
	doubt(next_hops, next_hops->targets.items, next_hops->targets.count);
}

static void doubt_prefix(struct next_hops *next_hops, struct address prefix, unsigned length)
{
	size_t count;
	struct target *const *targets = targets_within(&next_hops->targets, &prefix, length, &count);

	doubt(next_hops, targets, count);
}

static void doubt_users(struct next_hops *next_hops, bool (*uses)(const struct route *, uint32_t), uint32_t number)
{
	for (size_t i = 0; i < next_hops->targets.count; i++) {
		struct target *const *target = &next_hops->targets.items[i];

		if ((*target)->route && uses((*target)->route, number))
			doubt(next_hops, target, 1);
	}
}

static void report(struct next_hops *next_hops)
{
	next_hops->unreported = false;
	next_hops->changed(next_hops->context);
}

static bool note_ports(struct next_hops *next_hops)
{
	bool changed = false;

	for (unsigned port = 0; port < MAX_PORTS; port++) {
		const bool up = machine_port_is_up(&next_hops->machine, port);

		changed |= next_hops->ports_up[port] != up;
		next_hops->ports_up[port] = up;
	}
	return changed;
}

static void settle(evutil_socket_t unused, short what, void *context)
{
	struct next_hops *next_hops = context;
	bool changed = false;

	(void)unused, (void)what;
	if (next_hops->must_read_links && !links_read(&next_hops->machine.links)) {
		next_hops->must_read_links = false;
		next_hops->must_choose = true;
		doubt_all(next_hops);
	}
	if (next_hops->must_read_addresses) {
		const int result = own_addresses_read(&next_hops->machine.own);

		next_hops->must_read_addresses = result < 0;
		changed = result > 0;
	}
	if (next_hops->must_choose || next_hops->neighbours.changed) {
		changed |= note_ports(next_hops);
		for (size_t i = 0; i < next_hops->targets.count; i++)
			changed |= choose(next_hops, next_hops->targets.items[i]);
		next_hops->must_choose = next_hops->neighbours.changed = false;
	}
	if (changed)
		report(next_hops);
}

static void end_round(struct next_hops *next_hops)
{
	bool owed = false;

	for (size_t i = 0; i < next_hops->targets.count && !owed; i++)
		owed = next_hops->targets.items[i]->looks_owed;
	if (owed)
		look_after(next_hops, PAUSE_MICROSECONDS);
	next_hops->round_place = 0;
	routes_forget(&next_hops->routes);
	if (next_hops->unreported)
		report(next_hops);
}

static void look_at_slice(evutil_socket_t unused, short what, void *context)
{
	struct next_hops *next_hops = context;
	unsigned looks = 0;

	(void)unused, (void)what;
	while (next_hops->round_place < next_hops->targets.count && looks < LOOKS_A_TURN) {
		struct target *target = next_hops->targets.items[next_hops->round_place++];

		if (!target->looks_owed)
			continue;
		looks++;
		target->looks_owed -= look(next_hops, target);
		next_hops->unreported |= choose(next_hops, target);
	}
	if (next_hops->round_place < next_hops->targets.count)
		look_after(next_hops, 0);
	else
		end_round(next_hops);
}

static void tick(evutil_socket_t unused, short what, void *context)
{
	struct next_hops *next_hops = context;

	neighbours_tick(&next_hops->neighbours);
	settle(unused, what, next_hops);
}

static void note_link(struct next_hops *next_hops, const struct nlmsghdr *message)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);

	if (links_note(&next_hops->machine.links, message)) {
		next_hops->must_choose = true;
		doubt_all(next_hops);
	} else {
		doubt_users(next_hops, route_uses_link, header->ifi_index);
	}
}

static void note_address(struct next_hops *next_hops, const struct nlmsghdr *message)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);

	next_hops->must_read_addresses = true;
	/* A source may be borrowed from any interface. */
	if (header->ifa_scope < RT_SCOPE_LINK || link_is_ours(links_find(&next_hops->machine.links, header->ifa_index)))
		doubt_prefix(next_hops, (struct address){.family = header->ifa_family == AF_INET ? IPV4 : IPV6}, 0);
}

static void hear_of_links(const struct nlmsghdr *message, void *context)
{
	struct next_hops *next_hops = context;

	if (!message) {
		next_hops->must_read_links = next_hops->must_read_addresses = true;
		neighbours_read(&next_hops->neighbours);
	} else if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK) {
		note_link(next_hops, message);
	} else if (message->nlmsg_type == RTM_NEWADDR || message->nlmsg_type == RTM_DELADDR) {
		note_address(next_hops, message);
	} else if (message->nlmsg_type == RTM_NEWNEIGH || message->nlmsg_type == RTM_DELNEIGH) {
		neighbours_note(&next_hops->neighbours, message);
	}
	event_active(next_hops->settling, 0, 0);
}

static void hear_of_routes(const struct nlmsghdr *message, void *context)
{
	struct next_hops *next_hops = context;

	if (!message || message->nlmsg_type == RTM_NEWRULE || message->nlmsg_type == RTM_DELRULE) {
		doubt_all(next_hops);
	} else if (message->nlmsg_type == RTM_NEWROUTE || message->nlmsg_type == RTM_DELROUTE) {
		const struct route_name name = route_name_of(message);

		doubt_prefix(next_hops, name.prefix, name.prefix_length);
	} else if (message->nlmsg_type == RTM_NEWNEXTHOP || message->nlmsg_type == RTM_DELNEXTHOP) {
		doubt_users(next_hops, route_uses_object,
			    attribute_number(netlink_attribute(message, sizeof(struct nhmsg), NHA_ID)));
	}
}

/* The news is subscribed to first, so that nothing falls between it and the reading. */
static bool start(struct next_hops *next_hops, struct event_base *loop, struct failure *failure)
{
	static const int link_groups[] = {RTNLGRP_LINK, RTNLGRP_NEIGH, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
					  RTNLGRP_NONE};
	static const int route_groups[] = {RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,
					   RTNLGRP_IPV6_RULE,  RTNLGRP_NEXTHOP,	   RTNLGRP_NONE};

	next_hops->link_news = kernel_news_open(loop, link_groups, hear_of_links, next_hops, failure);
	next_hops->route_news = kernel_news_open(loop, route_groups, hear_of_routes, next_hops, failure);
	if (!next_hops->link_news || !next_hops->route_news)
		return false;
	int result = links_read(&next_hops->machine.links);

	if (!result)
		result = own_addresses_read(&next_hops->machine.own);
	return result >= 0 || failed(failure, "cannot read the kernel's interfaces: %s", strerror(-result));
}

struct next_hops *next_hops_create(struct event_base *loop, void (*changed)(void *context), void *context,
				   struct failure *failure)
{
	struct next_hops *next_hops = allocate(1, sizeof(*next_hops));

	next_hops->changed = changed;
	next_hops->context = context;
	next_hops->settling = evtimer_new(loop, settle, next_hops);
	next_hops->looking = evtimer_new(loop, look_at_slice, next_hops);
	next_hops->ticking = event_new(loop, -1, EV_PERSIST, tick, next_hops);
	if (!start(next_hops, loop, failure)) {
		next_hops_free(next_hops);
		return NULL;
	}
	note_ports(next_hops);
	event_add(next_hops->ticking, &(struct timeval){.tv_sec = 1});
	return next_hops;
}

void next_hops_free(struct next_hops *next_hops)
{
	if (!next_hops)
		return;
	kernel_news_close(next_hops->link_news);
	kernel_news_close(next_hops->route_news);
	event_free(next_hops->settling);
	event_free(next_hops->looking);
	event_free(next_hops->ticking);
	targets_free(&next_hops->targets, &next_hops->neighbours);
	routes_forget(&next_hops->routes);
	own_addresses_free(&next_hops->machine.own);
	links_free(&next_hops->machine.links);
	free(next_hops);
}

/* Returns whether anything differs. */
static bool take_node(struct machine *machine, const struct node *node)
{
	const bool differs = memcmp(machine->source, node->source, sizeof(node->source)) != 0 ||
			     memcmp(&machine->gateway_mac, &node->gateway_mac, sizeof(node->gateway_mac)) != 0;

	memcpy(machine->source, node->source, sizeof(node->source));
	machine->gateway_mac = node->gateway_mac;
	return links_set_ports(&machine->links, node) || differs;
}

static void follow_on_link(struct next_hops *next_hops, const struct config *config)
{
	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		for (uint32_t j = 0; service->forward == FORWARD_L2 && j < service->backend_count; j++) {
			struct target *target = targets_find(&next_hops->targets, &service->backends[j].address);

			if (!target->on_link)
				target->on_link = allocate(2, sizeof(*target->on_link));
			choose(next_hops, target);
		}
	}
}

void next_hops_follow(struct next_hops *next_hops, const struct config *config)
{
	struct targets *targets = &next_hops->targets;
	const size_t first_to_look_at = take_node(&next_hops->machine, &config->node) ? 0 : targets->count;

	for (uint32_t i = 0; i < config->service_count; i++)
		for (uint32_t j = 0; j < config->services[i].backend_count; j++)
			targets_want(targets, &config->services[i].backends[j].address);
	routes_forget(&next_hops->routes);
	for (size_t i = first_to_look_at; i < targets->count; i++) {
		struct target *target = targets->items[i];

		if (!target->wanted)
			continue;
		if (!look(next_hops, target))
			doubt(next_hops, &target, 1);
		choose(next_hops, target);
	}
	follow_on_link(next_hops, config);
	routes_forget(&next_hops->routes);
	targets_prune(targets, &next_hops->neighbours);
	note_ports(next_hops);
}

static const struct reach unknown = {.state = REACH_NONE, .reason = "its route has not been looked up"};

const struct reach *next_hops_reach_on_link(const struct next_hops *next_hops, const struct address *backend,
					    bool mac_given)
{
	const struct target *target = targets_find(&next_hops->targets, backend);

	return target && target->on_link ? &target->on_link[mac_given] : &unknown;
}

const struct reach *next_hops_reach(const struct next_hops *next_hops, const struct address *backend)
{
	const struct target *target = targets_find(&next_hops->targets, backend);

	return target ? &target->reach : &unknown;
}

int next_hops_way_back(const struct next_hops *next_hops, const struct way *way, struct address sources[FAMILY_COUNT])
{
	const struct machine *machine = &next_hops->machine;
	const struct link *port = links_find_port(&machine->links, way->port);

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		sources[family] = (struct address){.family = family};
		for (size_t i = 0; i < machine->links.count; i++) {
			const struct link *link = &machine->links.items[i];
			const struct address address = own_addresses_source(&machine->own, link->index, family);
			const bool best = link->port == way->port && link->vlan == way->vlan;

			if (!address_is_unspecified(&address) && (best || address_is_unspecified(&sources[family])))
				sources[family] = address;
		}
	}
	if (own_addresses_have(&machine->own, &way->source))
		sources[way->source.family] = way->source;
	return port ? port->index : 0;
}

const struct address *next_hops_own_addresses(const struct next_hops *next_hops, size_t *count)
{
	*count = next_hops->machine.own.count;
	return next_hops->machine.own.items;
}

bool next_hops_port_is_up(const struct next_hops *next_hops, unsigned port)
{
	return machine_port_is_up(&next_hops->machine, port);
}
