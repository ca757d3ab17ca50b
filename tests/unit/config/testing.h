/* cmocka with the headers that it needs before it, and random numbers that are the same on every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint32_t random_below(uint32_t bound)
{
	static unsigned short seed[3] = {1, 2, 3};

	return nrand48(seed) % bound;
}
