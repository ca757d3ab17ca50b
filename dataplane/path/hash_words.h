/* The flow hash of several packets at once. libxxhash vectorises long inputs only, so this follows XXH3's definition
 * for the two lengths that a flow has. Every test that sets a packet's backend beside `lookup` holds it to the library.
 */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/path/words.h"

HOT_INLINE uint64_t secret_word(unsigned index)
{
	return XXH_readLE64(XXH3_kSecret + index * sizeof(uint64_t));
}

HOT_INLINE words mix_pair(const words *input, unsigned secret_index, uint64_t seed)
{
	return multiply_and_fold(input[0] ^ (secret_word(secret_index) + seed),
				 input[1] ^ (secret_word(secret_index + 1) - seed));
}

/* input is what flow_hash_fields() hashes. */
HOT_INLINE words flow_hash_words(uint64_t seed, enum family family, const words *input)
{
	const uint64_t size = 2 * address_size(family) + sizeof(uint64_t);
	words sum;

	if (family == IPV4) {
		const words low = input[0] ^ ((secret_word(3) ^ secret_word(4)) + seed);
		const words high = input[1] ^ ((secret_word(5) ^ secret_word(6)) - seed);

		sum = size + reverse_bytes(low) + high + multiply_and_fold(low, high);
	} else {
		sum = (uint64_t)(size * XXH_PRIME64_1) + mix_pair(input, 0, seed) + mix_pair(input + 3, 2, seed) +
		      mix_pair(input + 2, 4, seed) + mix_pair(input + 1, 6, seed);
	}
	sum = (sum ^ sum >> 37) * 0x165667919e3779f9;
	return sum ^ sum >> 32;
}

/* The addresses that bucket_of_hash() gives. */
HOT_INLINE words bucket_words(struct flow_table table, words hash)
{
	return (uintptr_t)table.buckets +
	       (multiply_low_halves(hash >> 32, all_words(table.bucket_count)) >> 32) * sizeof(struct bucket);
}
