/* What the C benchmarks share. They print a figure a line, for tools/bench/run to read. */
#pragma once

#include <stdio.h>
#include <time.h>

/* CPU time, as on a busy machine a large fill never runs undisturbed. */
static inline double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

#define print_figure(value, unit, what, ...) printf(what "\t%g\t%s\n", __VA_ARGS__, (double)(value), unit)
