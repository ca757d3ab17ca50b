#include "control/parallel.h"

#include "dataplane/contract/cores.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 8, LEAST_JOBS_EACH = 8 };

struct jobs {
	void (*job)(const void *context, size_t index);
	const void *context;
	size_t count;
	atomic_size_t next;
};

static void *work(void *context)
{
	struct jobs *jobs = context;

	for (size_t index; (index = jobs->next++) < jobs->count;)
		jobs->job(jobs->context, index);
	return NULL;
}

void run_in_parallel(void (*job)(const void *context, size_t index), const void *context, size_t count,
		     unsigned busy_cores)
{
	const cpu_set_t cores = cores_allowed();
	struct jobs jobs = {job, context, count};
	pthread_t helpers[MOST_THREADS];
	unsigned started = 0;

	for (size_t threads = 2; threads <= MOST_THREADS; threads++)
		if (threads + busy_cores <= (size_t)CPU_COUNT(&cores) && threads * LEAST_JOBS_EACH <= count)
			started += !pthread_create(&helpers[started], NULL, work, &jobs);
	work(&jobs);
	while (started)
		pthread_join(helpers[--started], NULL);
}
