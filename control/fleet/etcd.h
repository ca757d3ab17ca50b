/* A client of etcd's JSON gateway. Its calls wait, so it is not for the event loop; each client is for one thread.
 *
 * Keys are given without the fleet's prefix, and one that ends in a slash stands for all that begin with it. A member
 * that fails is left for the next, by all of the process's clients. */
#pragma once

#include "control/config/config.h"

#include <jansson.h>

/* etcd refuses a request of over 1.5 MiB by default. One with three values of this size is safely below that. */
enum { MAX_VALUE_BYTES = 448 << 10 };

struct etcd;

/* It connects when first used. The settings must outlive it. */
struct etcd *etcd_open(const struct etcd_settings *settings);
void etcd_close(struct etcd *etcd);
const char *etcd_prefix(const struct etcd *etcd);

/* From now on, a call tries one member only, and for no longer than this. */
void etcd_hurry(struct etcd *etcd, long milliseconds);

/* Posts the request, which it takes over, to a path such as "kv/txn". It may reach etcd more than once. */
json_t *etcd_call(struct etcd *etcd, const char *path, json_t *request, struct failure *failure);

/* An array of etcd's pairs of key and value, which is empty if there is none. */
json_t *etcd_get(struct etcd *etcd, const char *key, struct failure *failure);

/* Calls ring once the watch has begun, and whenever the key may have changed. It returns when the watch has ended. */
void etcd_watch(struct etcd *etcd, const char *key, void (*ring)(void *context), void *context);

/* Parts of requests. A span is from the key up to, but without, end; which may be NULL. A lease of 0 is none. */
json_t *etcd_span(const struct etcd *etcd, const char *key, const char *end);
json_t *etcd_lease(int64_t id);
json_t *etcd_put(const struct etcd *etcd, const char *key, const char *value, size_t size, int64_t lease);
json_t *etcd_put_json(const struct etcd *etcd, const char *key, const json_t *value, int64_t lease);

/* Fields of answers. The bytes have a NUL after them, and are for free(); the JSON is NULL if the value is none. */
char *etcd_bytes(const json_t *object, const char *field, size_t *size);
json_t *etcd_json_value(const json_t *pair);
int64_t etcd_number(const json_t *object, const char *field);
