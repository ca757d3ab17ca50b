/* Arrays that grow an item at a time and keep nothing but their count. */
#pragma once

#include "control/memory.h"

/* Room for one more item. The room doubles whenever the count reaches a power of two. */
static inline void *array_grow(void *items, size_t count, size_t size)
{
	return count & (count - 1) ? items : reallocate(items, 2 * count, size);
}
