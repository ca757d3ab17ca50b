#include "control/network/arp_station.h"

#include "control/memory.h"
#include "control/network/arp_messages.h"

#include <errno.h>
#include <netpacket/packet.h>
#include <stdlib.h>
#include <unistd.h>

enum { QUESTIONS_A_TURN = 64 };

struct arp_station {
	struct link link;
	bool (*is_served)(void *context, const struct address *address);
	void *context;
	/* One bound to all protocols would be shown every frame that the interface sends, too. */
	int sockets[FAMILY_COUNT];
	struct event *readable[FAMILY_COUNT];
	int groups;
};

static struct sockaddr_ll link_address(const struct arp_station *station, enum family family)
{
	return (struct sockaddr_ll){.sll_family = AF_PACKET,
				    .sll_protocol = htons(arp_protocols[family].ethertype),
				    .sll_ifindex = station->link.index,
				    .sll_halen = ETH_ALEN};
}

/* One that is lost is asked for, or announced, again. */
static void claim(const struct arp_station *station, const struct address *address, const struct arp_question *question)
{
	const struct arp_message message = arp_protocols[address->family].claim(address, &station->link.mac, question);
	struct sockaddr_ll to = link_address(station, address->family);

	memcpy(to.sll_addr, &message.to, ETH_ALEN);
	sendto(station->sockets[address->family], message.bytes, message.size, 0, (struct sockaddr *)&to, sizeof(to));
}

void arp_station_announce(const struct arp_station *station, const struct address *address)
{
	claim(station, address, NULL);
}

/* An answer to a probe would make its sender give the address up, and one to an announcement would take the address
 * back from the balancer that has just taken over. */
static bool wants_answer(const struct arp_question *question)
{
	return !address_is_unspecified(&question->asker) && address_compare(&question->asker, &question->target) &&
	       !address_is_group(&question->asker) && !(question->asker_mac.ether_addr_octet[0] & 1);
}

static void answer(evutil_socket_t descriptor, short what, void *context)
{
	const struct arp_station *station = context;
	const struct arp_protocol *protocol = &arp_protocols[descriptor == station->sockets[IPV4] ? IPV4 : IPV6];

	(void)what;
	for (unsigned i = 0; i < QUESTIONS_A_TURN; i++) {
		uint8_t bytes[ARP_MESSAGE_ROOM];
		struct sockaddr_ll from = {0};
		struct arp_question question;
		const ssize_t size = recvfrom(descriptor, bytes, sizeof(bytes), 0, (struct sockaddr *)&from,
					      &(socklen_t){sizeof(from)});

		if (size < 0)
			return;
		/* A port's socket also gets its VLANs' frames: as theirs, or as another host's if there is no device.
		 */
		if (from.sll_ifindex != station->link.index || from.sll_pkttype == PACKET_OTHERHOST)
			continue;
		memcpy(&question.asker_mac, from.sll_addr, ETH_ALEN);
		if (protocol->parse(bytes, size, &question) && wants_answer(&question) &&
		    station->is_served(station->context, &question.target))
			claim(station, &question.target, &question);
	}
}

/* It is bound last, and so hears nothing that the filter has not seen. */
static bool open_socket(struct arp_station *station, enum family family)
{
	const struct sock_fprog *filter = &arp_protocols[family].filter;
	const struct sockaddr_ll address = link_address(station, family);
	const int descriptor = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	station->sockets[family] = descriptor;
	return descriptor >= 0 && !setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, filter, sizeof(*filter)) &&
	       !bind(descriptor, (const struct sockaddr *)&address, sizeof(address));
}

struct arp_station *arp_station_open(struct event_base *loop, const struct link *link,
				     bool (*is_served)(void *context, const struct address *address), void *context,
				     struct failure *failure)
{
	/* A large prefix is asked for in more groups than can be joined. */
	const struct packet_mreq all_groups = {.mr_ifindex = link->index, .mr_type = PACKET_MR_ALLMULTI};
	struct arp_station *station = allocate(1, sizeof(*station));

	*station = (struct arp_station){*link, is_served, context, .sockets = {-1, -1}};
	station->groups = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (!open_socket(station, IPV4) || !open_socket(station, IPV6) ||
	    setsockopt(station->sockets[IPV6], SOL_PACKET, PACKET_ADD_MEMBERSHIP, &all_groups, sizeof(all_groups))) {
		failure_set(failure, "cannot answer ARP on %s: %s%s", link->name, strerror(errno),
			    errno == EPERM ? "; `announce: arp` needs root or CAP_NET_RAW" : "");
		arp_station_close(station);
		return NULL;
	}
	for (enum family family = 0; family < FAMILY_COUNT; family++) {
		station->readable[family] =
			event_new(loop, station->sockets[family], EV_READ | EV_PERSIST, answer, station);
		event_add(station->readable[family], NULL);
	}
	return station;
}

void arp_station_close(struct arp_station *station)
{
	for (enum family family = 0; family < FAMILY_COUNT; family++) {
		if (station->readable[family])
			event_free(station->readable[family]);
		close(station->sockets[family]);
	}
	close(station->groups);
	free(station);
}

bool arp_station_is_on(const struct arp_station *station, const struct link *link)
{
	return station->link.index == link->index && !memcmp(&station->link.mac, &link->mac, sizeof(link->mac));
}

void arp_station_set_member(const struct arp_station *station, const struct address *address, bool member)
{
	struct ipv6_mreq group = {{{{0xff, 0x02, [11] = 0x01, 0xff}}}, station->link.index};

	memcpy(&group.ipv6mr_multiaddr.s6_addr[13], &address->bytes[13], 3);
	/* It fails for a group that is joined already, and past net.core.optmem_max; most switches flood these anyway.
	 */
	setsockopt(station->groups, IPPROTO_IPV6, member ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &group, sizeof(group));
}
