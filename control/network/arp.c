#include "control/network/arp.h"

#include "control/config/array.h"
#include "control/log.h"
#include "control/network/arp_station.h"
#include "control/network/kernel_news.h"
#include "control/network/own_addresses.h"

#include <stdlib.h>

enum {
	ANNOUNCEMENTS = 3,	 /* of each address, a second apart */
	MOST_ANNOUNCED_BITS = 8, /* a prefix with more addresses is only answered for */
	ADDRESSES_A_TURN = 256,	 /* with the pause, slow enough for a switch's limit on broadcasts */
	PAUSE_MICROSECONDS = 50000,
};

struct arp {
	struct event_base *loop;
	struct kernel_news *news;
	struct event *settling;
	struct event *announcing;
	bool must_read_links;
	bool must_read_addresses;
	struct links links;
	struct own_addresses own;
	struct arp_station **stations; /* one for each link of ours that is up */
	size_t station_count;
	struct served served;
	size_t round_place;
};

static bool is_served(void *context, const struct address *address)
{
	const struct arp *arp = context;

	if (address_is_group(address) || own_addresses_have(&arp->own, address))
		return false;
	for (unsigned length = 8 * address_size(address->family); length; length--)
		if (served_find(&arp->served, &(struct served_prefix){address_prefix(*address, length), length}))
			return true;
	return false;
}

/* How many of its addresses are announced: all or none. */
static unsigned announced_count(const struct served_prefix *prefix)
{
	const unsigned bits = 8 * address_size(prefix->address.family) - prefix->length;

	return bits <= MOST_ANNOUNCED_BITS ? 1U << bits : 0;
}

static struct address address_within(const struct served_prefix *prefix, unsigned number)
{
	struct address address = prefix->address;

	address.bytes[address_size(address.family) - 1] |= number;
	return address;
}

static void set_member(const struct arp *arp, const struct served_prefix *prefix, bool member)
{
	for (unsigned number = 0; prefix->address.family == IPV6 && number < announced_count(prefix); number++) {
		const struct address address = address_within(prefix, number);

		for (size_t i = 0; i < arp->station_count; i++)
			arp_station_set_member(arp->stations[i], &address, member);
	}
}

static void announce_prefix(const struct arp *arp, const struct served_prefix *prefix)
{
	for (unsigned number = 0; number < announced_count(prefix); number++) {
		const struct address address = address_within(prefix, number);

		for (size_t i = 0; i < arp->station_count && !own_addresses_have(&arp->own, &address); i++)
			arp_station_announce(arp->stations[i], &address);
	}
}

static void announce_slice(evutil_socket_t unused, short what, void *context)
{
	struct arp *arp = context;
	unsigned announced = 0;

	(void)unused, (void)what;
	while (arp->round_place < arp->served.count && announced < ADDRESSES_A_TURN) {
		struct served_prefix *prefix = &arp->served.items[arp->round_place++];

		if (!prefix->announcements_owed)
			continue;
		prefix->announcements_owed--;
		announce_prefix(arp, prefix);
		announced += announced_count(prefix);
	}
	if (arp->round_place < arp->served.count) {
		event_add(arp->announcing, &(struct timeval){.tv_usec = PAUSE_MICROSECONDS});
		return;
	}
	arp->round_place = 0;
	for (size_t i = 0; i < arp->served.count; i++)
		if (arp->served.items[i].announcements_owed)
			event_add(arp->announcing, &(struct timeval){.tv_sec = 1});
}

static void introduce(struct arp *arp, struct served_prefix *prefix)
{
	set_member(arp, prefix, true);
	prefix->announcements_owed = ANNOUNCEMENTS;
	arp->round_place = 0;
	event_add(arp->announcing, &(struct timeval){0});
}

static bool can_answer_on(const struct link *link)
{
	return link_is_ours(link) && link->up;
}

static void close_stations_without_link(struct arp *arp)
{
	size_t kept = 0;

	for (size_t i = 0; i < arp->station_count; i++) {
		bool stays = false;

		for (size_t j = 0; j < arp->links.count && !stays; j++)
			stays = can_answer_on(&arp->links.items[j]) &&
				arp_station_is_on(arp->stations[i], &arp->links.items[j]);
		if (stays)
			arp->stations[kept++] = arp->stations[i];
		else
			arp_station_close(arp->stations[i]);
	}
	arp->station_count = kept;
}

static bool has_station(const struct arp *arp, const struct link *link)
{
	for (size_t i = 0; i < arp->station_count; i++)
		if (arp_station_is_on(arp->stations[i], link))
			return true;
	return false;
}

/* A link that comes up or changes its MAC gets a new station, and its neighbours are told of everything again. */
static bool open_stations(struct arp *arp, struct failure *failure)
{
	const size_t before = arp->station_count;
	bool all_open = true;

	for (size_t i = 0; i < arp->links.count; i++) {
		const struct link *link = &arp->links.items[i];

		if (!can_answer_on(link) || has_station(arp, link))
			continue;
		arp->stations = array_grow(arp->stations, arp->station_count, sizeof(struct arp_station *));
		arp->stations[arp->station_count] = arp_station_open(arp->loop, link, is_served, arp, failure);
		if (arp->stations[arp->station_count])
			arp->station_count++;
		else
			all_open = false;
	}
	for (size_t i = 0; arp->station_count > before && i < arp->served.count; i++)
		introduce(arp, &arp->served.items[i]);
	return all_open;
}

static bool catch_up(struct arp *arp, struct failure *failure)
{
	int result = arp->must_read_links ? links_read(&arp->links) : 0;

	if (!result && arp->must_read_addresses)
		result = own_addresses_read(&arp->own);
	if (result < 0)
		return failed(failure, "cannot read the kernel's interfaces: %s", strerror(-result));
	arp->must_read_links = arp->must_read_addresses = false;
	close_stations_without_link(arp);
	return open_stations(arp, failure);
}

static void settle(evutil_socket_t unused, short what, void *context)
{
	struct arp *arp = context;
	struct failure failure;

	(void)unused, (void)what;
	if (!catch_up(arp, &failure)) {
		log_line("%s; trying again", failure.text);
		event_add(arp->settling, &(struct timeval){.tv_sec = 1});
	}
}

static void hear(const struct nlmsghdr *message, void *context)
{
	struct arp *arp = context;

	if (!message)
		arp->must_read_links = arp->must_read_addresses = true;
	else if (message->nlmsg_type == RTM_NEWADDR || message->nlmsg_type == RTM_DELADDR)
		arp->must_read_addresses = true;
	else if (links_note(&arp->links, message))
		close_stations_without_link(arp); /* now, as it may be up again by the time the news has settled */
	event_active(arp->settling, 0, 0);
}

struct arp *arp_create(struct event_base *loop, const struct node *node, struct failure *failure)
{
	static const int groups[] = {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR, RTNLGRP_NONE};
	struct arp *arp = allocate(1, sizeof(*arp));

	arp->loop = loop;
	arp->settling = evtimer_new(loop, settle, arp);
	arp->announcing = evtimer_new(loop, announce_slice, arp);
	arp->must_read_links = arp->must_read_addresses = true;
	links_set_ports(&arp->links, node);
	arp->news = kernel_news_open(loop, groups, hear, arp, failure);
	if (!arp->news || !catch_up(arp, failure)) {
		arp_free(arp);
		return NULL;
	}
	return arp;
}

void arp_free(struct arp *arp)
{
	if (!arp)
		return;
	for (size_t i = 0; i < arp->station_count; i++)
		arp_station_close(arp->stations[i]);
	free(arp->stations);
	kernel_news_close(arp->news);
	event_free(arp->settling);
	event_free(arp->announcing);
	links_free(&arp->links);
	own_addresses_free(&arp->own);
	free(arp->served.items);
	free(arp);
}

void arp_answer_for(struct arp *arp, struct served served)
{
	const struct served before = arp->served;
	bool any_left = false;

	arp->served = served;
	for (size_t i = 0; i < before.count; i++)
		if (!served_find(&arp->served, &before.items[i])) {
			set_member(arp, &before.items[i], false);
			any_left = true;
		}
	for (size_t i = 0; i < arp->served.count; i++) {
		struct served_prefix *prefix = &arp->served.items[i];
		const struct served_prefix *known = served_find(&before, prefix);

		if (!known) {
			introduce(arp, prefix);
			continue;
		}
		prefix->announcements_owed = known->announcements_owed;
		if (any_left) /* addresses can share a group */
			set_member(arp, prefix, true);
	}
	free(before.items);
}
