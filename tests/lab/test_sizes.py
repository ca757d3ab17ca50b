"""Large packets through a running balancer: path MTUs, fragments and jumbo frames."""

import random
import socket

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.network import LAN, tap_name
from live import Balancer, check_transfers, echo

VERSIONS = 4, 6
IP_MTU, IPV6_MTU = 14, 24  # socket options that Python has no names for


def text(size):
    return random.Random(size).randbytes(size - 1)


def datagrams(lab, version):
    return lab.client.connect(lab.service[version], 7, socket.SOCK_DGRAM)


def path_mtu(lab, version):
    with datagrams(lab, version) as flow:
        return flow.getsockopt(*((socket.IPPROTO_IP, IP_MTU) if version == 4 else (socket.IPPROTO_IPV6, IPV6_MTU)))


def test_with_all_icmp_to_the_client_dropped_the_lowered_mss_carries_10_mb_each_way(make_served_lab):
    lab = make_served_lab(backends=1)
    balancer = Balancer(lab, version=6).start()
    for version, protocol in (4, "icmp"), (6, "ipv6-icmp"):
        ping = "ping", "-c", 1, lab.service[version]
        lab.client.run(*ping, "-W", 30)
        lab.router.run("ip", f"-{version}", "rule", "add", "iif", LAN.bridge, "to", lab.client.address[version],
                       "ipproto", protocol, "blackhole")
        lab.client.run(*ping, "-W", 0.1, status=1)
        check_transfers(lab, version, 10_000_000)
        assert path_mtu(lab, version) == 1500
    assert "too_big" not in balancer.status()["drops"]


@pytest.mark.parametrize("node, usable", [({}, 1452), ({"mtu": 1400}, 1352)], ids=["the port's mtu", "node.mtu"])
def test_with_the_mss_left_alone_the_client_learns_the_mtu_and_sends_10_mb(make_lab, node, usable):
    lab = make_lab(backends=1)
    lab.start_backends("--mss=off")
    Balancer(lab).start(**node)
    for version in VERSIONS:
        check_transfers(lab, version, 10_000_000)
        assert path_mtu(lab, version) == usable


def test_a_backend_learns_a_narrow_path_from_the_errors_that_the_balancer_forwards(make_served_lab):
    lab = make_served_lab()
    Balancer(lab).start()
    lab.router.ip(*(f"route add {address} dev outside mtu lock 1300" for address in lab.client.address.values()))
    for version in VERSIONS:
        check_transfers(lab, version, 1_000_000)
        assert any("mtu 1300" in backend.run("ip", "route", "get", lab.client.address[version]).stdout
                   for backend in lab.backends)


@pytest.mark.parametrize("device", ["eth0", "net_pcap0,iface=eth0"])
def test_datagrams_of_4000_bytes_arrive_whole(make_served_lab, cores, device):
    lab = make_served_lab(queues=2, virtual_device=device != "eth0")
    balancer = Balancer(lab).start(cores=cores, ports=[device])
    # Nothing on the way may fragment IPv6 further, so its first datagram only teaches the client the MTU.
    with datagrams(lab, 6) as flow:
        flow.send(text(4000))
        wait_for(lambda: path_mtu(lab, 6) == 1452, "the client to learn the MTU")
    for version in VERSIONS * 10:
        with datagrams(lab, version) as flow:
            assert echo(flow, text(4000)) == echo(flow) == echo(flow, text(20000))
    assert balancer.status()["fragmented_packets"] > 0


@pytest.mark.parametrize("mtu, device", [(3480, "eth0"), (9000, "net_pcap0,iface=eth0"),
                                         (9000, "net_af_packet0,iface=eth0,framesz=9216,blocksz=36864")])
def test_jumbo_frames_pass_whole(make_served_lab, mtu, device):
    lab = make_served_lab(backends=1, mtu=mtu, client_on_lan=True, virtual_device=device != "eth0")
    balancer = Balancer(lab, forward="ipip").start(ports=[device])
    for version, headers in (4, 28), (6, 48):
        with datagrams(lab, version) as flow:
            assert echo(flow, text(mtu - 20 - headers))
        check_transfers(lab, version, 1_000_000)
    status = balancer.status()
    assert (status["fragmented_packets"], status["replied"], status["dropped"]) == (0, 0, 0)


def test_frames_longer_than_a_buffer_are_handled_in_their_chains(make_served_lab):
    lab = make_served_lab(backends=1, mtu=9000, client_on_lan=True, virtual_device=True)
    # Buffers are sized by the MTU at the start, and this driver chains them for a longer frame.
    lab.balancers[0].ip(f"link set {tap_name(0)} mtu 1500")
    balancer = Balancer(lab, version=6).start(ports=["net_pcap0,iface=eth0"])
    generation = balancer.status()["generation"]
    balancer.host.ip(f"link set {tap_name(0)} mtu 9000")
    wait_for(lambda: balancer.status()["generation"] > generation, "the new MTU to be in force")
    for version in VERSIONS:
        lab.client.run("ping", "-c", 1, "-w", 30, "-s", 8000, lab.service[version])
        with datagrams(lab, version) as flow:
            assert echo(flow, text(8000))
    with datagrams(lab, 4) as flow:
        assert echo(flow, text(20000))
