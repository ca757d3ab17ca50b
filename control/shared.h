/* What the daemon's threads share never changes once it is made, and is freed by the last of them to let go. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The first member of such a thing. Zeroed, it has one holder. */
struct shared {
	atomic_uint other_holders;
};

/* Returns thing, which may be NULL. */
static inline void *shared_hold(const void *thing)
{
	if (thing)
		atomic_fetch_add(&((struct shared *)thing)->other_holders, 1);
	return (void *)thing;
}

/* Returns thing if the caller was its last holder and must free it, or else NULL. */
static inline void *shared_let_go(const void *thing)
{
	return thing && !atomic_fetch_sub(&((struct shared *)thing)->other_holders, 1) ? (void *)thing : NULL;
}
