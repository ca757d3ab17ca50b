/* Messages between the two processes, over a Unix socket of sequenced packets.
 *
 * The control side asks and the data plane answers, in order, each request with one DONE or REFUSED; a long one may
 * send PROGRESS and TRACE first. What is large travels as an attached, sealed memory file. */
#pragma once

#include "dataplane/contract/failure.h"
#include "dataplane/contract/mirror.h"
#include "dataplane/contract/node.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Raise this with any change to a layout in this folder. */
enum { MESSAGE_VERSION = 1, MAX_TRACES = 512, NO_ATTACHMENT = -1 };

enum message_kind {
	MESSAGE_REFUSED, /* refusal */
	MESSAGE_DONE,
	MESSAGE_PROGRESS, /* progress */
	MESSAGE_TRACE,	  /* traces */

	MESSAGE_START,	       /* start: comes first, for replay and bench */
	MESSAGE_OPEN_PORTS,    /* node: comes first, for live traffic */
	MESSAGE_STATUS,	       /* answered with status */
	MESSAGE_FIND_FLOW,     /* flow; answered with tracking */
	MESSAGE_COMMIT,	       /* attached: a transaction */
	MESSAGE_REPORT,	       /* reporting; attached to the answer: a report */
	MESSAGE_READ_CAPTURE,  /* name; attached: the input */
	MESSAGE_WRITE_CAPTURE, /* name; attached: the output */
	MESSAGE_REPLAY,	       /* replay; answered with progress */
	MESSAGE_BENCH,	       /* bench, and attached: its targets; answered with timing */
	MESSAGE_MIRROR,	       /* mirror; attached to the answer: its window */
	MESSAGE_KIND_COUNT,
};

struct start {
	uint32_t workers;
	uint32_t flows; /* of each worker */
};

struct reporting {
	uint8_t count_flows; /* an enum flow_count */
};

struct tracking {
	uint8_t tracked;
	uint8_t established; /* as opposed to on probation, or closing */
	uint16_t worker;
	uint16_t backend; /* its place in the last transaction */
	uint8_t guessed;  /* its TCP packets carry hops, if their slot has any */
	uint8_t choice;	  /* for a new flow: CHOICE_SPLIT or CHOICE_OVERLOADED if it would leave its slot, and then: */
	uint16_t instead; /* the place of the backend that would get it */
};

struct replay {
	int64_t until; /* stop ahead of the first packet this many nanoseconds after the capture's first */
	uint8_t trace;
};

struct progress {
	uint64_t packets;
	uint64_t bytes; /* of the file */
	uint8_t ended;
};

/* Where a benchmark's flows go, in turn. */
struct target {
	struct address address;
	uint8_t protocol;
	uint16_t port;
};

enum traffic {
	TRAFFIC_SMALLEST, /* the smallest frames of each target's protocol */
	TRAFFIC_QUIC,	  /* short headers, whose IDs name each of the service's servers in turn, by its first config */
	TRAFFIC_FRAGMENTS, /* UDP datagrams in two fragments */
	TRAFFIC_MIXED,	   /* many sizes, connections that open and close, and some of everything else */
};

struct bench {
	uint32_t flows; /* 0: every packet opens a new one */
	uint32_t milliseconds;
	uint8_t shuffled;
	uint8_t traffic;
};

struct timing {
	double nanoseconds; /* a packet */
	uint64_t packets;
	uint32_t isa;
	uint32_t core;
};

struct message {
	size_t size; /* of the body */
	int attachment;
	/* Only what follows is sent. Version, kind and a refusal keep their place in every version. */
	_Alignas(8) uint32_t version;
	uint32_t kind;
	union {
		char body;
		struct failure refusal;
		char name[256]; /* of a file, for messages */
		struct start start;
		struct node_setup node;
		struct dataplane_status status;
		struct flow flow;
		struct tracking tracking;
		struct reporting reporting;
		struct replay replay;
		struct progress progress;
		struct bench bench;
		struct timing timing;
		struct mirror_request mirror;
		struct trace traces[MAX_TRACES];
	};
};

union attachment_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* The attachment stays open here. */
static inline bool message_send(int socket, enum message_kind kind, const void *body, size_t size, int attachment,
				struct failure *failure)
{
	uint32_t head[] = {MESSAGE_VERSION, kind};
	struct iovec pieces[] = {{head, sizeof(head)}, {(void *)body, size}};
	union attachment_room room = {0};
	struct msghdr packet = {.msg_iov = pieces, .msg_iovlen = 2};

	if (attachment != NO_ATTACHMENT) {
		room.header.cmsg_len = CMSG_LEN(sizeof(int));
		room.header.cmsg_level = SOL_SOCKET;
		room.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&room.header), &attachment, sizeof(int));
		packet.msg_control = &room;
		packet.msg_controllen = sizeof(room);
	}
	if (TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0)
		return failed(failure, "the other process has gone: %m");
	return true;
}

/* The caller closes the attachment. A body shorter than its kind needs reads as zeros. */
static inline bool message_receive(int socket, struct message *message, struct failure *failure)
{
	const size_t head_size = offsetof(struct message, body) - offsetof(struct message, version);
	struct iovec piece = {&message->version, sizeof(*message) - offsetof(struct message, version)};
	union attachment_room room;
	struct msghdr packet = {
		.msg_iov = &piece, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = CMSG_LEN(sizeof(int))};

	memset(message, 0, sizeof(*message));
	message->attachment = NO_ATTACHMENT;
	const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));
	if (size < (ssize_t)head_size)
		return failed(failure, "the other process has gone");
	if (CMSG_FIRSTHDR(&packet) && room.header.cmsg_type == SCM_RIGHTS)
		memcpy(&message->attachment, CMSG_DATA(&room.header), sizeof(int));
	message->size = size - head_size;
	return true;
}

/* A memory file, mapped. */
struct parcel {
	int file;
	void *bytes;
	size_t size;
};

static inline void parcel_close(struct parcel *parcel)
{
	if (parcel->bytes)
		munmap(parcel->bytes, parcel->size);
	if (parcel->file >= 0)
		close(parcel->file);
	*parcel = (struct parcel){.file = NO_ATTACHMENT};
}

static inline bool parcel_map(struct parcel *parcel, int protection, struct failure *failure)
{
	/* Linux before 6.7 refuses any shared mapping of a sealed file. */
	const int sharing = protection & PROT_WRITE ? MAP_SHARED : MAP_PRIVATE;
	void *bytes = mmap(NULL, parcel->size, protection, sharing | MAP_POPULATE, parcel->file, 0);

	if (bytes == MAP_FAILED) {
		failure_set(failure, "cannot share %zu bytes of memory: %m", parcel->size);
		parcel_close(parcel);
		return false;
	}
	parcel->bytes = bytes;
	return true;
}

/* A parcel of zeros, to fill in and seal. */
static inline bool parcel_create(struct parcel *parcel, size_t size, struct failure *failure)
{
	*parcel = (struct parcel){.file = memfd_create("halbach", MFD_CLOEXEC | MFD_ALLOW_SEALING), .size = size};
	if (parcel->file < 0 || ftruncate(parcel->file, size) < 0) {
		failure_set(failure, "cannot make a memory file of %zu bytes: %m", size);
		parcel_close(parcel);
		return false;
	}
	return parcel_map(parcel, PROT_READ | PROT_WRITE, failure);
}

enum { PARCEL_SEALS = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW };

/* Unmaps it, and returns the file to attach. parcel_open() refuses it if sealing failed. */
static inline int parcel_seal(struct parcel *parcel)
{
	munmap(parcel->bytes, parcel->size);
	parcel->bytes = NULL;
	fcntl(parcel->file, F_ADD_SEALS, PARCEL_SEALS);
	return parcel->file;
}

/* Takes over a message's attachment, of at least `least` bytes. The seals mean that what was checked cannot change. */
static inline bool parcel_open(struct parcel *parcel, struct message *message, size_t least, struct failure *failure)
{
	const int seals = fcntl(message->attachment, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || (seals & PARCEL_SEALS) != PARCEL_SEALS || fstat(message->attachment, &status) < 0 ||
	    (size_t)status.st_size < least)
		return failed(failure, "a message came without the sealed memory file that it needs");
	*parcel = (struct parcel){.file = message->attachment, .size = status.st_size};
	message->attachment = NO_ATTACHMENT;
	return parcel_map(parcel, PROT_READ, failure);
}
