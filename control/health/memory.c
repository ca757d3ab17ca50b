#include "control/health/memory.h"

#include "control/daemon/log.h"
#include "control/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DRAFT "%s.new"

/* The first number must rise whenever a memo's fields change. */
static const uint64_t format = 1ul << 32 | sizeof(struct memo);

struct memory_file {
	uint64_t format;
	struct memo memos[];
};

static size_t size_for(size_t count)
{
	return sizeof(struct memory_file) + count * sizeof(struct memo);
}

int compare_keys(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

struct memory memory_recall(const char *path)
{
	const int file = open(path, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return (struct memory){0};

	const off_t size = lseek(file, 0, SEEK_END);
	const size_t count = size > 0 ? (size - 1) / sizeof(struct memo) : 0;
	const struct memory memory = {mmap(NULL, size_for(count), PROT_READ, MAP_PRIVATE, file, 0), count};

	close(file);
	if (memory.file == MAP_FAILED)
		return (struct memory){0};
	if ((size_t)size == size_for(count) && memory.file->format == format)
		return memory;
	memory_release(&memory);
	return (struct memory){0};
}

/* Its room is taken at once, as a full disk would otherwise be a signal at some later store. */
static void *map_draft(const char *path, size_t size)
{
	char *draft = format_text(DRAFT, path);
	const int file = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	void *bytes = file < 0 || (errno = posix_fallocate(file, 0, size))
			      ? MAP_FAILED
			      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (bytes == MAP_FAILED) {
		log_line("cannot write %s: %m; a restart of the control plane will forget the backends' health", draft);
		unlink(draft);
		unlink(path);
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}
	if (bytes == MAP_FAILED)
		abort(); /* out of memory */
	if (file >= 0)
		close(file);
	free(draft);
	return bytes;
}

struct memory memory_draft(const char *path, const uint64_t *keys, size_t count, const struct memory *last)
{
	const struct memory memory = {map_draft(path, size_for(count)), count};

	memory.file->format = format;
	for (size_t i = 0; i < count; i++) {
		const struct memo *known = memory_find(last, keys[i]);

		memory.file->memos[i] = known ? *known : (struct memo){keys[i]};
	}
	return memory;
}

void memory_commit(const char *path)
{
	char *draft = format_text(DRAFT, path);

	if (rename(draft, path) < 0)
		unlink(path);
	free(draft);
}

struct memo *memory_find(const struct memory *memory, uint64_t key)
{
	return memory->count ? bsearch(&key, memory->file->memos, memory->count, sizeof(struct memo), compare_keys)
			     : NULL;
}

void memory_release(const struct memory *memory)
{
	if (memory->file)
		munmap(memory->file, size_for(memory->count));
}
