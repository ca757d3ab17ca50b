#include "dataplane/ports/pools.h"

#include <rte_errno.h>

enum {
	QUEUE_SIZE = 2048,
	USUAL_VIRTUAL_QUEUES = 4,
	RING_SIZE = 1024,
	CACHE_SIZE = RTE_MEMPOOL_CACHE_MAX_SIZE,
	/* What AF_XDP keeps in front of each frame, besides DPDK's headroom; then Ethernet, two tags and a CRC. */
	FRAME_OVERHEAD = 256 + RTE_ETHER_HDR_LEN + 2 * sizeof(struct rte_vlan_hdr) + RTE_ETHER_CRC_LEN,
	OBJECT_OVERHEAD = 512,
	DPDK_OWN_BYTES = 16 << 20,
};

/* Memory is reserved before a virtual device can say how many queues it has. If it has more, each is shorter. */
static unsigned full_queues(const struct port_setup *port, const struct node_setup *setup)
{
	if (port->kind == PORT_KERNEL)
		return port->queue_count;
	return RTE_MAX(setup->worker_count, port->kind == PORT_VIRTUAL ? USUAL_VIRTUAL_QUEUES : 1u);
}

/* Any port's mbufs can end up waiting in any other's queues, so one count serves for every pool. */
static unsigned mbufs_needed(const struct node_setup *setup)
{
	const unsigned rings = setup->worker_count + 2 * setup->port_count + 1;
	unsigned queue_count = 0;

	for (unsigned i = 0; i < setup->port_count; i++)
		queue_count += full_queues(&setup->ports[i], setup);
	return queue_count * 2 * QUEUE_SIZE + rings * (RING_SIZE + BURST_SIZE) +
	       (setup->worker_count + 1) * 2 * CACHE_SIZE + setup->worker_count * WAITING_ROOM;
}

/* Every frame fits one mbuf. */
static unsigned buffer_size(const struct node_setup *setup)
{
	unsigned size = RTE_MBUF_DEFAULT_BUF_SIZE;

	for (unsigned i = 0; i < setup->port_count; i++)
		size = RTE_MAX(size,
			       RTE_CACHE_LINE_ROUNDUP(RTE_PKTMBUF_HEADROOM + FRAME_OVERHEAD + setup->ports[i].mtu));
	return size;
}

size_t pools_estimate_bytes(const struct node_setup *setup)
{
	return DPDK_OWN_BYTES + (size_t)mbufs_needed(setup) * (buffer_size(setup) + OBJECT_OVERHEAD);
}

/* Only a device that DPDK drives itself needs buffers that keep within a page. Without that need they lie one after the
 * other, which AF_XDP counts on, and which on small pages keeps their headers out of the same few cache sets. */
static struct rte_mempool *create_pool(const struct node_setup *setup, unsigned count, int node)
{
	struct rte_pktmbuf_pool_private settings = {.mbuf_data_room_size = buffer_size(setup)};
	unsigned flags = RTE_MEMPOOL_F_NO_IOVA_CONTIG;
	char name[RTE_MEMPOOL_NAMESIZE];

	for (unsigned i = 0; i < setup->port_count; i++)
		if (setup->ports[i].kind != PORT_KERNEL && rte_eal_has_hugepages())
			flags = 0;
	snprintf(name, sizeof(name), "node%d", node);
	struct rte_mempool *pool = rte_mempool_lookup(name);
	if (pool)
		return pool;
	return rte_mempool_create(name, count, sizeof(struct rte_mbuf) + settings.mbuf_data_room_size, CACHE_SIZE,
				  sizeof(settings), rte_pktmbuf_pool_init, &settings, rte_pktmbuf_init, NULL, node,
				  flags);
}

static int node_of_port(const struct port *port)
{
	const int node = port->setup->kind == PORT_PCI ? rte_eth_dev_socket_id(port->devices[0]) : SOCKET_ID_ANY;

	if (!rte_eal_has_hugepages())
		return SOCKET_ID_ANY;
	return node == SOCKET_ID_ANY ? (int)rte_lcore_to_socket_id(1) : node;
}

static bool create_ring(struct rte_ring **ring, struct failure *failure)
{
	static unsigned rings_made;
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "halbach%u", rings_made++);
	*ring = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, RING_F_SC_DEQ);
	return *ring || failed(failure, "cannot make a ring: %s", rte_strerror(rte_errno));
}

bool pools_create(struct fabric *fabric, const struct node_setup *setup, struct failure *failure)
{
	const unsigned count = mbufs_needed(setup);

	for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
		port->queue_size =
			RTE_MIN(rte_align32prevpow2(QUEUE_SIZE * full_queues(port->setup, setup) / port->queue_count),
				(unsigned)QUEUE_SIZE);
		port->pool = create_pool(setup, count, node_of_port(port));
		if (!port->pool)
			return failed(
				failure,
				"port %s needs %zu MB for its buffers on NUMA node %d: %s; reserve more hugepages with "
				"sysctl vm.nr_hugepages, or give it fewer queues",
				port->setup->name, (size_t)count * buffer_size(setup) >> 20,
				RTE_MAX(node_of_port(port), 0), rte_strerror(rte_errno));
		if ((port->queue_count < setup->worker_count && !create_ring(&port->from_workers, failure)) ||
		    (port->setup->tap >= 0 && !create_ring(&port->from_kernel, failure)))
			return false;
	}
	for (unsigned i = 0; setup->worker_count > 1 && i < setup->worker_count; i++)
		if (!create_ring(&fabric->inboxes[i], failure))
			return false;
	return create_ring(&fabric->to_kernel, failure);
}
