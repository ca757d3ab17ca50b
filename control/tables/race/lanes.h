/* Vectors of 32-bit lanes, as wide as the instruction set that the including file is compiled for. All that differs
 * between the sets is here. An array that vectors run through needs LANES entries of padding. */
#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX2__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

typedef uint32_t lanes __attribute__((vector_size(LANES * sizeof(uint32_t)), aligned(sizeof(uint32_t))));
typedef int32_t signed_lanes __attribute__((vector_size(sizeof(lanes))));

static inline lanes load_lanes(const uint32_t *values)
{
	return *(const lanes *)values;
}

static inline void store_lanes(uint32_t *values, lanes vector)
{
	*(lanes *)values = vector;
}

static inline lanes all_lanes(uint32_t value)
{
	return (lanes){0} + value;
}

static inline lanes lane_numbers(void)
{
	static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

	return load_lanes(numbers);
}

/* Each lane modulo size, if it is less than twice that. */
static inline lanes wrap_lanes(lanes slots, uint32_t size)
{
	const lanes less = slots - size;

	return less + ((lanes)((signed_lanes)less >> 31) & size);
}

/* Writes first + lane for each lane in which left is below right, in order and without a branch. Returns how many,
 * and may overwrite the rest of LANES entries. */
static inline size_t list_lanes_below(lanes left, lanes right, uint32_t first, uint32_t *list)
{
#if defined(__AVX512F__)
	const __mmask16 mask = _mm512_cmplt_epu32_mask((__m512i)left, (__m512i)right);
	const __m512i numbers = (__m512i)(lane_numbers() + first);

	/* The form that zeroes the other lanes has a false dependency on AMD. */
	store_lanes(list, (lanes)_mm512_mask_compress_epi32(numbers, mask, numbers));
	return __builtin_popcount(mask);
#else
	/* For each mask of four bits: which are set, and how many. */
	static const uint32_t bits[16][4] = {{0},    {0},	{1},	   {0, 1},	{2},	{0, 2},
					     {1, 2}, {0, 1, 2}, {3},	   {0, 3},	{1, 3}, {0, 1, 3},
					     {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
	static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
#if defined(__AVX2__)
	unsigned mask = _mm256_movemask_ps((__m256)(left < right));
#else
	unsigned mask = _mm_movemask_ps((__m128)(left < right));
#endif
	size_t count = 0;

	for (unsigned lane = 0; lane < LANES; lane += 4, mask >>= 4) {
		const __m128i set = _mm_loadu_si128((const __m128i *)bits[mask & 15]);

		_mm_storeu_si128((__m128i *)(list + count), _mm_add_epi32(set, _mm_set1_epi32(first + lane)));
		count += counts[mask & 15];
	}
	return count;
#endif
}

/* Takes off the end of such a list what came from lanes past the end of the input. */
static inline size_t trim_list(const uint32_t *list, size_t count, uint32_t end)
{
	while (count && list[count - 1] >= end)
		count--;
	return count;
}
