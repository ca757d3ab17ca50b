"""A balancer that cannot start says why in one message, and leaves nothing behind."""

from pathlib import Path

import pytest

from halbach_lab.hosts import run
from live import Balancer

ABSENT_PCI_ADDRESS = "0000:fe:1f.7"


def refusal(lab, *under, **node):
    balancer = Balancer(lab)
    balancer.node.update(node)
    path = lab.write_configuration(balancer.host, balancer.configuration)
    message = balancer.host.run(*under, "halbach", "run", "-c", path, status=1).stderr
    assert message.count("halbach:") == 1 and "EAL" not in message and "libbpf" not in message, message
    assert run("ip", "netns", "pids", balancer.host.namespace).stdout == ""
    assert "xdp" not in balancer.host.run("ip", "link").stdout
    return message


def after(script):
    """Its mounts are private, as `ip netns exec` gives each command a mount namespace of its own."""
    return "sh", "-ec", f'{script}; exec "$@"', "-"


@pytest.fixture
def lab(make_lab):
    return make_lab(backends=1)


def test_an_interface_that_does_not_exist_is_named_beside_those_that_do(lab):
    message = refusal(lab, ports=["eth7"])
    assert "eth7" in message and "eth0" in message


def test_a_pci_address_that_is_not_there(lab):
    if Path("/sys/bus/pci/devices", ABSENT_PCI_ADDRESS).exists():
        pytest.skip(f"this machine has a device at {ABSENT_PCI_ADDRESS}")
    assert ABSENT_PCI_ADDRESS in refusal(lab, ports=[ABSENT_PCI_ADDRESS])


def test_a_pci_device_that_the_kernel_still_drives(lab):
    device = f"/sys/bus/pci/devices/{ABSENT_PCI_ADDRESS}"
    message = refusal(lab, *after(f"mount -t tmpfs pretence /sys/bus; mkdir -p {device} /sys/bus/pci/drivers/ixgbe; "
                                  f"ln -s ../../drivers/ixgbe {device}/driver"), ports=[ABSENT_PCI_ADDRESS])
    assert "ixgbe" in message and "vfio-pci" in message


def test_a_virtual_device_that_dpdk_does_not_know(lab):
    assert "net_nonesuch0" in refusal(lab, ports=["net_nonesuch0"])


def test_jumbo_frames_beside_a_kernel_interface(lab):
    jumbo = after("ip tuntap add halbach-tap1 mode tap; ip link set halbach-tap1 mtu 9000")
    assert "lower the MTU" in refusal(lab, *jumbo, ports=["eth0", "net_ring0"])


def test_missing_privileges(make_lab, port):
    message = refusal(make_lab(backends=1, **port), "setpriv", "--bounding-set=-all", "--inh-caps=-all")
    assert "root" in message or "sudo" in message


def test_a_core_that_the_machine_lacks(lab):
    assert "1000" in refusal(lab, cores=1000)


def test_more_flows_than_there_is_room_for(lab, tmp_path):
    message = refusal(lab, *after(f"mount -t tmpfs -o size=16M small {tmp_path}"), flows=10_000_000,
                      socket=str(tmp_path / "control.sock"))
    assert "MB" in message and "node.flows" in message
