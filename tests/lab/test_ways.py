"""A running balancer follows its machine's links, routes and neighbours."""

import socket

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.network import FIRST_BALANCER, LAN, ROUTER, mac_address, tap_name
from live import Balancer, Connections, echo_once

VERSIONS = 4, 6


def states(balancer):
    return {name: backend["state"] for name, backend in balancer.json("backends")["web"].items()}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("behind_router", [False, True])
def test_losing_either_of_two_uplinks_breaks_no_connection(make_served_lab, cleanup, behind_router, version):
    lab = make_served_lab(second_uplink=True, backends_behind_router=behind_router)
    host = lab.balancers[0]
    # As by default, the kernel keeps routes by a link with no carrier.
    host.sysctl(*(f"ipv{number}.conf.{device}.ignore_routes_with_linkdown=0"
                  for number in VERSIONS for device in ("all", "eth0", "eth1")))
    balancer = Balancer(lab, version=version).start()
    connections = cleanup(Connections(lab, 200))
    for lost, kept in (0, 1), (1, 0):
        lab.route_service([host], [lab.uplinks[kept]])
        lab.router.ip(f"link set {host.router_ports[lost]} down")
        assert connections.broken() == 0
        assert set(states(balancer).values()) == {"up"} and echo_once(lab)
        lab.router.ip(f"link set {host.router_ports[lost]} up")
        lab.router.run("ping", "-c", 1, "-w", 30, lab.uplinks[lost].addresses(FIRST_BALANCER)[version])
        assert connections.broken() == 0


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("gratuitous", [True, False])
def test_the_gateways_new_mac_is_followed(make_served_lab, cleanup, port, gratuitous, version):
    lab = make_served_lab(backends=1, backends_behind_router=True, **port)
    host, device = lab.balancers[0], tap_name(0) if port else "eth0"
    timers = {"base_reachable_time_ms": 1_000_000} if gratuitous else \
        {"base_reachable_time_ms": 200, "delay_first_probe_time": 0, "retrans_time_ms": 100}
    host.sysctl(*(f"ipv{version}.neigh.{device}.{name}={value}" for name, value in timers.items()))
    lab.router.sysctl(f"ipv4.conf.{LAN.bridge}.arp_notify={gratuitous:d}",
                      f"ipv6.conf.{LAN.bridge}.ndisc_notify={gratuitous:d}")
    Balancer(lab, version=version).start()
    connections = cleanup(Connections(lab, 2))
    # The entries keep the router from asking for the balancer, which would give its new MAC away.
    lab.router.ip(f"link set {LAN.bridge} address 02:00:00:00:00:77",
                  *(f"neighbour replace {address} dev {LAN.bridge} lladdr {mac_address(LAN, FIRST_BALANCER)}"
                    for address in host.address.values()))
    assert connections.broken() == 0


def test_a_backend_that_no_port_leads_to_is_down_and_says_why(make_served_lab):
    lab = make_served_lab(backends=2, backends_behind_router=True)
    balancer = Balancer(lab).start()
    address = lab.backends[0].address[4]
    balancer.host.ip("link add other up type veth peer name end", "link set end up", f"route add {address} dev other")
    wait_for(lambda: states(balancer) == {"backend-1": "down", "backend-2": "up"}, "the backend to be down")
    wait_for(lambda: "its route leaves by other, which is not in node.ports" in balancer.run("backends"), "the reason")
    assert {echo_once(lab, 4, socket.SOCK_DGRAM) for _ in range(30)} == {"backend-2"}
    balancer.host.ip("link delete other")
    wait_for(lambda: echo_once(lab) == "backend-1", "the backend to be used again")


def test_a_backend_that_does_not_answer_arp_is_down_until_it_does(make_served_lab):
    lab = make_served_lab(backends=2)
    lab.balancers[0].sysctl("ipv4.neigh.eth0.retrans_time_ms=100")
    lab.backends[0].ip("link set eth0 arp off")
    balancer = Balancer(lab).start()
    assert f"{lab.backends[0].address[4]} does not answer ARP on eth0" in balancer.run("backends")
    lab.backends[0].ip("link set eth0 arp on")
    wait_for(lambda: echo_once(lab) == "backend-1", "the backend to be used")


def test_gateway_mac_stands_in_for_a_route(make_served_lab):
    lab = make_served_lab(backends=1, backends_behind_router=True)
    lab.balancers[0].ip("route delete default")
    Balancer(lab).start(gateway_mac=mac_address(LAN, ROUTER))
    assert echo_once(lab) == "backend-1"


def test_a_packet_over_the_routes_mtu_is_refused(make_served_lab):
    lab = make_served_lab(backends=1)
    lab.balancers[0].ip(f"route add {lab.backends[0].address[4]} dev eth0 mtu 1000")
    balancer = Balancer(lab, forward="ipip").start()
    with lab.client.connect(lab.service[4], 7, socket.SOCK_DGRAM) as flow:
        fits = bytes(1000 - 20 - 20 - 8)
        flow.send(fits)
        assert flow.recv(2000) == b"backend-1 " + fits
        flow.send(fits + b"x")
        with pytest.raises(OSError, match="too long"):
            flow.recv(2000)
    assert balancer.json("status")["replied"] == 1
