/* Which cores the calling thread runs on. */
#pragma once

#include <sched.h>
#include <stdbool.h>

static inline cpu_set_t cores_allowed(void)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	sched_getaffinity(0, sizeof(cores), &cores);
	return cores;
}

static inline int cores_last(const cpu_set_t *cores)
{
	int last = CPU_SETSIZE - 1;

	while (last && !CPU_ISSET(last, cores))
		last--;
	return last;
}

static inline bool cores_move_to(int core)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	CPU_SET(core, &cores);
	return !sched_setaffinity(0, sizeof(cores), &cores);
}

static inline void cores_restore(const cpu_set_t *cores)
{
	sched_setaffinity(0, sizeof(*cores), cores);
}
