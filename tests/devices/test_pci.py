"""DPDK's own drivers, on emulated NICs under vfio-pci."""

from pathlib import Path

import pytest

from halbach_lab.hosts import run, wait_for
from halbach_lab.network import tap_name
from live import Connections, check_own_address
from wiring import check_traffic, is_told_too_big

PCI = Path("/sys/bus/pci")
TAP = tap_name(0)


def bind_to_vfio(address):
    device = PCI / "devices" / address
    if (device / "driver").exists():
        (device / "driver/unbind").write_text(address)
    (device / "driver_override").write_text("vfio-pci")
    (PCI / "drivers_probe").write_text(address)


def set_cable(machine, nic, plugged):
    Path("/dev/ttyS1").write_text(f"cable {nic} {'on' if plugged else 'off'}\n")
    wait_for(lambda: machine.port()["up"] == machine.status()["ready"] == plugged, "the status to follow the cable")
    wait_for(lambda: ("NO-CARRIER" not in machine.host.run("ip", "link", "show", TAP).stdout) == plugged,
             "the TAP device to follow the cable")


@pytest.mark.parametrize("nic, slot", [("virtio", 5), ("e1000", 7)])
def test_connections_outlast_a_pulled_cable_a_killed_data_plane_and_a_move_to_a_vlan(lab, machine, cleanup, nic, slot):
    address = f"0000:00:{slot:02x}.0"
    far = next(PCI.glob(f"devices/0000:00:{slot + 1:02x}.0/virtio*/net/*")).name
    run("ip", "link", "set", far, "netns", lab.router.namespace)
    bind_to_vfio(address)
    machine.host.ip(f"tuntap add {TAP} mode tap")
    machine.plug(TAP, far)
    machine.start(ports=[address])
    machine.await_service()
    check_traffic(lab)
    for own in machine.host.address.values():
        check_own_address(lab, machine.host, own)
    connections = cleanup(Connections(lab, 32))

    set_cable(machine, nic, False)
    set_cable(machine, nic, True)
    machine.await_service()
    assert connections.broken() == 0

    machine.kill_and_await_successor("dataplane")
    machine.await_service()
    assert connections.broken() == 0

    machine.move_to_vlan(TAP, far)
    assert connections.broken() == 0
    check_traffic(lab)
    assert is_told_too_big(lab)
    machine.stop()
