/* The way to a backend, as its service takes it. */
#pragma once

#include "control/network/next_hops.h"
#include "dataplane/contract/tunnel.h"

static inline const struct reach *reach_of(const struct next_hops *next_hops, const struct service *service,
					   const struct backend *backend)
{
	if (service->forward == FORWARD_L2)
		return next_hops_reach_on_link(next_hops, &backend->address, mac_is_given(&backend->mac));
	return next_hops_reach(next_hops, &backend->address);
}

/* The kernel's way, with what the configuration has to say. */
static inline struct way as_configured(struct way way, const struct node *node, const struct backend *backend)
{
	if (mac_is_given(&backend->mac))
		way.next_hop_mac = backend->mac;
	if (node->mtu && (!way.mtu || node->mtu < way.mtu))
		way.mtu = node->mtu;
	return way;
}

/* The longest packet of a client's that fits a way which has an MTU. */
static inline unsigned way_room(const struct way *way, const struct service *service, const struct backend *backend)
{
	struct tunnel tunnel = {0};

	if (service->forward != FORWARD_L2)
		tunnel_prepare(&tunnel, service->forward, service->gue_port, IPV4, &way->source, &backend->address);
	return tunnel_usable_mtu(&tunnel, way->mtu);
}
