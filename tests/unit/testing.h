/* cmocka with the headers that it needs before it, and random numbers that are the same on every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <xxhash.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Weak, so that all files of a test draw from one sequence. */
__attribute__((weak)) uint64_t random_state;

static inline void random_restart(void)
{
	random_state = 0;
}

static inline uint64_t random_bits(void)
{
	random_state++;
	return XXH3_64bits(&random_state, sizeof(random_state));
}

static inline uint32_t random_below(uint32_t bound)
{
	return random_bits() % bound;
}
