#include "control/daemon/config_file.h"

#include "control/config/file.h"
#include "control/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

void config_file_init(struct config_file *file, const char *path)
{
	*file = (struct config_file){path_beside(path, basename(path)), PTHREAD_MUTEX_INITIALIZER};
}

static char *read_regular(const char *path, size_t most, size_t *length)
{
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		errno = ESPIPE;
		return NULL;
	}
	return file_read(path, most, length);
}

char *config_file_read(const struct config_file *file, size_t *length, struct failure *failure)
{
	char *text = read_regular(file->path, MAX_FILE_BYTES, length);

	if (!text)
		failure_set(failure, "cannot read %s: %s", file->path,
			    errno == ESPIPE ? "it is not a regular file" : strerror(errno));
	return text;
}

bool config_file_is_at(const struct config_file *file, const char *path)
{
	struct stat ours, theirs;

	return !stat(file->path, &ours) && !stat(path, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

static uint64_t digest_bytes(const char *text, size_t length, const char *key_path)
{
	size_t key_length;
	char *key = key_path ? read_regular(key_path, MAX_KEY_FILE_BYTES, &key_length) : NULL;
	const uint64_t digest = XXH3_64bits_withSeed(text, length, key ? XXH3_64bits(key, key_length) : 0);

	free(key);
	return digest;
}

void config_file_note(struct config_file *file, const char *text, size_t length, const struct revision *revision)
{
	const char *key_path = revision->config->hash_key_file;

	pthread_mutex_lock(&file->lock);
	free(file->key_path);
	file->key_path = key_path ? copy_text(key_path) : NULL;
	file->bytes_digest = digest_bytes(text, length, key_path);
	file->digest = revision->digest;
	pthread_mutex_unlock(&file->lock);
}

static bool recall(struct config_file *file, const char *text, size_t length, uint64_t *digest)
{
	pthread_mutex_lock(&file->lock);

	const bool known = file->bytes_digest == digest_bytes(text, length, file->key_path);

	*digest = file->digest;
	pthread_mutex_unlock(&file->lock);
	return known;
}

static bool parse(struct config_file *file, const char *text, size_t length, uint64_t *digest, struct failure *failure)
{
	struct mistakes mistakes = {0};
	const struct revision *revision = revision_create(config_parse(file->path, text, length, &mistakes));
	const bool valid = revision;

	if (valid) {
		config_file_note(file, text, length, revision);
		*digest = revision->digest;
	} else {
		failure_set(failure, "%s:%u:%u: %s", file->path, mistakes.items->line, mistakes.items->column,
			    mistakes.items->cause);
	}
	revision_release(revision);
	mistakes_free(&mistakes);
	return valid;
}

bool config_file_digest(struct config_file *file, uint64_t *digest, struct failure *failure)
{
	size_t length;
	char *text = config_file_read(file, &length, failure);
	const bool valid = text && (recall(file, text, length, digest) || parse(file, text, length, digest, failure));

	free(text);
	return valid;
}
