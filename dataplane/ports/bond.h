/* A kernel bond as a port. AF_XDP cannot bind to one, so each member is a port of the data plane's own. The kernel
 * still watches the links and speaks LACP; packets leave by the members that it would send by. For the main thread. */
#pragma once

#include "dataplane/ports/port.h"

/* Brings the lanes of ports[index] up to date, if that is a bond's first member. */
void bond_follow(struct port *ports, unsigned port_count, unsigned index);
