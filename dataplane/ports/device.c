/* DPDK's devices: PCI and virtual ones are probed here, and all kinds are started here. */
#include "dataplane/ports/port.h"

#include <rte_dev.h>
#include <xxhash.h>

static const uint64_t flow_hashing = RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_SCTP;

static bool find_device(struct port *port, struct failure *failure)
{
	const char *name = port->setup->name;
	char bare[MAX_ARGUMENT_SIZE];

	snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, ","), name);
	if (port->setup->kind == PORT_VIRTUAL && rte_dev_probe(name) < 0)
		return failed(failure, "DPDK could not make it; check its arguments, and that its driver is installed: "
				       "apt search librte-net-");
	if (rte_eth_dev_get_port_by_name(bare, &port->devices[0]) < 0)
		return failed(failure, "none of DPDK's drivers took it as a network port; find the one for it with: "
				       "apt search librte-net-");
	port->device_count = 1;
	return true;
}

bool device_probe(struct port *port, unsigned worker_count, struct failure *failure)
{
	struct rte_eth_dev_info info;

	if (!find_device(port, failure))
		return false;
	if (rte_eth_dev_info_get(port->devices[0], &info) < 0)
		return failed(failure, "its driver does not describe it");
	const unsigned most = RTE_MIN(RTE_MIN(info.max_rx_queues, info.max_tx_queues), STEERING_MOST_QUEUES);
	const bool hashes = port->setup->kind == PORT_PCI && info.flow_type_rss_offloads & flow_hashing;

	/* A virtual device may spread packets over all the queues that its arguments gave it, in use or not. */
	port->queue_count = hashes		? RTE_MIN(most, worker_count)
			    : info.nb_rx_queues ? RTE_MIN(info.nb_rx_queues, most)
						: 1;
	if (!most)
		return failed(failure, "it needs a queue to receive on and one to send on");
	if (hashes && port->queue_count == worker_count)
		port->spreading = XXH3_64bits_withSeed(info.driver_name, strlen(info.driver_name),
						       info.flow_type_rss_offloads ^ info.reta_size);
	for (unsigned i = 0; i < port->queue_count; i++)
		port->queues[i] = (struct queue){port->devices[0], i};
	return true;
}

/* Asks only for what the device offers. */
static int configure(const struct port *port, uint16_t device, unsigned queue_count)
{
	/* DPDK keeps only the pointer, and ixgbe, igb and others read it when the device starts. */
	static uint8_t key[UINT8_MAX];
	struct rte_eth_conf settings = {0};
	struct rte_eth_dev_info info;
	const int error = rte_eth_dev_info_get(device, &info);

	if (error)
		return error;
	if (port->setup->kind == PORT_PCI) {
		settings.rxmode.mtu = RTE_MIN(port->setup->mtu, info.max_mtu);
		/* A fixed key keeps flows with their workers from one start to the next, and from port to port. */
		for (size_t i = 0; i < sizeof(key); i++)
			key[i] = XXH3_64bits(&i, sizeof(i));
		if (queue_count > 1) {
			settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
			settings.rx_adv_conf.rss_conf = (struct rte_eth_rss_conf){
				.rss_key = info.hash_key_size ? key : NULL,
				.rss_key_len = info.hash_key_size,
				.rss_hf = info.flow_type_rss_offloads & flow_hashing,
			};
		}
	}
	return rte_eth_dev_configure(device, queue_count, queue_count, &settings);
}

static bool start_device(const struct port *port, uint16_t device, struct failure *failure)
{
	uint16_t receive_size = port->queue_size, send_size = port->queue_size;
	unsigned queue_count = 0;
	struct rte_eth_dev_info info;

	for (unsigned i = 0; i < port->queue_count; i++)
		queue_count += port->queues[i].device == device;
	int error = configure(port, device, queue_count);
	if (!error)
		error = rte_eth_dev_adjust_nb_rx_tx_desc(device, &receive_size, &send_size);
	if (error)
		return failed(failure, "it cannot be configured: %s", rte_strerror(-error));
	for (unsigned i = 0; i < queue_count && !error; i++) {
		error = rte_eth_rx_queue_setup(device, i, receive_size, port->pool->socket_id, NULL, port->pool);
		if (!error)
			error = rte_eth_tx_queue_setup(device, i, send_size, port->pool->socket_id, NULL);
	}
	if (error)
		return failed(failure, "its queues cannot be set up: %s", rte_strerror(-error));
	error = rte_eth_dev_start(device);
	if (error)
		return failed(failure, "it does not start: %s", rte_strerror(-error));
	/* Neighbour discovery needs multicast, and the kernel cannot ask for its groups through a TAP device. */
	if (port->setup->kind != PORT_KERNEL)
		rte_eth_allmulticast_enable(device);
	/* DPDK always switches virtio's VLAN filter on, and opening it tag by tag would slow every restart. */
	if (!rte_eth_dev_info_get(device, &info) && !strcmp(info.driver_name, "net_virtio"))
		rte_eth_promiscuous_enable(device);
	return true;
}

bool port_start(struct port *port, struct failure *failure)
{
	struct rte_ether_addr mac;

	for (unsigned i = 0; i < port->device_count; i++)
		if (!start_device(port, port->devices[i], failure))
			return false;
	rte_eth_macaddr_get(port->devices[0], &mac);
	memcpy(&port->mac, &mac, sizeof(mac));
	return true;
}

void port_stop(struct port *port)
{
	/* Stopping an AF_XDP device does nothing that ending does not, and closing it would try to detach our program.
	 */
	for (unsigned i = 0; port->setup->kind != PORT_KERNEL && i < port->device_count; i++) {
		rte_eth_dev_stop(port->devices[i]);
		rte_eth_dev_close(port->devices[i]);
	}
}

bool port_link_is_up(const struct port *port)
{
	struct rte_eth_link link;

	return !port->has_no_sender && !rte_eth_link_get_nowait(port->devices[0], &link) && link.link_status;
}

void port_add_counters(const struct port *port, struct port_report *report)
{
	for (unsigned i = 0; i < port->device_count; i++) {
		struct rte_eth_stats stats;

		if (rte_eth_stats_get(port->devices[i], &stats))
			continue;
		report->received_packets += stats.ipackets;
		report->received_bytes += stats.ibytes;
		report->sent_packets += stats.opackets;
		report->sent_bytes += stats.obytes;
		report->missed += stats.imissed;
		report->errors += stats.ierrors;
	}
}
