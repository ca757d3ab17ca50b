#include "dataplane/contract/buffers.h"
#include "tests/unit/testing.h"

/* ixgbe_dev_rx_init() gives the NIC whole kilobytes, and chains buffers if the MTU and 26 bytes are more than that. */
TEST(a_pci_port_never_needs_a_second_buffer)
{
	static struct node_setup setup = {.port_count = 1, .ports = {{.kind = PORT_PCI}}};

	for (setup.ports->mtu = 68; setup.ports->mtu <= 9710; setup.ports->mtu++)
		assert_true((buffer_size(&setup) - 128) >> 10 << 10 >= setup.ports->mtu + 26u);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_pci_port_never_needs_a_second_buffer)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
