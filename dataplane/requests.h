/* Answers the control side's requests, on the main thread. */
#pragma once

#include <stdbool.h>

/* Returns when the other end closes the socket. */
void serve_requests(int socket, bool verbose);
