#include "control/daemon/supervisor/ports.h"

#include "control/daemon/supervisor/interface.h"
#include "control/daemon/supervisor/steering.h"
#include "dataplane/contract/steering.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A frame must fit a page, with what XDP and DPDK keep in front of it. */
enum { LARGEST_XDP_MTU = 3480 };

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool prepare_kernel_port(struct port_setup *port, struct node_setup *setup, struct failure *failure)
{
	if (!interface_describe(port->name, port, failure))
		return false;
	if (port->mtu > LARGEST_XDP_MTU)
		return failed(failure, "its MTU is %u, and AF_XDP takes at most %d; run: ip link set dev %s mtu %d",
			      port->mtu, LARGEST_XDP_MTU, port->name, LARGEST_XDP_MTU);
	if (port->queue_count > STEERING_MOST_QUEUES)
		return failed(failure, "it has over %d queues; run: ethtool -L %s combined 16", STEERING_MOST_QUEUES,
			      port->name);
	return steering_attach(port->name, &setup->steering, &setup->unheard, failure);
}

static bool check_pci_device(const char *name, struct failure *failure)
{
	/* Some NICs stay with their kernel driver, which lends DPDK its queues. */
	static const char *const drivers[] = {"vfio-pci",  "uio_pci_generic", "igb_uio",
					      "mlx4_core", "mlx5_core",	      "mana"};
	const int length = strcspn(name, ",");
	char path[PATH_MAX], link[PATH_MAX] = {0};

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%.*s", length, name);
	if (access(path, F_OK) < 0)
		return failed(failure, "there is no such PCI device; 'lspci -D' lists them");
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%.*s/driver", length, name);
	const char *driver = readlink(path, link, sizeof(link) - 1) > 0 ? basename(link) : "no driver";
	for (size_t i = 0; i < sizeof(drivers) / sizeof(*drivers); i++)
		if (!strcmp(driver, drivers[i]))
			return true;
	return failed(failure,
		      "it is bound to %.64s, which DPDK cannot use; name its interface instead, or run: "
		      "modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci %.*s",
		      driver, length, name);
}

static bool open_tap(const char *name, struct port_setup *port, struct failure *failure)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	const int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (tap >= 0 && !ioctl(tap, TUNSETIFF, &request) && !ioctl(tap, TUNSETPERSIST, 1)) {
		port->tap = tap;
		return interface_describe(name, port, failure);
	}
	if (errno == EPERM || errno == EACCES)
		failure_set(failure, "its TAP device %s needs root (CAP_NET_ADMIN); run it with sudo", name);
	else if (errno == EBUSY)
		failure_set(failure, "its TAP device %s is in use, perhaps by another Halbach", name);
	else if (errno == EINVAL)
		failure_set(failure, "%s is there, but is not a TAP device with one queue; run: ip link delete %s",
			    name, name);
	else
		failure_set(failure, "its TAP device %s cannot be made: %m; run: modprobe tun", name);
	if (tap >= 0)
		close(tap);
	return false;
}

/* A packet socket would get packets that the kernel has merged, or that a veth's peer has not split, and they would be
 * too long. Merging is switched off. Any XDP program makes the peer split them, and ours passes everything if it has no
 * prefixes. */
static void prepare_packet_socket(struct port_setup *port)
{
	const char *argument = strstr(port->name, ",iface=");
	char interface[IFNAMSIZ];
	struct failure failure;

	if (!argument || !(starts_with(port->name, "net_af_packet") || starts_with(port->name, "net_pcap")))
		return;
	argument += strlen(",iface=");
	snprintf(interface, sizeof(interface), "%.*s", (int)strcspn(argument, ","), argument);
	port->unfinished_checksums = true;
	if (!if_nametoindex(interface))
		return;
	if (interface_stop_merging(interface))
		warnx("port %s: switched off receive offload on %s, which would merge packets", port->name, interface);
	if (!steering_attach(interface, &(int){-1}, &(int){-1}, &failure))
		warnx("port %s: if %s is a veth, switch off its peer's offloads: ethtool -K PEER tso off gso off",
		      port->name, interface);
}

static bool prepare_dpdk_port(const struct node *node, const char *tap, struct port_setup *port,
			      struct failure *failure)
{
	if (port->kind == PORT_PCI && !check_pci_device(port->name, failure))
		return false;
	if (open_tap(tap, port, failure)) {
		prepare_packet_socket(port);
		return true;
	}
	/* With gateway_mac, nothing needs the kernel in order to forward. */
	if (port->kind == PORT_PCI || !memcmp(&node->gateway_mac, &(struct ether_addr){0}, sizeof(node->gateway_mac)))
		return false;
	warnx("port %s: what is not for a service will be dropped, as %s", port->name, failure->text);
	return true;
}

bool ports_prepare(const struct node *node, struct node_setup *setup, struct failure *failure)
{
	if (!node->port_count) {
		const struct interface_list interfaces = interface_list();

		return failed(failure,
			      "the configuration names no port. This machine's interfaces: %s. Add lines like these:\n"
			      "node:\n  ports: [%s]",
			      interfaces.all, interfaces.first);
	}
	setup->steering = setup->unheard = -1;
	for (const struct port *port = node->ports; port < node->ports + node->port_count; port++) {
		struct port_setup *prepared = &setup->ports[setup->port_count++];

		*prepared = (struct port_setup){.kind = port->kind, .mtu = ETHERMTU, .tap = -1};
		snprintf(prepared->name, sizeof(prepared->name), "%s", port->name);
		if (port->kind == PORT_KERNEL ? !prepare_kernel_port(prepared, setup, failure)
					      : !prepare_dpdk_port(node, port->interface, prepared, failure))
			return failed_in_port(failure, prepared);
	}
	return true;
}
