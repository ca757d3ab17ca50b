/* Notices to systemd, as in sd_notify(3). Without $NOTIFY_SOCKET they do nothing. A notice is one datagram, which is
 * not worth loading libsystemd and its five libraries into every command. */
#pragma once

#include <time.h>

void service_manager_tell(const char *notice);

/* Only the first call tells. For one thread. */
void service_manager_ready(void);

/* How often to tell WATCHDOG=1, or NULL if nothing waits for it. */
const struct timespec *service_manager_watchdog(void);
