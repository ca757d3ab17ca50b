#include "dataplane/eal.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_mbuf.h>
#include <sched.h>
#include <stdlib.h>

static bool start(int count, char **arguments, bool verbose, struct failure *failure)
{
	static char log[1 << 16];
	FILE *stream = verbose ? stderr : fmemopen(log, sizeof(log) - 1, "w");

	rte_openlog_stream(stream);
	if (rte_eal_init(count, arguments) >= 0)
		return true;
	fputs(log, stderr);
	return failed(failure, "DPDK did not start: %s", rte_strerror(rte_errno));
}

bool eal_start_bare(bool verbose, struct failure *failure)
{
	char lcores[32];
	char *arguments[] = {"halbach-dataplane", "--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "-m", "16",
			     "--lcores",	  lcores};
	cpu_set_t cores;

	snprintf(lcores, sizeof(lcores), "0@%d", sched_getcpu());
	/* DPDK makes a run-time folder that it then has no use for, unless it cannot. */
	setenv("RUNTIME_DIRECTORY", "/dev/null", true);
	sched_getaffinity(0, sizeof(cores), &cores);
	if (!start(RTE_DIM(arguments), arguments, verbose, failure))
		return false;
	sched_setaffinity(0, sizeof(cores), &cores);
	return true;
}

struct rte_mempool *eal_create_pool(const char *name, unsigned count, struct failure *failure)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(name, count, RTE_MEMPOOL_CACHE_MAX_SIZE, 0,
							   RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	if (!pool)
		failure_set(failure, "cannot make %u packet buffers: %s; is DPDK's librte-mempool-ring installed?",
			    count, rte_strerror(rte_errno));
	return pool;
}
