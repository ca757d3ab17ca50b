/* A 64-bit word of each of several packets, in a vector as wide as the instruction set that the including file is
 * compiled for. C's operators work on these; what they lack is here. */
#pragma once

#include "dataplane/path/flow_table.h"

#if defined(__AVX512F__)
#define WIDEST(operation, a, b) _mm512_##operation((__m512i)(a), (__m512i)(b))
enum { WORDS_AT_ONCE = 8 };
#elif defined(__AVX2__)
#define WIDEST(operation, a, b) _mm256_##operation((__m256i)(a), (__m256i)(b))
enum { WORDS_AT_ONCE = 4 };
#else
#define WIDEST(operation, a, b) _mm_##operation((__m128i)(a), (__m128i)(b))
enum { WORDS_AT_ONCE = 2 };
#endif

typedef uint64_t words __attribute__((vector_size(WORDS_AT_ONCE * sizeof(uint64_t))));
typedef int64_t signed_words __attribute__((vector_size(sizeof(words))));

HOT_INLINE words all_words(uint64_t value)
{
	return (words){0} + value;
}

HOT_INLINE words multiply_low_halves(words a, words b)
{
	return (words)WIDEST(mul_epu32, a, b);
}

/* The high half of each 128-bit product, exclusive-or its low half. */
HOT_INLINE words multiply_and_fold(words a, words b)
{
	const words lowest = multiply_low_halves(a, b), one = multiply_low_halves(a >> 32, b) + (lowest >> 32);
	const words middle = multiply_low_halves(a, b >> 32) + (one & UINT32_MAX);

	return (multiply_low_halves(a >> 32, b >> 32) + (one >> 32) + (middle >> 32)) ^ middle << 32 ^
	       (lowest & UINT32_MAX);
}

/* Each word's bytes in the other order. */
HOT_INLINE words reverse_bytes(words value)
{
	words order;

	for (unsigned i = 0; i < WORDS_AT_ONCE; i++)
		order[i] = i % 2 ? 0x08090a0b0c0d0e0f : 0x0001020304050607;
	return (words)WIDEST(shuffle_epi8, value, order);
}

struct two_words {
	words first, second;
};

/* From packets' pairs of words, one pair after the other, to their first words and their second; or back again. In
 * between the packets are in another order. */
HOT_INLINE struct two_words transpose(struct two_words pairs)
{
	return (struct two_words){(words)WIDEST(unpacklo_epi64, pairs.first, pairs.second),
				  (words)WIDEST(unpackhi_epi64, pairs.first, pairs.second)};
}
