"""The commands that depend on live flows, next hops or links. Datagrams make the flows, and nothing answers them."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon_rig import Daemon
from halbach_lab.hosts import wait_for

FIRST, SECOND, THIRD = "backend-1", "backend-2", "backend-3"


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def daemon(lab):
    daemon = Daemon(lab.balancers[0], lab.configuration(lab.balancers[0]))
    daemon.spare = daemon.web["backends"][1:]
    del daemon.web["backends"][1:]
    return daemon.start()


@pytest.fixture
def flow(lab, daemon, cleanup):
    """A flow that is tracked on the first backend."""
    flow = cleanup(lab.client.connect(lab.service[4], 9, socket.SOCK_DGRAM))
    wait_for(lambda: flow.send(b"x") and daemon.backends()[FIRST]["flows"], "the flow")
    return flow


def lookup(daemon, flow, status=0):
    return daemon.json("lookup", "udp", "%s:%d" % flow.getsockname(), "%s:%d" % flow.getpeername(), status=status)


def test_emptying_a_service_that_has_flows_needs_force(daemon, flow):
    daemon.web["backends"] = []
    assert "1 live flow" in daemon.refusal("apply", daemon.write())
    daemon.configuration["services"] = {}
    assert "remove the service 'web'" in daemon.refusal("apply", daemon.write(), "--dry-run")
    assert daemon.apply("--force")["changes"] == ["web: removed"]


def test_a_drained_flow_is_found_where_it_is_until_the_deadline(daemon, flow):
    daemon.apply(backends=daemon.web["backends"] + daemon.spare[:1])
    result = daemon.run("backend", "drain", "web", FIRST, "--wait", "--timeout", "100ms", status=1)
    assert "still has 1 flow" in result.stderr
    answer = lookup(daemon, flow)
    assert (answer["tracked"], answer["backend"], answer["table_backend"]) == (True, FIRST, SECOND)
    daemon.apply(drain_timeout="1s")
    wait_for(lambda: flow.send(b"x") and daemon.backends()[SECOND]["flows"], "the deadline to move the flow")
    daemon.run("backend", "drain", "web", FIRST, "--wait")
    assert lookup(daemon, flow)["backend"] == SECOND


def test_a_wait_ends_in_failure_when_its_backend_is_enabled_or_renamed(daemon, flow):
    def drain():
        waiting = pool.submit(daemon.run, "backend", "drain", "web", FIRST, "--force", "--wait", status=1)
        wait_for(lambda: daemon.states()[FIRST] == "draining", "the drain")
        return waiting

    with ThreadPoolExecutor() as pool:
        waiting = drain()
        daemon.run("backend", "enable", "web", FIRST, "--wait")
        assert "back in service" in waiting.result().stderr
        waiting = drain()
        daemon.web["backends"][0]["name"] = "renamed"
        daemon.apply()
        assert "renamed" in waiting.result().stderr
    assert lookup(daemon, flow)["backend"] == "renamed"


def test_replacing_every_backend_with_unresolved_ones_is_one_swap(daemon):
    generation = daemon.status()["generation"]
    assert daemon.apply(backends=daemon.spare)["generation"] == generation + 1
    assert daemon.states() == {SECOND: "up", THIRD: "up"}


def test_a_backend_that_is_down_leaves_the_balancer_ready_and_its_restart_unnoticed(daemon):
    daemon.host.sysctl("ipv4.neigh.eth0.retrans_time_ms=50")
    [warning] = daemon.apply(backends=daemon.web["backends"] + [{"name": "dead", "address": "192.0.2.99"}])["warnings"]
    assert "dead is down" in warning
    generation = daemon.json("status")["generation"]
    assert "last usable" in daemon.run("backend", "drain", "web", FIRST, status=1).stderr
    daemon.crash("control")
    assert (daemon.states()["dead"], daemon.status()["generation"]) == ("down", generation)


def test_with_no_link_the_balancer_is_not_ready_and_flows_keep_their_places(lab, daemon, flow):
    [port] = daemon.host.router_ports
    lab.router.ip(f"link set {port} down")
    wait_for(lambda: daemon.states()[FIRST] == "down", "the link to go")
    assert daemon.json("status", status=1)["reason"] == "no port has a link"
    assert lookup(daemon, flow)["tracked"]
    lab.router.ip(f"link set {port} up")
    wait_for(lambda: daemon.status()["ready"] and daemon.states()[FIRST] == "up", "the link to return")
