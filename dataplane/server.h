/* The main thread's loop. It answers the process that started it and, once ports are open, a control plane that
 * connects; and it keeps the clock. */
#pragma once

#include <stdbool.h>

/* Returns when the other end closes the socket. */
void serve_requests(int socket, bool verbose);
