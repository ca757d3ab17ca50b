#include "dataplane/ports/tap.h"

#include <linux/if_tun.h>
#include <net/if_arp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Workers may not wake the thread, so it looks at their ring this often. */
enum { IDLE_MILLISECONDS = 1, BATCH = 32 };

static bool write_to_kernel(struct tap_thread *thread)
{
	struct rte_mbuf *mbufs[BATCH];
	const unsigned count = rte_ring_dequeue_burst(thread->to_kernel, (void **)mbufs, BATCH, NULL);

	for (unsigned i = 0; i < count; i++) {
		/* e1000 splits a jumbo frame even if one buffer has room for it. */
		rte_pktmbuf_linearize(mbufs[i]);
		/* What a device that is down refuses is in its own counters. */
		(void)!write(thread->ports[mbufs[i]->port].setup->tap, rte_pktmbuf_mtod(mbufs[i], void *),
			     mbufs[i]->data_len);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

static bool read_from_kernel(struct port *port)
{
	for (unsigned count = 0;; count++) {
		struct rte_mbuf *mbuf =
			count < BATCH && !rte_ring_full(port->from_kernel) ? rte_pktmbuf_alloc(port->pool) : NULL;
		const ssize_t size =
			mbuf ? read(port->setup->tap, rte_pktmbuf_mtod(mbuf, void *), rte_pktmbuf_tailroom(mbuf)) : -1;

		if (size <= 0 || size > rte_pktmbuf_tailroom(mbuf)) {
			rte_pktmbuf_free(mbuf);
			return count;
		}
		mbuf->pkt_len = mbuf->data_len = size;
		rte_ring_enqueue(port->from_kernel, mbuf);
	}
}

static void *carry(void *context)
{
	struct tap_thread *thread = context;
	struct pollfd taps[MAX_PORTS];

	for (unsigned i = 0; i < thread->port_count; i++)
		taps[i] = (struct pollfd){.fd = thread->ports[i].setup->tap, .events = POLLIN};
	for (bool busy = false; __atomic_load_n(&thread->running, __ATOMIC_RELAXED);) {
		const bool readable = poll(taps, thread->port_count, busy ? 0 : IDLE_MILLISECONDS) > 0;

		busy = write_to_kernel(thread);
		for (unsigned i = 0; i < thread->port_count; i++)
			busy |= taps[i].revents && read_from_kernel(&thread->ports[i]);
		/* The port is not sending, or the device is gone. */
		if (readable && !busy)
			poll(NULL, 0, IDLE_MILLISECONDS);
	}
	return NULL;
}

static bool present(const struct port *port, int control, struct failure *failure)
{
	struct ifreq request = {0};

	if (ioctl(port->setup->tap, TUNGETIFF, &request) < 0 || ioctl(control, SIOCGIFHWADDR, &request) < 0)
		return failed(failure, "its TAP device is gone: %m");
	/* Setting the address, even to what it is, makes the kernel forget its neighbours. */
	if (memcmp(request.ifr_hwaddr.sa_data, &port->mac, sizeof(port->mac)) != 0) {
		memcpy(request.ifr_hwaddr.sa_data, &port->mac, sizeof(port->mac));
		/* Some virtual devices have no address, and then the TAP device keeps its own. */
		ioctl(control, SIOCSIFHWADDR, &request);
	}
	if (ioctl(control, SIOCGIFFLAGS, &request) < 0)
		return failed(failure, "cannot read the flags of %s: %m", request.ifr_name);
	request.ifr_flags |= IFF_UP;
	return !ioctl(control, SIOCSIFFLAGS, &request) || failed(failure, "cannot bring %s up: %m", request.ifr_name);
}

bool tap_start(struct tap_thread *thread, struct failure *failure)
{
	const int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool needed = false, presented = true;

	for (const struct port *port = thread->ports; presented && port < thread->ports + thread->port_count; port++) {
		needed |= port->setup->tap >= 0;
		presented =
			port->setup->tap < 0 || present(port, control, failure) || failed_in_port(failure, port->setup);
	}
	close(control);
	if (!presented || !needed)
		return presented;
	thread->running = true;
	const int error = pthread_create(&thread->id, NULL, carry, thread);
	if (error)
		thread->running = false;
	return !error || failed(failure, "cannot start a thread: %s", strerror(error));
}

void tap_stop(struct tap_thread *thread)
{
	if (__atomic_exchange_n(&thread->running, false, __ATOMIC_RELAXED))
		pthread_join(thread->id, NULL);
}

void tap_follow_link(const struct port *port)
{
	if (port->setup->tap >= 0)
		ioctl(port->setup->tap, TUNSETCARRIER, &(int){port_link_is_up(port)});
}
