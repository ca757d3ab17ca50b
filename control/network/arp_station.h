/* One interface on which ARP and neighbour solicitations are answered: its packet sockets and multicast groups. All of
 * them go with the process. */
#pragma once

#include "control/network/links.h"
#include "dataplane/contract/failure.h"

#include <event2/event.h>

struct arp_station;

/* Answers for the addresses that is_served() accepts, with the link's present MAC. */
struct arp_station *arp_station_open(struct event_base *loop, const struct link *link,
				     bool (*is_served)(void *context, const struct address *address), void *context,
				     struct failure *failure);
void arp_station_close(struct arp_station *station);

/* Whether it was opened on this link, as it is now. */
bool arp_station_is_on(const struct arp_station *station, const struct link *link);

void arp_station_announce(const struct arp_station *station, const struct address *address);

/* Joins or leaves the group in which an IPv6 address is asked for, which a switch that snoops needs to be told. */
void arp_station_set_member(const struct arp_station *station, const struct address *address, bool member);
