/* What is known of the backends' health lives in a mapped file, so that the next control plane knows it too, however
 * this one ends, and nothing is ever saved. For the event loop's thread. */
#pragma once

#include "control/health/agent.h"

/* What is remembered of one backend of one service. */
struct backend_history {
	struct slowness slowness;
	bool usable;
	int64_t warming_since;
	/* As last logged. */
	uint8_t penalty;
	enum backend_state agent_state;
};

struct health_entry {
	uint64_t key;
	bool known; /* otherwise the rest is zero, and for its owner to start */
	union {
		struct record record;
		struct agent_report report;
		struct backend_history history;
	};
};

/* Empty when zeroed. */
struct health_file {
	struct file_layout *layout;
	size_t count;
};

/* Empty if there is no such file, or it is of another release. */
struct health_file health_file_recall(const char *path);

/* One with an entry for each key, as the last has it. The keys are in order, and none comes twice. It takes the place
 * of the last one's file only at health_file_commit(). */
struct health_file health_file_draft(const char *path, const uint64_t *keys, size_t count,
				     const struct health_file *last);
void health_file_commit(const char *path);

enum entry_kind { ENTRY_RECORD, ENTRY_REPORT, ENTRY_HISTORY };

/* The file has no checksum, as it changes all the time. So this makes an entry unknown if it holds what none can. */
void health_entry_vet(struct health_entry *entry, enum entry_kind kind);

/* NULL if there is none. */
struct health_entry *health_file_find(const struct health_file *file, uint64_t key);

void health_file_release(const struct health_file *file);

/* For qsort() and bsearch(), of whatever starts with a key. */
int compare_keys(const void *left, const void *right);
