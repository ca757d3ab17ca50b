/* Two fresh network namespaces for each test, joined by three links, and a next_hops that follows the near one.
 *
 *   near                                 far
 *   eth0  192.0.2.2   2001:db8:a::2      far0  192.0.2.1, .11, .12   2001:db8:a::1, ::11   02:00:00:00:0a:01
 *   eth1  192.0.2.130 2001:db8:b::2      far1  192.0.2.129           2001:db8:b::1         02:00:00:00:0b:01
 *   eth9  192.0.2.194                    far9  192.0.2.193
 *
 * eth0 and eth1 are the ports. */
#pragma once

#include "control/network/next_hops.h"
#include "tests/unit/testing.h"

#include <time.h>

#define IN_NAMESPACES(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

/* What meson takes for a skipped test. */
enum { SKIPPED = 77 };

struct rig {
	struct event_base *loop;
	struct next_hops *next_hops;
	struct config config;
	struct service service;
	unsigned changes;
	int near, far;
};

extern struct rig rig;

/* Says why, if not. */
bool rig_is_possible(void);
int rig_open(void **state);
int rig_close(void **state);

/* Each runs a shell script that must succeed. */
void near(const char *script);
void far(const char *script);

struct address parsed(const char *text);

/* Follows count backends, from this address upwards. */
void follow(const char *first, unsigned count);
const struct reach *reach_at(unsigned number);

/* Such as "port 0 to 2:0:0:0:a:1 from 192.0.2.2 mtu 1500", or the reason, after "pending: " if it is. */
const char *describe(unsigned number);

/* Runs the loop until it is so. Failing takes long, and only stands for a hang. */
#define AWAIT(condition)                                             \
	do {                                                         \
		for (const time_t since = time(NULL); !(condition);) \
			rig_turn(since, #condition);                 \
	} while (0)
#define AWAIT_REACH(text) AWAIT(!strcmp(describe(0), text))

void rig_turn(time_t since, const char *awaited);

/* Returns once all news of links, addresses and neighbours so far has been heard. It adds or removes 203.0.113.99. */
void catch_up(void);
