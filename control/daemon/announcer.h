/* Whether this balancer is ready, and telling the network so. */
#pragma once

#include "control/daemon/builder.h"

/* Any thread may call these two. The first returns NULL if it is ready. */
const char *why_not_ready(const struct sight *sight);
bool port_is_up(const struct sight *sight, const struct view *view, unsigned port);

struct announcer;

/* And this: how many addresses and prefixes are announced. */
size_t announcer_count(const struct announcer *announcer);

/* The rest is for the event loop's thread. */
struct announcer *announcer_create(struct event_base *loop, const struct node *node, struct failure *failure);

/* Announces the addresses of the services that forward, while ready and serving, in the way that node.announce says. */
void announcer_follow(struct announcer *announcer, const struct sight *sight, bool serve);
