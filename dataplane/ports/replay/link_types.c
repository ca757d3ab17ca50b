#include "dataplane/ports/replay/link_types.h"

#include "dataplane/contract/tunnel.h"

#include <pcap/pcap.h>
#include <pcap/sll.h>

static unsigned read_raw(const uint8_t *bytes, unsigned held, struct ether_header *header)
{
	if (held && (bytes[0] >> 4 == 4 || bytes[0] >> 4 == 6))
		header->ether_type = htons(family_ether_type(bytes[0] >> 4 == 4 ? IPV4 : IPV6));
	return 0;
}

/* Its header is an address family, in the capturing machine's byte order and numbering. The IP version says more. */
static unsigned read_loopback(const uint8_t *bytes, unsigned held, struct ether_header *header)
{
	enum { SIZE = 4 };

	return SIZE + (held < SIZE ? 0 : read_raw(bytes + SIZE, held - SIZE, header));
}

static void describe_cooked(struct ether_header *header, uint16_t protocol, unsigned packet_type)
{
	header->ether_type = htons(protocol);
	if (packet_type == LINUX_SLL_BROADCAST || packet_type == LINUX_SLL_MULTICAST)
		memset(header->ether_dhost, 0xff, ETHER_ADDR_LEN);
}

static unsigned read_cooked_v1(const uint8_t *bytes, unsigned held, struct ether_header *header)
{
	if (held >= SLL_HDR_LEN)
		describe_cooked(header, get_16(bytes + offsetof(struct sll_header, sll_protocol)),
				get_16(bytes + offsetof(struct sll_header, sll_pkttype)));
	return SLL_HDR_LEN;
}

static unsigned read_cooked_v2(const uint8_t *bytes, unsigned held, struct ether_header *header)
{
	if (held >= SLL2_HDR_LEN)
		describe_cooked(header, get_16(bytes + offsetof(struct sll2_header, sll2_protocol)),
				bytes[offsetof(struct sll2_header, sll2_pkttype)]);
	return SLL2_HDR_LEN;
}

/* The address and control bytes may be left out (RFC 1662), and so may a protocol's first byte if 0 (RFC 1661). */
static unsigned read_ppp(const uint8_t *bytes, unsigned held, struct ether_header *header)
{
	enum { ADDRESS_AND_CONTROL = 0xff03, PPP_IPV4 = 0x21, PPP_IPV6 = 0x57 };
	unsigned size = held >= 2 && get_16(bytes) == ADDRESS_AND_CONTROL ? 2 : 0;

	size += size < held && !bytes[size];
	if (size < held && (bytes[size] == PPP_IPV4 || bytes[size] == PPP_IPV6))
		header->ether_type = htons(family_ether_type(bytes[size] == PPP_IPV4 ? IPV4 : IPV6));
	return size + 1;
}

link_reader *find_link_reader(int link_type)
{
	switch (link_type) {
	case DLT_RAW:
	case DLT_IPV4:
	case DLT_IPV6:
		return read_raw;
	case DLT_NULL:
	case DLT_LOOP:
		return read_loopback;
	case DLT_LINUX_SLL:
		return read_cooked_v1;
	case DLT_LINUX_SLL2:
		return read_cooked_v2;
	case DLT_PPP:
	case DLT_PPP_SERIAL:
		return read_ppp;
	default:
		return NULL;
	}
}
