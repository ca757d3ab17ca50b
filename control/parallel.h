/* Jobs that do not depend on each other, shared out among threads. */
#pragma once

#include <stddef.h>

/* Calls job with each index below count, and returns when all are done. It leaves busy_cores of the cores to others,
 * and a few jobs to the calling thread alone. */
void run_in_parallel(void (*job)(const void *context, size_t index), const void *context, size_t count,
		     unsigned busy_cores);
