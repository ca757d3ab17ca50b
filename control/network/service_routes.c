#include "control/network/service_routes.h"

#include "control/config/array.h"
#include "control/log.h"
#include "control/network/kernel_news.h"

#include <stdlib.h>

/* Not the main table, where the routes would draw in the machine's own packets. BIRD's configuration names it too. */
enum { ROUTE_TABLE = 179 };

struct service_routes {
	struct event *recheck;
	unsigned device;
	bool told;
	bool known; /* whether standing is what the kernel has */
	struct served wanted, standing;
};

static int note_route(const struct nlmsghdr *message, void *context)
{
	struct service_routes *routes = context;
	struct served *standing = &routes->standing;
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *target = netlink_attribute(message, sizeof(*route), RTA_DST);

	if (target && kernel_family_is_ip(route->rtm_family) && route->rtm_table == ROUTE_TABLE &&
	    attribute_number(netlink_attribute(message, sizeof(*route), RTA_OIF)) == routes->device) {
		standing->items = array_grow(standing->items, standing->count, sizeof(*standing->items));
		standing->items[standing->count++] =
			(struct served_prefix){attribute_address(target), route->rtm_dst_len};
	}
	return MNL_CB_OK;
}

static int read_standing(struct service_routes *routes)
{
	free(routes->standing.items);
	routes->standing = (struct served){0};
	routes->device = if_nametoindex(ROUTE_DEVICE);
	if (!routes->device)
		return -ENODEV;

	const int error = kernel_dump(RTM_GETROUTE, sizeof(struct rtmsg), note_route, routes, &routes->standing.count);

	served_settle(&routes->standing);
	return error;
}

static int change_route(unsigned device, uint16_t type, const struct served_prefix *prefix)
{
	const struct rtmsg route = {.rtm_family = kernel_family(prefix->address.family),
				    .rtm_dst_len = prefix->length,
				    .rtm_table = ROUTE_TABLE,
				    .rtm_protocol = RTPROT_STATIC,
				    .rtm_scope = RT_SCOPE_LINK,
				    .rtm_type = RTN_UNICAST};
	struct netlink_room room;
	struct nlmsghdr *question =
		netlink_question(&room, type, type == RTM_NEWROUTE ? NLM_F_CREATE : 0, &route, sizeof(route));

	attribute_put_address(question, RTA_DST, &prefix->address);
	mnl_attr_put_u32(question, RTA_OIF, device);

	const int error = netlink_ask(question, NULL, NULL);

	return error == -EEXIST || error == -ESRCH ? 0 : error;
}

/* Adds or deletes those of these that are not among the others. One that fails does not hold up the rest. */
static int change_routes(unsigned device, uint16_t type, const struct served *these, const struct served *others)
{
	int first_error = 0;

	for (size_t i = 0; i < these->count && first_error != -ENETDOWN; i++) {
		const int error =
			served_find(others, &these->items[i]) ? 0 : change_route(device, type, &these->items[i]);

		first_error = first_error ? first_error : error;
	}
	return first_error;
}

static void reconcile(struct service_routes *routes)
{
	struct served *standing = &routes->standing;
	const struct served *wanted = &routes->wanted;
	int error = routes->known ? 0 : read_standing(routes);

	if (!error) {
		/* New ones first, so that an address that passes from one prefix to another is never without. */
		const int adding = change_routes(routes->device, RTM_NEWROUTE, wanted, standing);
		const int deleting = change_routes(routes->device, RTM_DELROUTE, standing, wanted);

		error = adding ? adding : deleting;
	}
	routes->known = !error;
	standing->items = reallocate(standing->items, wanted->count, sizeof(*wanted->items));
	for (standing->count = 0; standing->count < wanted->count; standing->count++)
		standing->items[standing->count] = wanted->items[standing->count];
	if (error && error != -ENETDOWN && error != -ENODEV)
		log_line("cannot change a route on " ROUTE_DEVICE ": %s", strerror(-error));
}

static void recheck(evutil_socket_t none, short events, void *context)
{
	struct service_routes *routes = context;

	(void)none, (void)events;
	routes->known = false;
	if (routes->told)
		reconcile(routes);
}

static void on_link(const struct nlmsghdr *message, void *context)
{
	struct service_routes *routes = context;
	const struct nlattr *name = message ? netlink_attribute(message, sizeof(struct ifinfomsg), IFLA_IFNAME) : NULL;

	if (!message || (name && !strcmp(mnl_attr_get_str(name), ROUTE_DEVICE)))
		event_active(routes->recheck, 0, 0);
}

struct service_routes *service_routes_create(struct event_base *loop, struct failure *failure)
{
	struct service_routes *routes = allocate(1, sizeof(*routes));

	if (!kernel_news_open(loop, (const int[]){RTNLGRP_LINK, RTNLGRP_NONE}, on_link, routes, failure)) {
		free(routes);
		return NULL;
	}
	routes->recheck = evtimer_new(loop, recheck, routes);
	return routes;
}

void service_routes_keep(struct service_routes *routes, struct served served)
{
	free(routes->wanted.items);
	routes->wanted = served;
	routes->told = true;
	reconcile(routes);
}
