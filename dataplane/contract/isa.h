/* The instruction sets that hot code is compiled for. One source serves all three, and the results are identical. */
#pragma once

#include <stdlib.h>
#include <strings.h>

enum isa { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT };

static inline const char *isa_name(enum isa isa)
{
	return (const char *const[]){"baseline", "avx2", "avx512"}[isa];
}

/* The best that this CPU runs: ISA_AVX2 is x86-64-v3 and ISA_AVX512 is x86-64-v4. */
static inline enum isa isa_supported(void)
{
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") ||
	    !__builtin_cpu_supports("fma"))
		return ISA_BASELINE;
	if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
	    !__builtin_cpu_supports("avx512cd") || !__builtin_cpu_supports("avx512dq") ||
	    !__builtin_cpu_supports("avx512vl"))
		return ISA_AVX2;
	return ISA_AVX512;
}

/* The one to use: the best, unless $HALBACH_ISA names a lesser one. */
static inline enum isa isa_chosen(void)
{
	const char *ceiling = getenv("HALBACH_ISA");
	enum isa isa = ISA_BASELINE;

	while (isa < isa_supported() && !(ceiling && !strcasecmp(ceiling, isa_name(isa))))
		isa++;
	return isa;
}
