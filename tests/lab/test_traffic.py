"""Real clients through a running balancer, to backends with strict reverse-path filtering."""

import itertools
import json
import os
import socket
import time
from pathlib import Path

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.network import LAN
from live import Balancer, Connections, check_own_address, check_transfers, echo, echo_once, frozen
from wrapper import counted

MODES = "gue", "ipip", "gre"
VERSIONS = 4, 6


def totals_add_up(status):
    return status["received"] == sum(status[verdict] for verdict in ("forwarded", "replied", "passed", "dropped"))


def iperf3(lab, version, *options):
    server = lab.backends[0].start("iperf3", "--server", "--one-off", "--forceflush", "--bind", lab.service[version])
    server.wait_until(lambda: "listening" in server.log.read_text(), "iperf3 to listen")
    report = json.loads(lab.client.run("iperf3", "--json", "--client", lab.service[version], *options).stdout)
    server.wait()
    assert "error" not in report
    return report["end"]["sum_received"]


@pytest.mark.parametrize("outer", VERSIONS)
def test_curl_and_datagrams_pass_in_every_mode(make_served_lab, port, outer):
    lab = make_served_lab(backends=1, **port)
    balancer = Balancer(lab, version=outer).start()
    for mode, version in itertools.product(MODES, VERSIONS):
        balancer.apply(forward=mode)
        before = counted(lab.backends[0]).get(f"unwrapped_{mode}", 0)
        check_transfers(lab, version, 300_000)
        assert echo_once(lab, version, socket.SOCK_DGRAM) == "backend-1"
        assert counted(lab.backends[0])[f"unwrapped_{mode}"] - before > 300_000 / 1500
    assert totals_add_up(balancer.status())


def test_iperf3_passes_in_every_mode(make_served_lab, port):
    # Its control and data connections must meet on one backend.
    lab = make_served_lab(backends=1, **port)
    balancer = Balancer(lab).start()
    for mode, version in itertools.product(MODES, VERSIONS):
        balancer.apply(forward=mode)
        assert iperf3(lab, version, "--bytes=10M")["bytes"] > 1_000_000
        datagrams = iperf3(lab, version, "--udp", "--blockcount=50", "--length=1000", "--bitrate=10M")
        assert datagrams["bytes"] > 0 and datagrams["lost_packets"] == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_uploads_work_with_offloads_left_as_they_are(make_served_lab, port, version):
    lab = make_served_lab(backends=1, offloads=True, **port)
    lab.balancers[0].run("ethtool", "-K", "eth0", "gro", "on")
    Balancer(lab, version=version).start()
    for inner in VERSIONS:
        check_transfers(lab, inner, 10_000_000)
        assert echo_once(lab, inner, socket.SOCK_DGRAM) == "backend-1"


@pytest.mark.parametrize("queues", [1, 4])
def test_two_workers_share_any_number_of_queues(make_served_lab, port, cores, queues):
    lab = make_served_lab(queues=queues, backends_behind_router=True, **port)
    balancer = Balancer(lab).start(cores=cores)
    with Connections(lab, 200) as connections:
        backends = balancer.json("backends")["web"]
        assert {name: backend["flows"] for name, backend in backends.items()} == \
            {backend.name: connections.backends.count(backend.name) for backend in lab.backends}
    check_transfers(lab, 4, 1_000_000)
    assert totals_add_up(balancer.status())


def test_one_worker_serves_every_queue(make_served_lab, port):
    lab = make_served_lab(queues=4, **port)
    Balancer(lab).start()
    with Connections(lab, 200) as connections:
        assert set(connections.backends) == {backend.name for backend in lab.backends}


def test_the_first_packet_after_ready_is_forwarded(make_served_lab, port):
    lab = make_served_lab(backends=1, backends_behind_router=True, **port)
    for version in VERSIONS:
        lab.balancers[0].ip("neighbour flush all")
        balancer = Balancer(lab, version=version).start()
        assert echo_once(lab, version, socket.SOCK_DGRAM) == "backend-1"
        balancer.stop()


def test_the_machines_own_addresses_work_and_survive_restarts(make_served_lab, port):
    lab = make_served_lab(backends=1, **port)
    balancer = Balancer(lab).start()

    def restart():
        balancer.stop()
        balancer.start()

    for upset in lambda: None, lambda: balancer.kill_and_await_successor("dataplane"), restart:
        upset()
        lab.router.ip(f"neighbour flush dev {LAN.bridge}")
        for address in balancer.host.address.values():
            check_own_address(lab, balancer.host, address)


def test_a_listen_on_everything_leaves_the_machine_its_own_addresses(make_served_lab, port):
    lab = make_served_lab(backends=1, **port)
    balancer = Balancer(lab, listen=["any://0.0.0.0/0", "any://[::/0]"]).start()
    device = json.loads(balancer.host.run("ip", "-json", "route", "show", "default").stdout)[0]["dev"]
    balancer.host.ip(*LAN.assignments(99, device))
    for version in VERSIONS:
        assert echo_once(lab, version) == "backend-1"
        check_own_address(lab, balancer.host, balancer.host.address[version])
        check_own_address(lab, balancer.host, LAN.addresses(99)[version])
        with balancer.host.connect(lab.backends[0].address[version], 7) as connection:
            assert echo(connection) == "backend-1"


def test_forwarding_resumes_after_sending_was_blocked_under_load(make_served_lab):
    lab = make_served_lab(backends=1, second_uplink=True, queues=8)
    lab.route_service(lab.balancers, lab.uplinks[1:])
    balancer = Balancer(lab).start()
    # With the control plane frozen, nothing steers the packets away from the link.
    with frozen(balancer.status()["pids"]["control"]):
        balancer.host.ip("link set eth0 down")
        for _ in range(100):
            with lab.client.connect(lab.service[4], 9, socket.SOCK_DGRAM) as flood:
                for _ in range(1000):
                    flood.send(b"x")
        balancer.host.ip("link set eth0 up")
    wait_for(lambda: balancer.status()["ready"], "the balancer to be ready")
    check_transfers(lab, 4, 1_000_000)
    assert balancer.json("drops")["send_full"] > 0
    assert totals_add_up(balancer.status())


def test_an_idle_worker_rests(make_served_lab, port):
    lab = make_served_lab(backends=1, **port)
    balancer = Balancer(lab).start()
    check_transfers(lab, 4, 1_000_000)
    counters = Path(f"/proc/{balancer.status()['pids']['dataplane']}/stat")

    def seconds_used():
        return sum(map(int, counters.read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")

    def rests():
        before = seconds_used()
        time.sleep(0.5)
        return seconds_used() - before < 0.1

    wait_for(rests, "the data plane to use under a fifth of a core")
    assert echo_once(lab) == "backend-1"
