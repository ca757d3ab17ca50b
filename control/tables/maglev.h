/* The two schedulers that fill a table along Maglev's permutations. Both need a prime size. */
#pragma once

#include "control/tables/scheduler.h"

extern const struct scheduler maglev_scheduler;
extern const struct scheduler maglev_classic_scheduler;

/* The paced fill, as race/ is compiled for each instruction set. */
void run_race_baseline(const struct recipe *recipe, uint16_t *slots);
void run_race_avx2(const struct recipe *recipe, uint16_t *slots);
void run_race_avx512(const struct recipe *recipe, uint16_t *slots);
