/* Large zeroed memory, on huge pages where the kernel will give them: the packet path reads it at random, and small
 * pages would add a TLB miss to every cache miss. Pages that are never touched cost nothing. */
#pragma once

#include <stddef.h>

/* NULL if there is none. */
void *pages_allocate(size_t size);
void pages_free(void *pages, size_t size);
