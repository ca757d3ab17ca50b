"""Real connections to a backend that has strict reverse-path filtering and was given nothing but `up`."""

import hashlib
import itertools
import random
import socket
import struct
import threading

import pytest

from halbach_lab.hosts import wait_for
from wrapper import counted, status, wrapping

BODY = random.Random(1).randbytes(1_000_000)
ETH_P_ALL, SO_RCVBUFFORCE, UDP_SEGMENT = 3, 33, 103


@pytest.fixture
def lab(make_lab):
    lab = make_lab(backends=1)
    lab.start_backends()
    return lab


def upload(lab, version):
    with lab.client.connect(lab.service[version], 80) as connection:
        connection.sendall(b"PUT / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % len(BODY) + BODY)
        answer = connection.makefile().read()
    assert answer.endswith(f"\nbackend-1 {len(BODY)} {hashlib.sha256(BODY).hexdigest()}\n")


def echo(connection, text=b"hello\n"):
    connection.send(text)
    return connection.recv(65535)


def advertised_mss(host, address):
    """What the kernel reports leaves out the 12 bytes of the timestamp option."""
    with host.connect(address, 7) as connection:
        return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG) + 12


@pytest.mark.parametrize("mode, outer, inner", list(itertools.product(["gue", "ipip", "gre"], [4, 6], [4, 6])))
def test_full_size_uploads_fit_every_tunnel_at_mtu_1500(lab, mode, outer, inner):
    with wrapping(lab, mode, outer, inner, hops=3) as wrapper:
        upload(lab, inner)
        with lab.client.connect(lab.service[inner], 7, socket.SOCK_DGRAM) as connection:
            assert echo(connection) == b"backend-1 hello\n"
    assert wrapper.too_big == 0
    assert set(counted(lab.backends[0])) == {f"unwrapped_{mode}", "mss_lowered"}


def test_without_a_lowered_mss_full_size_segments_do_not_fit(lab):
    lab.backends[0].run("halbach-backend", "up", *lab.backend_options(), "--mss=off")
    with wrapping(lab) as wrapper, lab.client.connect(lab.service[4], 7) as connection:
        connection.send(bytes(2000))
        assert wait_for(lambda: wrapper.too_big, "a packet that is too big")


@pytest.mark.parametrize("version, headers", [(4, 40), (6, 60)])
@pytest.mark.parametrize("offloads", ["on", "off"])
def test_mss_is_lowered_for_service_addresses_only_and_never_raised(lab, version, headers, offloads):
    backend = lab.backends[0]
    # The checksum is finished either before the filter sees it or in the router, and the client's kernel checks it.
    lab.router.run("ethtool", "-K", lab.client.router_ports[0], "tx", "off")
    backend.run("ethtool", "-K", "eth0", "tx", offloads)
    largest_tunnel = 40 + 8 + 4 + 4 + 3 * 16
    with wrapping(lab, inner=version):
        for mss, expected in [("auto", 1500 - headers - largest_tunnel), (1000, 1000), (9000, 1500 - headers),
                              ("off", 1500 - headers)]:
            backend.run("halbach-backend", "up", *lab.backend_options(), "--mss", mss)
            assert advertised_mss(lab.client, lab.service[version]) == expected
            assert advertised_mss(lab.client, backend.address[version]) == 1500 - headers


@pytest.mark.parametrize("mode, outer, inner", list(itertools.product(["ipip", "gre"], [4, 6], [4, 6])))
def test_segments_that_gro_merged_are_unwrapped(lab, cleanup, mode, outer, inner):
    backend = lab.backends[0]
    # veth merges only what its peer could not have sent whole. The timer makes it wait for more to merge.
    lab.router.run("ethtool", "-K", backend.router_ports[0], "tso", "off")
    backend.run("ethtool", "-K", "eth0", "gro", "on")
    backend.run("sh", "-c", "echo 1000000 > /sys/class/net/eth0/gro_flush_timeout")
    with backend.entered():
        tap = cleanup(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL)))
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 8 * len(BODY))
    with wrapping(lab, mode, outer, inner):
        upload(lab, inner)
    # It raises if the frames run out before a merged one is found.
    while len(tap.recv(65535, socket.MSG_DONTWAIT)) <= 1514:
        pass
    counters = counted(backend)
    assert set(counters) == {f"unwrapped_{mode}", "mss_lowered"}
    assert counters[f"unwrapped_{mode}"] > len(BODY) / 1500


def test_udp_gro_does_not_merge_gue_packets_after_up(lab):
    backend = lab.backends[0]
    backend.run("ethtool", "-K", "eth0", "gro", "on", "rx-udp-gro-forwarding", "on", "rx-gro-list", "on")
    backend.run("sh", "-c", "echo 1000000 > /sys/class/net/eth0/gro_flush_timeout")
    lab.router.run("ethtool", "-K", backend.router_ports[0], "tso", "off")
    assert status(backend, 1)["missing"] == ["rx-gro-list off on eth0", "rx-udp-gro-forwarding off on eth0"]
    with wrapping(lab):
        with lab.client.connect(lab.service[4], 7, socket.SOCK_DGRAM) as connection:
            def merged():
                connection.sendmsg([bytes(1000)], [(socket.SOL_UDP, UDP_SEGMENT, struct.pack("H", 100))])
                return status(backend, 1)["counters"]["merged"]
            wait_for(merged, "GRO to merge datagrams")
        backend.run("halbach-backend", "up", *lab.backend_options())
        before = counted(backend)["merged"]
        upload(lab, 4)
    assert counted(backend)["merged"] == before


def test_a_repeated_up_loses_no_packet(lab):
    backend, changes = lab.backends[0], []

    def change():
        for number in range(10):
            options = [f"--address=203.0.113.{20 + number}", f"--from=10.{number}.0.0/16", f"--mss={1000 + number}"]
            changes.append(backend.run("halbach-backend", "up", *lab.backend_options(), *options))

    with wrapping(lab), lab.client.connect(lab.service[4], 7, socket.SOCK_DGRAM) as connection:
        changer, sent = threading.Thread(target=change), 0
        changer.start()
        while changer.is_alive():
            sent += 1
            assert echo(connection, b"%d" % sent) == b"backend-1 %d" % sent
    assert len(changes) == 10
    assert counted(backend) == {"unwrapped_gue": sent}


@pytest.mark.parametrize("version, prefix", [(4, "203.0.113.0/28"), (6, "2001:db8:f::/64")])
def test_a_whole_prefix_can_be_served(lab, version, prefix):
    lab.backends[0].run("halbach-backend", "up", "--device=eth0", "--address", prefix, "--from=192.0.2.2")
    with wrapping(lab, inner=version):
        upload(lab, version)
    assert status(lab.backends[0])["addresses"] == [prefix]


def test_answers_may_leave_by_another_device_than_the_tunnels_come(lab):
    backend = lab.backends[0]
    lab.router.ip(f"link add back up type veth peer name eth1 netns {backend.namespace}",
                  "address add 192.0.2.253/30 dev back")
    backend.ip("link set eth1 up", "address add 192.0.2.254/30 dev eth1", "route replace default via 192.0.2.253")
    assert "--device" in backend.run("halbach-backend", "up", *lab.backend_options()).stderr
    with wrapping(lab):
        with lab.client.connect(lab.service[4], 7) as connection:
            assert echo(connection) == b"backend-1 hello\n"
        assert backend.run("halbach-backend", "up", *lab.backend_options(), "--device=eth1").stderr == ""
        upload(lab, 4)
    backend.run("halbach-backend", "down")
    assert backend.run("sysctl", "-n", "net.ipv4.conf.eth0.rp_filter").stdout == "1\n"


def test_with_one_uplink_the_reverse_path_filter_stays_strict(lab):
    names = "net.ipv4.conf.all.rp_filter", "net.ipv4.conf.eth0.rp_filter"
    assert lab.backends[0].run("sysctl", "-n", *names).stdout == "1\n1\n"
