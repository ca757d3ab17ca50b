"""`announce: arp`, as seen by a client on the balancers' LAN."""

import json
import socket

import pytest
from scapy.layers.inet6 import ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6NDOptDstLLAddr, ICMPv6NDOptSrcLLAddr, IPv6
from scapy.layers.l2 import ARP, Ether

from halbach_lab.hosts import PATIENCE_SECONDS, wait_for
from halbach_lab.network import FIRST_BALANCER, LAN, LAN_CLIENT, LAN_SERVICE, mac_address, tap_name
from live import Balancer, check_transfers, echo_once

ETH_P_ALL = 3
VERSIONS = 4, 6
CLIENT_MAC, BALANCER_MAC = mac_address(LAN, LAN_CLIENT), mac_address(LAN, FIRST_BALANCER)
# Numbers 96 to 103 of the LAN, among them the service's.
SMALL_PREFIXES = ["any://192.0.2.96/29", "any://[2001:db8:a::60/125]"]


class Wire:
    """The client's link, for one IP version. Hosts are given by their number on the LAN."""

    def __init__(self, lab, cleanup, version):
        self.version = version
        with lab.client.entered():
            self.socket = cleanup(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        self.socket.bind(("eth0", ETH_P_ALL))
        self.socket.settimeout(PATIENCE_SECONDS)

    def address(self, number):
        return LAN.addresses(number)[self.version] if number else {4: "0.0.0.0", 6: "::"}[self.version]

    def ask(self, number, asker=LAN_CLIENT, unicast=False):
        target, source = self.address(number), self.address(asker)
        if self.version == 4:
            to, question = "ff:ff:ff:ff:ff:ff", ARP(hwsrc=CLIENT_MAC, psrc=source, pdst=target)
        else:
            to, group = f"33:33:ff:00:00:{number:02x}", f"ff02::1:ff00:{number:x}"
            question = IPv6(src=source, dst=target if unicast else group) / ICMPv6ND_NS(tgt=target)
            if asker and not unicast:
                question /= ICMPv6NDOptSrcLLAddr(lladdr=CLIENT_MAC)
        self.socket.send(bytes(Ether(src=CLIENT_MAC, dst=BALANCER_MAC if unicast else to) / question))

    def claims(self, asked):
        """The addresses that the balancer says it has: in answers, or else in announcements."""
        while True:
            frame = Ether(self.socket.recv(2000))
            if frame.src != BALANCER_MAC or (frame.dst == CLIENT_MAC) != asked:
                continue
            if self.version == 4 and ARP in frame and (frame.op == 2 if asked else frame.psrc == frame.pdst):
                assert frame.hwsrc == BALANCER_MAC
                yield frame.psrc
            elif self.version == 6 and ICMPv6ND_NA in frame:
                assert frame[ICMPv6ND_NA].S == asked
                assert ICMPv6NDOptDstLLAddr not in frame or frame.lladdr == BALANCER_MAC
                yield frame.tgt

    def answers_before(self, number):
        """Questions are answered in order, so the answer to this one ends the wait for all earlier ones."""
        self.ask(number)
        return list(iter(self.claims(asked=True).__next__, self.address(number)))


def cached(lab, version):
    return next(iter(json.loads(lab.client.run("ip", "-json", "neighbour", "show", lab.service[version]).stdout)), {})


def test_a_client_on_the_lan_connects_with_no_router(make_served_lab, port):
    lab = make_served_lab(client_on_lan=True, **port)
    Balancer(lab).start()
    for version in VERSIONS:
        check_transfers(lab, version, 300_000)
        assert cached(lab, version)["lladdr"] == BALANCER_MAC


@pytest.mark.parametrize("version", VERSIONS)
def test_only_proper_questions_for_served_addresses_are_answered(make_lab, cleanup, port, version):
    lab = make_lab(backends=1, client_on_lan=True, **port)
    lab.balancers[0].ip(*LAN.assignments(97, tap_name(0) if port else "eth0"))
    Balancer(lab, listen=SMALL_PREFIXES).start()
    wire = Wire(lab, cleanup, version)
    wire.ask(96)
    wire.ask(98, unicast=True)
    for outside in 95, 104:
        wire.ask(outside)
    wire.ask(99, asker=None)
    wire.ask(101, asker=101)
    assert wire.answers_before(103) == [wire.address(96), wire.address(98)]
    wire.ask(97)
    assert wire.answers_before(103) == [wire.address(97)], "only the kernel answers for its own"


@pytest.mark.parametrize("version", VERSIONS)
def test_new_addresses_are_announced_more_than_once_and_removed_ones_are_not_answered_for(make_lab, cleanup, version):
    lab = make_lab(backends=1, client_on_lan=True)
    balancer = Balancer(lab, listen=["any://192.0.2.50", "any://[2001:db8:a::32]"]).start()
    wire = Wire(lab, cleanup, version)
    balancer.apply(listen=SMALL_PREFIXES)
    expected = [wire.address(number) for number in range(96, 104)] * 2
    announced = (address for address in wire.claims(asked=False) if address != wire.address(50))
    assert [next(announced) for _ in expected] == expected
    wire.ask(50)
    assert wire.answers_before(LAN_SERVICE) == []


def test_an_address_is_served_by_the_time_it_is_announced(make_served_lab, cleanup):
    lab = make_served_lab(backends=1, client_on_lan=True)
    wire, host = Wire(lab, cleanup, 4), lab.balancers[0]
    host.start("halbach", "run", "-c", lab.write_configuration(host, lab.configuration(host)))
    assert next(wire.claims(asked=False)) == lab.service[4]
    assert echo_once(lab, 4, socket.SOCK_DGRAM) == "backend-1"


def test_serve_off_falls_silent_and_another_balancer_takes_over(make_served_lab):
    lab = make_served_lab(balancers=2, client_on_lan=True)
    lab.client.sysctl(*(f"ipv{version}.neigh.eth0.{setting}" for version in VERSIONS
                        for setting in ("retrans_time_ms=100", "base_reachable_time_ms=1000000")))
    second = Balancer(lab, 1).start()
    second.run("serve", "off")
    for version, address in lab.service.items():
        lab.client.run("ping", "-c", 1, "-w", 30, address, status=1)
        assert cached(lab, version)["state"] == ["FAILED"]

    first = Balancer(lab).start()
    for version in VERSIONS:
        assert echo_once(lab, version) and cached(lab, version)["lladdr"] == BALANCER_MAC
    first.run("serve", "off")
    second.run("serve", "on")
    for version in VERSIONS:
        wait_for(lambda: cached(lab, version)["lladdr"] == mac_address(LAN, FIRST_BALANCER + 1), "the announcement")
    first.stop()
    assert echo_once(lab, 4) and echo_once(lab, 6)


def test_a_new_mac_of_the_port_is_announced(make_served_lab):
    lab = make_served_lab(backends=1, client_on_lan=True)
    balancer = Balancer(lab).start()
    assert echo_once(lab, 4) and echo_once(lab, 6)
    balancer.host.ip("link set eth0 address 02:00:00:00:00:77")
    for version in VERSIONS:
        wait_for(lambda: cached(lab, version)["lladdr"] == "02:00:00:00:00:77", "the announcement")
        assert echo_once(lab, version)
