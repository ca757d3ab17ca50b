/* The file that the balancer was started with, which it reads only when told to, but tells `status` about. Any thread
 * but the event loop's may call anything here. */
#pragma once

#include "control/state/revision.h"
#include "dataplane/contract/failure.h"

#include <pthread.h>

struct config_file {
	char *path;
	/* What the file last meant, so that it is parsed again only if its bytes or its key's have changed. */
	pthread_mutex_t lock;
	uint64_t bytes_digest;
	char *key_path;
	uint64_t digest;
};

void config_file_init(struct config_file *file, const char *path);

/* The contents for free(), or NULL. Unlike file_read(), it never waits on a pipe. */
char *config_file_read(const struct config_file *file, size_t *length, struct failure *failure);

/* Whether path leads to this file. */
bool config_file_is_at(const struct config_file *file, const char *path);

/* Notes what these contents of the file mean. */
void config_file_note(struct config_file *file, const char *text, size_t length, const struct revision *revision);

/* The digest of the revision that the file holds now. The failure is its first mistake. */
bool config_file_digest(struct config_file *file, uint64_t *digest, struct failure *failure);
