#include "control/daemon/supervisor/checks.h"

#include "control/daemon/supervisor/interface.h"
#include "dataplane/contract/cores.h"
#include "dataplane/contract/steering.h"

#include <sys/param.h>
#include <unistd.h>

/* A frame must fit a page, with what XDP and DPDK keep in front of it. */
enum { LARGEST_XDP_MTU = 3480 };

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool check_interface(const char *name, struct port_setup *port, struct failure *failure)
{
	snprintf(port->interface, sizeof(port->interface), "%s", name);
	if (!interface_describe(name, port, failure))
		return false;
	if (port->mtu > LARGEST_XDP_MTU)
		return failed(failure, "its MTU is %u, and AF_XDP takes at most %d; run: ip link set dev %s mtu %d",
			      port->mtu, LARGEST_XDP_MTU, port->name, LARGEST_XDP_MTU);
	if (port->queue_count > STEERING_MOST_QUEUES)
		return failed(failure, "it has over %d queues; run: ethtool -L %s combined 16", STEERING_MOST_QUEUES,
			      name);
	return true;
}

static bool check_bond(struct port_setup *bond, int mode, struct node_setup *setup, struct failure *failure)
{
	struct ifslave member;

	/* These would need a copy of each packet, or a source address, for each member. */
	if (mode == BOND_MODE_BROADCAST || mode == BOND_MODE_TLB || mode == BOND_MODE_ALB)
		return failed(failure, "a bond's mode must be active-backup, 802.3ad, balance-xor or balance-rr");
	for (int i = 0; bond_member(bond->name, i, &member); i++) {
		if (i && setup->port_count == MAX_PORTS)
			return failed(failure, "with its members there are over %d ports", MAX_PORTS);
		struct port_setup *port = i ? &setup->ports[setup->port_count++] : bond;

		*port = *bond;
		if (!check_interface(member.slave_name, port, failure))
			return false;
	}
	return *bond->interface ||
	       failed(failure, "the bond has no member; run: ip link set dev DEVICE master %s", bond->name);
}

const char *pci_driver(const char *folder, char link[PATH_MAX])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.4000s/driver", folder);
	memset(link, 0, PATH_MAX);
	return readlink(path, link, PATH_MAX - 1) > 0 ? basename(link) : NULL;
}

static bool check_pci_device(const char *name, struct failure *failure)
{
	/* Some NICs stay with their kernel driver, which lends DPDK its queues. */
	static const char *const drivers[] = {"vfio-pci",  "uio_pci_generic", "igb_uio",
					      "mlx4_core", "mlx5_core",	      "mana"};
	const int length = strcspn(name, ",");
	char path[PATH_MAX], link[PATH_MAX];

	snprintf(path, sizeof(path), PCI_DEVICES "/%.*s", length, name);
	if (access(path, F_OK) < 0)
		return failed(failure, "there is no such PCI device; 'lspci -D' lists them");
	const char *driver = pci_driver(path, link);
	for (size_t i = 0; driver && i < sizeof(drivers) / sizeof(*drivers); i++)
		if (!strcmp(driver, drivers[i]))
			return true;
	return failed(failure,
		      "it is bound to %.64s, which DPDK cannot use; name its interface instead, or run: "
		      "modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci %.*s",
		      driver ? driver : "no driver", length, name);
}

bool check_port(const struct node *node, unsigned index, struct node_setup *setup, struct failure *failure)
{
	const char *name = node->ports[index].name;
	struct port_setup *port = &setup->ports[index];

	setup->port_count = MAX(setup->port_count, node->port_count);
	*port = (struct port_setup){.owner = index, .kind = node->ports[index].kind, .mtu = ETHERMTU, .tap = -1};
	snprintf(port->name, sizeof(port->name), "%s", name);
	if (port->kind != PORT_KERNEL)
		return port->kind != PORT_PCI || check_pci_device(name, failure);
	const int mode = bond_mode(name);

	return mode < 0 ? check_interface(name, port, failure) : check_bond(port, mode, setup, failure);
}

bool check_some_port(const struct node *node, struct failure *failure)
{
	if (!node->port_count) {
		const struct interface_list interfaces = interface_list();

		return failed(failure,
			      "the configuration names no port. This machine's interfaces: %s. Add lines like these:\n"
			      "node:\n  ports: [%s]",
			      interfaces.all, interfaces.first);
	}
	return true;
}

bool packet_socket_interface(const char *port, char interface[IFNAMSIZ])
{
	const char *argument = strstr(port, ",iface=");

	if (!argument || !(starts_with(port, "net_af_packet") || starts_with(port, "net_pcap")))
		return false;
	argument += strlen(",iface=");
	snprintf(interface, IFNAMSIZ, "%.*s", (int)strcspn(argument, ","), argument);
	return true;
}

bool choose_cores(const struct node *node, struct node_setup *setup, struct failure *failure)
{
	const cpu_set_t allowed = cores_allowed();

	setup->cores[0] = cores_last(&allowed);
	setup->worker_count = node->core_count ? node->core_count : 1;
	/* An isolated core is not among those allowed, and yet can be had. */
	for (uint32_t i = 0; i < node->core_count; i++) {
		setup->cores[i] = node->cores[i];
		const bool usable = cores_move_to(node->cores[i]);
		cores_restore(&allowed);
		if (!usable)
			return failed(
				failure,
				"node.cores names core %u, which this machine does not have, or does not let us use; "
				"the last that it does is %d",
				node->cores[i], cores_last(&allowed));
	}
	return true;
}
