#include "control/network/kernel_news.h"

#include "control/memory.h"

#include <errno.h>
#include <stdlib.h>

enum {
	QUEUE_BYTES = 8 << 20,
	DATAGRAM_BYTES = 32768,
	DATAGRAMS_A_TURN = 1024, /* so that a storm leaves the loop time for other things */
};

struct kernel_news {
	struct mnl_socket *socket;
	struct event *readable;
	kernel_news_reader *reader;
	void *context;
};

static void receive(evutil_socket_t descriptor, short what, void *context)
{
	const struct kernel_news *news = context;
	_Alignas(struct nlmsghdr) char datagram[DATAGRAM_BYTES];

	(void)what;
	for (unsigned i = 0; i < DATAGRAMS_A_TURN; i++) {
		int size = mnl_socket_recvfrom(news->socket, datagram, sizeof(datagram));

		if (size < 0 && errno == EAGAIN)
			return;
		if (size < 0) {
			/* What is still queued is older than what was lost, and would undo the fresh reading. */
			while (recv(descriptor, NULL, 0, 0) >= 0)
				;
			news->reader(NULL, news->context);
			return;
		}
		for (const struct nlmsghdr *message = (void *)datagram; mnl_nlmsg_ok(message, size);
		     message = mnl_nlmsg_next(message, &size))
			news->reader(message, news->context);
	}
}

static bool subscribe(struct mnl_socket *socket, const int *groups)
{
	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		return false;
	/* Without the privilege for this, overruns merely come sooner. */
	setsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
	for (; *groups != RTNLGRP_NONE; groups++)
		if (mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &(int){*groups}, sizeof(int)))
			return false;
	return true;
}

struct kernel_news *kernel_news_open(struct event_base *loop, const int *groups, kernel_news_reader *reader,
				     void *context, struct failure *failure)
{
	struct kernel_news *news = allocate(1, sizeof(*news));

	news->reader = reader;
	news->context = context;
	news->socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (!subscribe(news->socket, groups)) {
		failure_set(failure, "cannot follow the kernel's network settings by netlink: %s", strerror(errno));
		kernel_news_close(news);
		return NULL;
	}
	news->readable = event_new(loop, mnl_socket_get_fd(news->socket), EV_READ | EV_PERSIST, receive, news);
	event_add(news->readable, NULL);
	return news;
}

void kernel_news_close(struct kernel_news *news)
{
	if (!news)
		return;
	if (news->readable)
		event_free(news->readable);
	if (news->socket)
		mnl_socket_close(news->socket);
	free(news);
}

int kernel_dump(uint16_t type, size_t header_size, mnl_cb_t reader, void *context, size_t *count)
{
	static const struct ifinfomsg longest_header;
	struct netlink_room room;
	const struct nlmsghdr *question = netlink_question(&room, type, NLM_F_DUMP, &longest_header, header_size);
	int error;

	do {
		*count = 0;
		error = netlink_ask(question, reader, context);
	} while (error == -EINTR);
	return error;
}

const struct nlattr *attribute_within(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attribute;

	if (nest)
		mnl_attr_for_each_nested (attribute, nest)
			if (mnl_attr_get_type(attribute) == type)
				return attribute;
	return NULL;
}
