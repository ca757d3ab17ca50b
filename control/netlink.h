/* One question to the kernel's routing netlink and its answer, over libmnl.
 *
 * Each question has a socket of its own, so there is no state: any thread may ask, and so may a reader of an answer. */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

/* Room for a question with a few attributes. */
struct netlink_room {
	_Alignas(struct nlmsghdr) char bytes[1024];
};

/* Starts a question with its fixed header, such as a struct rtmsg. Add attributes with mnl_attr_put(). */
struct nlmsghdr *netlink_question(struct netlink_room *room, uint16_t type, uint16_t flags, const void *header,
				  size_t size);

/* Gives each message of the answer to reader, which may be NULL. Returns 0 or a negative errno; -EINTR means that what
 * was being dumped changed meanwhile. */
int netlink_ask(const struct nlmsghdr *question, mnl_cb_t reader, void *context);

/* The same for a run of questions, which share a socket, as making one costs more than most answers do. *line starts
 * as NULL, and reader must take the whole answer. Without NLM_F_ACK, that is one message. */
int netlink_ask_by(struct mnl_socket **line, const struct nlmsghdr *question, mnl_cb_t reader, void *context);
void netlink_hang_up(struct mnl_socket **line);

/* The attribute of this type after a fixed header of this size, or NULL. */
const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type);
