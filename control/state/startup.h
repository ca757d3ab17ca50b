/* Which configuration a balancer starts with. Nothing here writes to the disk. */
#pragma once

#include "control/state/orders.h"

/* The file's if it is valid and has changed since it was last read, and otherwise the stored one; less its services.
 * Returns NULL once it has printed why there is neither. */
const struct revision *startup_node(const char *path);

struct startup {
	struct orders *orders;
	bool from_file; /* the configuration is new to the stored state */
	bool unstored;	/* the orders are not as they are stored */
};

/* The same choice, with the rest of the stored orders, and with its reasons in the log. folder is given after a crash:
 * what is stored there then runs, whatever the file says. The orders are NULL once it has printed why there are none.
 */
struct startup startup_orders(const char *path, const char *folder);
