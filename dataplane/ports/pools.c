#include "dataplane/ports/pools.h"

#include "dataplane/contract/buffers.h"

#include <rte_errno.h>

static_assert(CACHE_SIZE <= RTE_MEMPOOL_CACHE_MAX_SIZE && HEADROOM_SIZE >= RTE_PKTMBUF_HEADROOM &&
		      LEAST_BUFFER_SIZE >= RTE_MBUF_DEFAULT_BUF_SIZE && RING_SLACK >= (int)BURST_SIZE &&
		      WORKER_SLACK >= (int)WAITING_ROOM,
	      "what buffers.h says of DPDK and the path");

/* Of an mbuf with its buffer, and the pool's header. */
static size_t object_size(const struct node_setup *setup)
{
	return RTE_CACHE_LINE_SIZE + sizeof(struct rte_mbuf) + buffer_size(setup);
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
	/* AF_XDP takes no object larger than a page, and DPDK would pad one that fills it. */
	if (object_size(setup) == RTE_PGSIZE_4K)
		flags |= RTE_MEMPOOL_F_NO_SPREAD;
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

bool pools_check(const struct node_setup *setup, struct failure *failure)
{
	for (unsigned i = 0; i < setup->port_count; i++)
		if (setup->ports[i].kind == PORT_KERNEL && object_size(setup) > RTE_PGSIZE_4K)
			return failed(failure,
				      "port %s shares its buffers with another port, whose MTU makes them too large "
				      "for AF_XDP; lower the MTU of that one's TAP device to 3000 or less",
				      setup->ports[i].name);
	return true;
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
