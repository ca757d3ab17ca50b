/* ARP requests and neighbour solicitations. The answer to one must go to its asker. */
#include "control/network/arp_messages.h"
#include "dataplane/contract/tunnel.h"
#include "tests/fuzz/fuzzer.h"

enum { ADDRESSES = 8, ICMP = 40, CHECKSUM = ICMP + 2 };

static const struct ether_addr mac = {{2, 0, 0, 0, 0, 1}};

/* An announcement has the form of a question. */
static void prepare(void)
{
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct arp_message seed =
			arp_protocols[family].claim(&(struct address){{32}, family}, &mac, NULL);

		sow(seed.bytes, seed.size);
	}
}

static void try(const uint8_t *bytes, size_t size)
{
	uint8_t *packet = memcpy(allocate(size, 1), bytes, size);

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		struct arp_question question = {0};

		if (family == IPV6 && size >= CHECKSUM + 2) {
			put_16(packet + CHECKSUM, 0);
			put_16(packet + CHECKSUM, ~sum_fold(sum_bytes(packet + ADDRESSES, size - ADDRESSES) +
							    IPPROTO_ICMPV6 + size - ICMP));
		}
		if (!arp_protocols[family].parse(packet, size, &question))
			continue;

		const struct arp_message answer = arp_protocols[family].claim(&question.target, &mac, &question);

		assert_memory_equal(&answer.to, &question.asker_mac, sizeof(mac));
		assert_non_null(memmem(answer.bytes, answer.size, question.asker.bytes, address_size(family)));
	}
	free(packet);
}

const struct fuzzer neighbours_fuzzer = {"neighbours", prepare, try};
