#include "control/network/links.h"

#include "control/config/array.h"
#include "control/network/kernel_news.h"

#include <stdlib.h>
#include <sys/param.h>

/* Of <linux/if.h>, which cannot be included beside <net/if.h>. */
enum { HAS_CARRIER = 1 << 16 };

static const struct nlattr *find(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_attribute(message, sizeof(struct ifinfomsg), type);
}

static void parse_vlan(const struct nlmsghdr *message, struct link *link)
{
	const struct nlattr *kind = attribute_within(find(message, IFLA_LINKINFO), IFLA_INFO_KIND);
	const struct nlattr *data = attribute_within(find(message, IFLA_LINKINFO), IFLA_INFO_DATA);

	/* The index of a parent in another namespace means nothing here. */
	if (!kind || strcmp(mnl_attr_get_str(kind), "vlan") != 0 || find(message, IFLA_LINK_NETNSID))
		return;
	const struct nlattr *id = attribute_within(data, IFLA_VLAN_ID);
	const struct nlattr *protocol = attribute_within(data, IFLA_VLAN_PROTOCOL);

	if (id && protocol && mnl_attr_get_u16(protocol) == htons(ETHERTYPE_VLAN)) {
		link->parent = attribute_number(find(message, IFLA_LINK));
		link->vlan = mnl_attr_get_u16(id);
	}
}

static struct link parse(const struct nlmsghdr *message)
{
	const unsigned working = IFF_UP | IFF_RUNNING | HAS_CARRIER;
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *name = find(message, IFLA_IFNAME);
	const struct nlattr *mac = find(message, IFLA_ADDRESS);
	struct link link = {
		.index = header->ifi_index,
		.mtu = MIN(attribute_number(find(message, IFLA_MTU)), UINT16_MAX),
		.up = (header->ifi_flags & working) == working,
	};

	if (name)
		snprintf(link.name, sizeof(link.name), "%s", mnl_attr_get_str(name));
	if (mac && mnl_attr_get_payload_len(mac) == sizeof(link.mac))
		memcpy(&link.mac, mnl_attr_get_payload(mac), sizeof(link.mac));
	parse_vlan(message, &link);
	return link;
}

static int compare(const void *first, const void *second)
{
	return ((const struct link *)first)->index - ((const struct link *)second)->index;
}

const struct link *links_find(const struct links *links, int index)
{
	const struct link key = {.index = index};

	return links->count ? bsearch(&key, links->items, links->count, sizeof(key), compare) : NULL;
}

const struct link *links_find_port(const struct links *links, unsigned port)
{
	for (size_t i = 0; port < links->port_count && i < links->count; i++)
		if (!strcmp(links->items[i].name, links->ports[port]))
			return &links->items[i];
	return NULL;
}

static int port_named(const struct links *links, const struct link *link)
{
	for (unsigned port = 0; link && port < links->port_count; port++)
		if (!strcmp(link->name, links->ports[port]))
			return port;
	return NO_PORT;
}

static void assign_ports(struct links *links)
{
	for (size_t i = 0; i < links->count; i++) {
		struct link *link = &links->items[i];

		link->port = port_named(links, link);
		/* A VLAN device that is a port itself adds its own tag. */
		if (link->port != NO_PORT)
			link->parent = link->vlan = 0;
		else if (link->parent)
			link->port = port_named(links, links_find(links, link->parent));
	}
}

bool links_set_ports(struct links *links, const struct node *node)
{
	bool differ = links->port_count != node->port_count;

	links->port_count = node->port_count;
	for (unsigned port = 0; port < node->port_count; port++) {
		differ |= strcmp(links->ports[port], node->ports[port].interface) != 0;
		memcpy(links->ports[port], node->ports[port].interface, IFNAMSIZ);
	}
	assign_ports(links);
	return differ;
}

static int put(const struct nlmsghdr *message, void *context)
{
	struct links *links = context;
	const struct link link = parse(message);
	size_t place = links->count;

	while (place && links->items[place - 1].index >= link.index)
		place--;
	if (place == links->count || links->items[place].index != link.index) {
		links->items = array_grow(links->items, links->count, sizeof(link));
		memmove(&links->items[place + 1], &links->items[place], (links->count++ - place) * sizeof(link));
	}
	links->items[place] = link;
	return MNL_CB_OK;
}

int links_read(struct links *links)
{
	struct links fresh = *links;

	fresh.items = NULL;
	const int error = kernel_dump(RTM_GETLINK, sizeof(struct ifinfomsg), put, &fresh, &fresh.count);

	free(error ? fresh.items : links->items);
	if (!error) {
		*links = fresh;
		assign_ports(links);
	}
	return error;
}

bool links_note(struct links *links, const struct nlmsghdr *message)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	const struct link *before = links_find(links, header->ifi_index);
	const bool was_ours = link_is_ours(before);

	/* A bridge speaks of its members in the same messages, under its own family. */
	if (header->ifi_family != AF_UNSPEC)
		return false;
	if (message->nlmsg_type == RTM_NEWLINK) {
		put(message, links);
	} else if (before) {
		const size_t place = before - links->items;

		memmove(&links->items[place], before + 1, (--links->count - place) * sizeof(*before));
	}
	assign_ports(links);
	return was_ours || link_is_ours(links_find(links, header->ifi_index));
}

void links_free(struct links *links)
{
	free(links->items);
}
