"""Open connections through changes, deaths and restarts."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from halbach_lab.hosts import run, wait_for
from live import Balancer, Connections, echo, echo_once, frozen

# What a kernel counts as it answers a packet, or sends it on.
REACTIONS = ("TcpOutRsts", "IcmpOutDestUnreachs", "IcmpOutTimeExcds", "IcmpOutRedirects", "IpForwDatagrams",
             "Icmp6OutDestUnreachs", "Icmp6OutTimeExcds", "Icmp6OutRedirects", "Ip6OutForwDatagrams")


def open_and_then_add_a_backend(lab, cleanup, track=True, **node):
    """Afterwards the table sends a quarter of the connections astray, so only their entries keep them."""
    balancer = Balancer(lab, track=track, second_chance=False)
    everyone = balancer.web["backends"]
    balancer.web["backends"] = everyone[:-1]
    balancer.start(**node)
    connections = cleanup(Connections(lab, 1000))
    balancer.apply(backends=everyone)
    wait_for(lambda: echo_once(lab) == lab.backends[-1].name, "the new backend to get a connection")
    return balancer, connections


def test_without_tracking_a_new_backend_breaks_connections(make_served_lab, cleanup):
    _, connections = open_and_then_add_a_backend(make_served_lab(backends=4), cleanup, track=False)
    assert 150 < connections.broken() < 350


def test_no_connection_breaks_through_changes(make_served_lab, cleanup, port):
    lab = make_served_lab(backends=4, **port)
    balancer, connections = open_and_then_add_a_backend(lab, cleanup)
    assert connections.broken() == 0

    balancer.run("backend", "drain", "web", "backend-1")
    assert "backend-1" in connections.backends and connections.broken() == 0
    assert "backend-1" not in {echo_once(lab) for _ in range(50)}

    balancer.run("backend", "weight", "web", "backend-2", 1, "--wait")
    assert connections.broken() == 0

    generation = balancer.status()["generation"]
    balancer.configuration["hash_key"] = "another key, which would move every flow"
    balancer.apply(status=1)
    assert balancer.status()["generation"] == generation and connections.broken() == 0


def test_no_connection_breaks_when_either_process_is_killed(make_served_lab, cleanup, port):
    lab = make_served_lab(backends=4, queues=2, **port)
    balancer, connections = open_and_then_add_a_backend(lab, cleanup)
    with frozen(balancer.process.pid):
        balancer.kill("control")
        assert connections.broken() == 0
        assert echo_once(lab)
    wait_for(lambda: balancer.status().get("ready"), "a new control plane")
    assert connections.broken() == 0

    balancer.kill("dataplane")
    assert connections.broken() == 0
    for name in "control", "dataplane":
        wait_for(lambda: balancer.status().get("ready"), "the balancer to be ready")
        balancer.kill_and_await_successor(name)
        assert connections.broken() == 0


def test_no_connection_breaks_through_a_stop_and_a_start(make_served_lab, cleanup, port):
    balancer, connections = open_and_then_add_a_backend(make_served_lab(backends=4, **port), cleanup)
    balancer.stop()
    balancer.start()
    assert connections.broken() == 0


@pytest.mark.parametrize("queues", [1, 4])
def test_no_connection_breaks_through_restarts_with_other_cores_and_flows(make_served_lab, cleanup, cores, queues):
    one_core = cores.split("-")[0]
    lab = make_served_lab(backends=4, queues=queues)
    balancer, connections = open_and_then_add_a_backend(lab, cleanup, cores=one_core, flows=100_000)
    for node in {"cores": cores}, {"flows": 300_000}, {"cores": one_core, "flows": 20_000}:
        balancer.stop()
        balancer.start(**node)
        assert connections.broken() == 0, node


def test_the_kernel_keeps_quiet_while_the_data_plane_is_dead(make_served_lab, cleanup):
    lab = make_served_lab(backends=1)
    host = lab.balancers[0]
    host.sysctl("ipv4.ip_forward=1", "ipv6.conf.all.forwarding=1")
    balancer = Balancer(lab).start()
    connections = cleanup(Connections(lab, 10))

    def reactions_to_traffic():
        for version, address in lab.service.items():
            with lab.client.connect(address, 7, socket.SOCK_DGRAM) as datagrams, lab.client.entered():
                datagrams.send(b"x")
                with socket.socket(datagrams.family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as opening:
                    opening.connect_ex((address, 7))
            # It takes the same way, so the others have arrived once it is answered.
            lab.client.run("ping", "-c", 1, "-w", 30, host.address[version])
        counters = json.loads(host.run("nstat", "--ignore", "--noupdate", "--zeros", "--json").stdout)["kernel"]
        return {name: counters[name] for name in REACTIONS if counters[name]}

    with frozen(balancer.process.pid):
        balancer.kill("dataplane")
        assert reactions_to_traffic() == {}
    wait_for(lambda: reactions_to_traffic() or balancer.status().get("ready"), "a new data plane")
    assert connections.broken() == 0
    assert reactions_to_traffic() == {}

    balancer.stop()
    assert reactions_to_traffic(), "with Halbach gone, the kernel should have had its say"


def test_nothing_stays_attached_or_running_after_run_is_killed(make_served_lab):
    lab = make_served_lab(backends=1, queues=2)
    balancer = Balancer(lab).start()

    def has_program():
        return "xdp" in json.loads(balancer.host.run("ip", "-json", "link", "show", "eth0").stdout)[0]

    assert has_program()
    balancer.process.kill()
    wait_for(lambda: not run("ip", "netns", "pids", balancer.host.namespace).stdout, "its processes to end")
    wait_for(lambda: not has_program(), "the XDP program to go")
    balancer.start()
    assert echo_once(lab) == "backend-1"


def test_a_thousand_swaps_under_traffic_lose_no_packet(make_served_lab, cleanup, cores):
    lab = make_served_lab(queues=2)
    balancer = Balancer(lab)
    everyone = balancer.web["backends"]
    balancer.web["backends"] = everyone[:-1]
    balancer.start(cores=cores)
    connections = cleanup(Connections(lab, 100))
    flows = [cleanup(lab.client.connect(lab.service[version], 7, socket.SOCK_DGRAM)) for version in [4, 6] * 16]
    homes = [echo(flow) for flow in flows]
    before = balancer.status()

    def swap():
        for number in range(1000):
            balancer.apply(backends=everyone[:-1] if number % 2 else everyone)

    with ThreadPoolExecutor() as pool:
        swapping, rounds = pool.submit(swap), 0
        # Nothing is sent twice, so one lost datagram ends in a timeout.
        while not swapping.done():
            rounds += 1
            for flow in flows:
                flow.send(b"%d" % rounds)
            assert [flow.recv(100).decode() for flow in flows] == [f"{home} {rounds}" for home in homes]
            assert echo_once(lab, 4, socket.SOCK_DGRAM)
        swapping.result()
    after = balancer.status()
    assert after["generation"] >= before["generation"] + 1000
    assert after["pids"] == before["pids"] and after["dropped"] == before["dropped"]
    assert connections.broken() == 0
