/* The packet path, as each instruction set's compilation of it is called. */
#pragma once

#include "dataplane/path/burst.h"

/* Decides the fate of each packet of worker->burst, whose count, mbufs and time the caller has set. The caller then
 * sends, passes or frees each mbuf, by its verdict. The burst may have grown by fragments that were withheld earlier,
 * so while any are waiting the caller should run bursts, even empty ones. */
typedef void forward_function(struct worker *worker, const struct snapshot *snapshot);

forward_function forward_burst_baseline, forward_burst_avx2, forward_burst_avx512;
