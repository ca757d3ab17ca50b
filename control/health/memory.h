/* What is known of the backends' health lives in a mapped file, so that the next control plane knows it too, however
 * this one ends, and nothing is ever saved. For the event loop's thread. */
#pragma once

#include "control/health/agent.h"

/* What is remembered of one backend of one service. */
struct course {
	struct pace pace;
	bool usable;
	int64_t warming_since;
	/* As last logged. */
	uint8_t demerit;
	enum backend_state agent_state;
};

struct memo {
	uint64_t key;
	bool known; /* otherwise the rest is zero, and for its owner to start */
	union {
		struct record record;
		struct testimony testimony;
		struct course course;
	};
};

/* Empty when zeroed. */
struct memory {
	struct memory_file *file;
	size_t count;
};

/* Empty if there is no such file, or it is of another release. */
struct memory memory_recall(const char *path);

/* One with a memo for each key, as the last has it. The keys are in order, and none comes twice. It takes the place of
 * the last one's file only at memory_commit(). */
struct memory memory_draft(const char *path, const uint64_t *keys, size_t count, const struct memory *last);
void memory_commit(const char *path);

/* NULL if there is none. */
struct memo *memory_find(const struct memory *memory, uint64_t key);

void memory_release(const struct memory *memory);

/* For qsort() and bsearch(), of whatever starts with a key. */
int compare_keys(const void *left, const void *right);
