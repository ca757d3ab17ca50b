/* What `run` checks before it changes anything, and so `doctor` too. A failure that has a command for its cure ends
 * with "run: COMMAND". */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/failure.h"

#include <limits.h>

#define PCI_DEVICES "/sys/bus/pci/devices"
#define XDP_TAKEN                                                                                                      \
	"it already has an XDP program, perhaps another Halbach's; stop what attached it, or run: ip link set dev %s " \
	"xdp off"

/* Fills in the cores and the count of workers. */
bool choose_cores(const struct node *node, struct node_setup *setup, struct failure *failure);

bool check_some_port(const struct node *node, struct failure *failure);

/* Starts the setup of one of node.ports, or of each of its members. The failure does not name the port. */
bool check_port(const struct node *node, unsigned index, struct node_setup *setup, struct failure *failure);

/* The driver of the device in this folder of sysfs, as a part of link; or NULL. */
const char *pci_driver(const char *folder, char link[PATH_MAX]);

/* Whether the port is a packet socket on a kernel interface, and on which. */
bool packet_socket_interface(const char *port, char interface[IFNAMSIZ]);
