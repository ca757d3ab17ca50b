#include "dataplane/snapshot/tunnels.h"

#include <rte_ether.h>

static unsigned link_size(const struct way *way)
{
	return ETHER_HDR_LEN + (way->vlan ? sizeof(struct rte_vlan_hdr) : 0);
}

static void prepare_link(struct link *link, const struct way *way, const struct ether_addr *port_mac)
{
	static const struct ether_addr none;
	uint8_t *end = (uint8_t *)(link + 1), *start = end - link_size(way);

	link->mtu = way->mtu;
	memcpy(start, &way->next_hop_mac, ETHER_ADDR_LEN);
	memcpy(start + ETHER_ADDR_LEN, memcmp(&way->source_mac, &none, sizeof(none)) ? &way->source_mac : port_mac,
	       ETHER_ADDR_LEN);
	if (way->vlan)
		put_32(start + 2 * ETHER_ADDR_LEN, (uint32_t)ETHERTYPE_VLAN << 16 | way->vlan);
	put_16(end - ETHER_TYPE_LEN, family_ether_type(way->source.family));
}

static void prepare_tunnel(struct tunnel *tunnel, enum family inner, const struct transaction_service *service,
			   const struct transaction_backend *backend, const struct way *way, const struct link *link)
{
	uint8_t *end = (uint8_t *)(tunnel + 1);

	if (service->forward == FORWARD_L2)
		*tunnel = (struct tunnel){.room = UINT16_MAX, .family = NO_FAMILY};
	else
		tunnel_prepare(tunnel, service->forward, service->gue_port, inner, &way->source, &backend->address);
	tunnel->link = backend->way;
	tunnel->port = way->port;
	tunnel->frame_size = tunnel->ip_size + link_size(way);
	if (way->mtu)
		tunnel->room = tunnel_usable_mtu(tunnel, way->mtu);
	if (tunnel->family != IPV6)
		memcpy(end - tunnel->frame_size, (const uint8_t *)(link + 1) - link_size(way), link_size(way));
	if (tunnel->family == NO_FAMILY)
		put_16(end - ETHER_TYPE_LEN, family_ether_type(inner));
}

bool tunnels_prepare(struct snapshot *snapshot, const struct contents *contents, const struct machine *machine,
		     struct failure *failure)
{
	const struct transaction_service *service = contents->services;

	for (size_t i = 0; i < contents->way_count; i++) {
		if (contents->ways[i].port >= machine->port_count)
			return failed(failure, "a way leaves by a port that the data plane does not have");
		prepare_link(&snapshot->links[i], &contents->ways[i], &machine->macs[contents->ways[i].port]);
	}
	for (uint32_t place = 0; place < contents->backend_count; place++) {
		const struct transaction_backend *backend = &contents->backends[place];

		while (place >= service->first_backend + service->backend_count)
			service++;
		if (backend->way == NO_WAY)
			continue;
		const struct way *way = &contents->ways[backend->way];
		if (service->forward != FORWARD_L2 && way->source.family != backend->address.family)
			return failed(failure, "a way is not of its backend's family");
		for (enum family inner = IPV4; inner < FAMILY_COUNT; inner++)
			prepare_tunnel(&snapshot->tunnels[inner][snapshot->numbers[place]], inner, service, backend,
				       way, &snapshot->links[backend->way]);
	}
	return true;
}
