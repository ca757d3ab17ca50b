"""`announce: route` and the shipped BIRD configuration, as a router sees them. The tests share a lab of three."""

import json
import os
import random
import signal
import socket
import time

import pytest

from halbach_lab.bgp import gateways
from halbach_lab.hosts import wait_for
from halbach_lab.lab import open_lab
from halbach_lab.network import Layout
from health_rig import QUICK, Server, http
from live import Balancer, Connections, echo_once, frozen


@pytest.fixture(scope="module")
def fleet(root):
    with open_lab(Layout(balancers=3, bgp=True)) as lab:
        lab.start_backends()
        yield [Balancer(lab, number).start(flows=10_000) for number in range(3)]


@pytest.fixture
def lab(fleet):
    """Each test leaves all three in service."""
    lab = fleet[0].lab
    lab.await_routes(lab.balancers)
    return lab


def offered(balancer):
    return {route["dst"] for version in (4, 6) for route in json.loads(
        balancer.host.run("ip", f"-{version}", "-json", "route", "show", "table", "all", "proto", "static").stdout)
        if (route["dev"], route["table"]) == ("halbach0", "179")}


def test_a_prefix_is_routed_while_any_service_on_it_forwards_and_a_default_route_never(lab, fleet):
    first, usual = fleet[0], set(lab.service.values())
    backends = first.web["backends"]
    first.configuration["services"].update(
        tcp={"listen": ["tcp://203.0.113.64/26", "tcp://[2001:db8:e::/48]"], "backends": backends[:1]},
        udp={"listen": ["udp://203.0.113.64/26"], "backends": backends[1:2]},
        rest={"listen": ["sctp://0.0.0.0/0", "sctp://[::/0]"], "backends": backends},
        empty={"listen": ["tcp://203.0.113.11"], "backends": []})
    first.apply()
    wait_for(lambda: offered(first) == usual | {"203.0.113.64/26", "2001:db8:e::/48"}, "the prefixes")
    wait_for(lambda: gateways(lab.router, 6, "2001:db8:e::/48") == {first.host.address[6]}, "the router to learn")
    first.run("backend", "drain", "tcp", "backend-1", "--force")
    wait_for(lambda: offered(first) == usual | {"203.0.113.64/26"}, "one prefix to go")
    first.run("backend", "disable", "udp", "backend-2", "--force")
    wait_for(lambda: offered(first) == usual, "the other to go")
    wait_for(lambda: not gateways(lab.router, 4, "203.0.113.64/26"), "the router to forget")
    first.configuration["services"] = {"web": first.web}
    first.apply()


def test_with_all_down_drop_the_routes_end_up_as_the_health_does_however_it_flaps(lab, fleet):
    first, pauses = fleet[0], random.Random(25)
    servers = [Server(backend, http()) for backend in lab.backends]
    first.apply(all_down="drop", check={**QUICK, "type": "http", "rise": 1, "fall": 1})
    for flip in range(100):
        healthy = flip % 2
        for server in servers:
            server.handle = http(200 if healthy else 500)
        time.sleep(pauses.choice([0, 0.005, 0.02, 0.04]))
        if flip % 11 == 0:
            wait_for(lambda: first.status()["backends"]["up"] == 3 * healthy, "the probes")
            lab.await_routes(lab.balancers[not healthy:])
    del first.web["check"]
    first.apply()
    for server in servers:
        server.close()


def test_serve_off_withdraws_and_serve_on_announces(lab, fleet):
    fleet[0].run("serve", "off")
    lab.await_routes(lab.balancers[1:])
    fleet[0].run("serve", "on")


def test_a_restart_of_the_control_plane_touches_no_route_and_its_successor_takes_them_over(lab, fleet):
    first = fleet[0]
    monitor = first.host.start("ip", "monitor", "route")

    def mark(address):
        first.host.ip(f"route add blackhole {address}", f"route delete blackhole {address}")
        return address in monitor.log.read_text()

    monitor.wait_until(lambda: mark("198.18.0.1"), "the monitor to listen")
    first.kill_and_await_successor("control")
    monitor.wait_until(lambda: mark("198.18.0.2"), "the monitor to catch up")
    monitor.terminate()
    assert "halbach0" not in monitor.log.read_text()
    first.apply(listen=first.web["listen"][:1])
    wait_for(lambda: offered(first) == {lab.service[4]}, "the inherited route to go")
    first.apply(listen=lab.configuration(first.host)["services"]["web"]["listen"])


def test_a_data_plane_that_hangs_or_dies_loses_its_routes_even_with_no_control_plane(lab, fleet):
    pids = fleet[0].status()["pids"]
    with frozen(pids["control"]), frozen(pids["dataplane"]):
        lab.await_routes(lab.balancers[1:])
    lab.await_routes(lab.balancers)
    with frozen(pids["control"]):
        os.kill(pids["dataplane"], signal.SIGKILL)
        lab.await_routes(lab.balancers[1:])


def test_a_deleted_device_is_made_again(lab, fleet):
    fleet[0].host.ip("link delete halbach0")
    wait_for(lambda: offered(fleet[0]) == set(lab.service.values()), "the routes")


def test_leaving_route_needs_a_restart_and_a_second_balancer_cannot_have_the_device(lab, fleet):
    host = fleet[0].host
    other = lab.configuration(host)
    other["node"].update(announce="off", flows=10_000)
    path = host.folder / "other.yaml"
    path.write_text(json.dumps(other))
    assert "node.announce (from route to " in host.run("halbach", "apply", path, status=1).stderr
    other["node"] = {"ports": ["net_ring0"], "announce": "route", "socket": "other.sock", "state": "other"}
    host.ip("tuntap add halbach-tap0 mode tap")
    path.write_text(json.dumps(other))
    assert "stop the Halbach that has it" in host.run("halbach", "run", "-c", path, status=1).stderr


def test_no_connection_breaks_in_a_rolling_restart(lab, fleet):
    with Connections(lab, 1000) as connections:
        for balancer in fleet:
            balancer.process.terminate()
            lab.await_routes([other.host for other in fleet if other is not balancer])
            assert connections.broken() == 0
            balancer.stop()
            balancer.start()
            lab.await_routes(lab.balancers)
        assert connections.broken() == 0
    assert all(balancer.status()["forwarded"] > 100 for balancer in fleet)


def test_on_sigterm_the_routes_go_while_packets_are_still_forwarded(lab, fleet):
    first = fleet[0]
    lab.router.ip(f"route add {lab.service[4]} via {first.host.address[4]} metric 1")
    first.process.terminate()
    wait_for(lambda: not offered(first), "the routes to go")
    with frozen(first.process.pid):
        assert echo_once(lab, 4, socket.SOCK_DGRAM)
    lab.router.ip(f"route delete {lab.service[4]} metric 1")
    first.process.kill()
    first.process.wait()
    first.start()


def test_the_router_drops_a_balancer_that_is_killed_or_loses_its_power_and_no_connection_breaks(lab, fleet):
    with Connections(lab, 1000) as connections:
        fleet[0].process.kill()
        lab.kill_balancer(fleet[1].host)
        lab.await_routes(lab.balancers[2:])
        assert connections.broken() == 0
        for balancer in fleet[:2]:
            balancer.start()
        lab.await_routes(lab.balancers)
        assert connections.broken() == 0
