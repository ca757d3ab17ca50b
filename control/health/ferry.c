#include "control/health/ferry.h"

#include "control/health/sockets.h"
#include "dataplane/contract/tunnel.h"

#include <netinet/ip_icmp.h>
#include <netpacket/packet.h>
#include <unistd.h>

enum { PACKETS_A_TURN = 1024, BUFFER_BYTES = 4 << 20, TAG_SIZE = 4, HEADROOM = TAG_SIZE + sizeof(struct tunnel) };

/* NULL for what the enclave's kernel sends of its own accord. */
static struct berth *berth_of(const struct ferry *ferry, const uint8_t *ip, size_t size)
{
	const enum family family = ip[0] >> 4 == IPVERSION ? IPV4 : IPV6;
	const size_t header_size = family_header_size(family);

	if (size < header_size + sizeof(struct udphdr))
		return NULL;

	const uint8_t protocol = ip[family == IPV4 ? offsetof(struct ip, ip_p) : offsetof(struct ip6_hdr, ip6_nxt)];
	const size_t port = protocol == icmp_protocol(family) ? offsetof(struct icmphdr, un.echo.id) : 0;
	const struct address destination = address_from_bytes(family, ip + header_size - address_size(family));
	struct berth *berth = berths_find(&ferry->berths, get_16(ip + header_size + port));

	return berth && !address_compare(&destination, &berth->passage.destination) ? berth : NULL;
}

/* Returns where the outer header starts. */
static uint8_t *wrap(const struct berth *berth, uint8_t *inner, size_t size)
{
	const struct passage *passage = &berth->passage;
	/* As with flows, different probes take different paths through the fabric. */
	const uint64_t hash = XXH3_64bits(&berth->port, sizeof(berth->port));
	struct tunnel tunnel;

	tunnel_prepare(&tunnel, passage->forward, passage->gue_port, passage->destination.family, &passage->way.source,
		       &passage->backend);
	tunnel_wrap(&tunnel, tunnel.family, inner, size, 0, &hash);
	if (tunnel.gue && tunnel.family == IPV6)
		tunnel_finish_checksum(&tunnel, inner, size, sum_bytes(inner, size));
	return inner - tunnel.ip_size;
}

static bool send_on(const struct ferry *ferry, const struct berth *berth, uint8_t *inner, size_t size)
{
	const struct passage *passage = &berth->passage;
	const bool bare = passage->forward == FORWARD_L2;
	const uint16_t type = family_ether_type(bare ? passage->destination.family : passage->backend.family);
	uint8_t *start = bare ? inner : wrap(berth, inner, size);
	struct sockaddr_ll to = {AF_PACKET, htons(passage->way.vlan ? ETHERTYPE_VLAN : type), passage->interface,
				 .sll_halen = ETH_ALEN};

	if (passage->way.vlan) {
		start -= TAG_SIZE;
		put_32(start, (uint32_t)passage->way.vlan << 16 | type);
	}
	memcpy(to.sll_addr, &passage->way.next_hop_mac, ETH_ALEN);
	return sendto(ferry->sender, start, inner + size - start, 0, (struct sockaddr *)&to, sizeof(to)) >= 0;
}

static void on_readable(evutil_socket_t device, short events, void *context)
{
	const struct ferry *ferry = context;
	uint8_t room[HEADROOM + ENCLAVE_MTU], *packet = room + HEADROOM;
	ssize_t size;

	(void)events;
	for (int turn = 0; turn < PACKETS_A_TURN && (size = read(device, packet, ENCLAVE_MTU)) > 0; turn++) {
		struct berth *berth = berth_of(ferry, packet, size);

		if (berth && !send_on(ferry, berth, packet, size))
			berth->lost = true;
	}
}

bool ferry_open(struct ferry *ferry, struct event_base *loop, struct failure *failure)
{
	berths_init(&ferry->berths);
	if (!enclave_open(&ferry->enclave, failure) ||
	    !replies_open(&ferry->replies, loop, ferry->enclave.device, failure))
		return false;
	ferry->sender = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (ferry->sender < 0 || !socket_set(ferry->sender, SOL_SOCKET, SO_SNDBUFFORCE, BUFFER_BYTES) ||
	    event_add(event_new(loop, ferry->enclave.device, EV_READ | EV_PERSIST, on_readable, ferry), NULL) < 0)
		return failed(failure, "cannot open a packet socket: %m");
	return true;
}

int ferry_socket(struct ferry *ferry, const struct passage *passage, int type, struct berth **berth)
{
	*berth = berths_take(&ferry->berths, passage, type == SOCK_STREAM);
	if (!*berth || !replies_admit(&ferry->replies, (*berth)->port))
		return -1;
	return enclave_socket(&ferry->enclave, type, &passage->source, (*berth)->port);
}
