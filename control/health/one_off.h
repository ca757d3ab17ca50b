/* Probes that are sent once, through a tunnel, and count for nothing in a backend's health. They ask only whether the
 * backend unwraps packets and has the service address, so a refusal is as good as a pass.
 * For the event loop's thread. */
#pragma once

#include "control/health/monitor.h"
#include "control/health/probes/probe.h"
#include "control/health/timer_wheel.h"

struct one_off {
	struct probe probe; /* the caller sets its type, port and path */
	struct result result;
	struct timer timer;
	struct one_off_batch *batch;
};

struct one_off_batch {
	struct one_off *items;
	size_t count;
	void (*done)(void *context); /* once all have their results */
	void *context;

	struct monitor *monitor;
	size_t unfinished;
};

void one_off_start(struct monitor *monitor, struct one_off_batch *batch);
