/* A kernel interface as DPDK's AF_XDP devices, which together cover all its queues. */
#include "dataplane/ports/port.h"

#include <rte_dev.h>

/* The driver of 22.11 keeps statistics for no more, and writes past them. Later releases hide their name for this. */
enum { MOST_DEVICE_QUEUES = 16 };

/* Zero copy needs each buffer to be physically in one piece, which small pages cannot promise. Busy polling costs a
 * system call on each empty poll, so it is left on only where a NIC may do zero copy: there the driver would otherwise
 * sleep in poll(), for up to a second, whenever the NIC has run short of buffers and its queue is then quiet. */
static const char *mode_arguments(const struct port_setup *setup)
{
	if (!rte_eal_has_hugepages())
		return ",force_copy=1,busy_budget=0";
	return setup->combined_queues ? "" : ",busy_budget=0";
}

static bool add_device(struct port *port, unsigned queue_count, struct failure *failure)
{
	static unsigned devices_made;
	char name[32], arguments[2 * MAX_ARGUMENT_SIZE];
	uint16_t *device = &port->devices[port->device_count];

	if (devices_made == RTE_MAX_ETHPORTS)
		return failed(failure, "it has more queues than DPDK can take; lessen them with: ethtool -L %s rx 8",
			      port->setup->interface);
	snprintf(name, sizeof(name), "net_af_xdp_halbach%u", devices_made++);
	snprintf(arguments, sizeof(arguments), "%s,iface=%s,start_queue=%u,queue_count=%u%s", name,
		 port->setup->interface, port->queue_count, queue_count, mode_arguments(port->setup));
	if (rte_dev_probe(arguments) < 0 || rte_eth_dev_get_port_by_name(name, device) < 0)
		return failed(
			failure,
			"DPDK's AF_XDP driver did not take it; is it installed? apt install 'librte-net-af-xdp*'");
	port->device_count++;
	for (unsigned i = 0; i < queue_count; i++)
		port->queues[port->queue_count++] = (struct queue){*device, i};
	return true;
}

bool af_xdp_probe(struct port *port, struct failure *failure)
{
	const struct port_setup *setup = port->setup;
	/* The driver refuses a device more queues than the interface has combined ones, and a veth has none. */
	const unsigned most = setup->combined_queues ? MOST_DEVICE_QUEUES : 1;

	while (port->queue_count < setup->queue_count)
		if (!add_device(port, RTE_MIN(most, setup->queue_count - port->queue_count), failure))
			return false;
	/* Each NIC has its own key. */
	if (setup->spreads_flows)
		port->spreading = (uint64_t)if_nametoindex(setup->interface) << 16 | setup->queue_count;
	return true;
}
