/* How much memory the buffers of live ports take, and whether hugepages can give it. `doctor` must know without DPDK.
 */
#pragma once

#include "dataplane/contract/node.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	QUEUE_SIZE = 2048,
	USUAL_VIRTUAL_QUEUES = 4,
	RING_SIZE = 1024,
	RING_SLACK = 128,    /* a burst */
	WORKER_SLACK = 2048, /* fragments that wait */
	CACHE_SIZE = 512,
	HEADROOM_SIZE = 128,
	LEAST_BUFFER_SIZE = HEADROOM_SIZE + 2048,
	FRAME_OVERHEAD = ETHER_HDR_LEN + 2 * 4 + ETHER_CRC_LEN, /* with two tags */
	XDP_HEADROOM_SIZE = 256,				/* besides DPDK's */
	/* Intel's NICs use a buffer only up to a multiple of this, and would put the rest of a frame in a second. */
	NIC_BUFFER_UNIT = 1024,
	OBJECT_OVERHEAD = 512,
	DPDK_OWN_BYTES = 16 << 20,
};

/* Memory is reserved before a virtual device can say how many queues it has. If it has more, each is shorter. */
static inline unsigned full_queues(const struct port_setup *port, const struct node_setup *setup)
{
	if (port->kind == PORT_KERNEL)
		return port->queue_count;
	return MAX(setup->worker_count, port->kind == PORT_VIRTUAL ? USUAL_VIRTUAL_QUEUES : 1u);
}

/* Any port's mbufs can end up waiting in any other's queues, so one count serves for every pool. */
static inline unsigned mbufs_needed(const struct node_setup *setup)
{
	const unsigned rings = setup->worker_count + 2 * setup->port_count + 1;
	unsigned queue_count = 0;

	for (unsigned i = 0; i < setup->port_count; i++)
		queue_count += full_queues(&setup->ports[i], setup);
	return queue_count * 2 * QUEUE_SIZE + rings * (RING_SIZE + RING_SLACK) +
	       (setup->worker_count + 1) * 2 * CACHE_SIZE + setup->worker_count * WORKER_SLACK;
}

/* Every frame fits one mbuf. */
static inline unsigned buffer_size(const struct node_setup *setup)
{
	unsigned size = LEAST_BUFFER_SIZE;

	for (const struct port_setup *port = setup->ports; port < setup->ports + setup->port_count; port++) {
		const unsigned frame = FRAME_OVERHEAD + port->mtu;
		const unsigned room = port->kind == PORT_PCI ? roundup(frame, (unsigned)NIC_BUFFER_UNIT)
							     : roundup(XDP_HEADROOM_SIZE + frame, 64u);

		size = MAX(size, HEADROOM_SIZE + room);
	}
	return size;
}

/* At most what DPDK will be asked for. */
static inline size_t buffers_bytes(const struct node_setup *setup)
{
	return DPDK_OWN_BYTES + (size_t)mbufs_needed(setup) * (buffer_size(setup) + OBJECT_OVERHEAD);
}

static inline size_t free_hugepage_bytes(void)
{
	static const char folder[] = "/sys/kernel/mm/hugepages/hugepages-";
	size_t bytes = 0;
	glob_t files;

	if (glob("/sys/kernel/mm/hugepages/hugepages-*kB/free_hugepages", 0, NULL, &files))
		return 0;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		char count[32] = "0";

		if (file && fgets(count, sizeof(count), file))
			bytes += strtoul(count, NULL, 10) * strtoul(files.gl_pathv[i] + sizeof(folder) - 1, NULL, 10)
				 << 10;
		if (file)
			fclose(file);
	}
	globfree(&files);
	return bytes;
}

static inline bool hugepages_suffice(size_t bytes, struct failure *failure)
{
	const size_t available = free_hugepage_bytes(), megabytes = (bytes >> 20) + 1;

	return available >= bytes || failed(failure,
					    "it needs %zu MB of hugepages, and %zu MB are free; run: "
					    "sysctl vm.nr_hugepages=$(($(cat /proc/sys/vm/nr_hugepages) + %zu))",
					    megabytes, available >> 20, (megabytes - (available >> 20)) / 2 + 1);
}
