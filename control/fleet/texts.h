/* Texts of any length in etcd, in parts that fit a request. A text never changes, and lies under
 * KIND/REVISION-DIGEST/PART, so that two writers cannot spoil each other's, and old ones go with one deletion. */
#pragma once

#include "control/fleet/etcd.h"

struct text_name {
	int64_t revision; /* that it was written for */
	uint64_t digest;
	size_t size;
};

/* All but the last part are put at once. That one is added to the operations of a transaction. */
bool text_write(struct etcd *etcd, const char *kind, int64_t revision, const char *text, json_t *operations,
		struct text_name *name, struct failure *failure);

/* For free(), or NULL. */
char *text_read(struct etcd *etcd, const char *kind, struct text_name name, struct failure *failure);

/* The operation that deletes those written for revisions before this one. */
json_t *texts_deletion(const struct etcd *etcd, const char *kind, int64_t revision);

json_t *text_name_encode(struct text_name name);
bool text_name_decode(json_t *encoded, struct text_name *name);
