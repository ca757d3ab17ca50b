/* A set as a sorted array, which bsearch() can search. */
#pragma once

#include "control/memory.h"

#include <string.h>

/* Adds the item unless it is there, and returns the array, which may have moved. Quickest for items that come in order.
 */
static inline void *sorted_add(void *items, unsigned *count, const void *item, size_t size,
			       int (*compare)(const void *, const void *))
{
	char *bytes = reallocate(items, *count + 1, size);
	size_t place = *count;

	while (place && compare(bytes + (place - 1) * size, item) > 0)
		place--;
	if (place && !compare(bytes + (place - 1) * size, item))
		return bytes;
	memmove(bytes + (place + 1) * size, bytes + place * size, (*count - place) * size);
	memcpy(bytes + place * size, item, size);
	++*count;
	return bytes;
}
