#include "control/tables/maglev.h"

#include <stddef.h>

const struct scheduler *const schedulers[] = {&maglev_scheduler, &maglev_classic_scheduler, NULL};
