"""What probes and agents do to the tables, and to traffic."""

import collections
import socket
import time

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.server import ECHO_PORT
from health_rig import NAMES, QUICK, A, B, C, D, Probed, http, saying
from live import Connections, echo, echo_once

UP = ["up"] * 4
AGENT = {"port": 9777, "interval": "20ms"}


@pytest.fixture(scope="module")
def shared(root):
    with Probed.running() as balancer:
        yield balancer


@pytest.fixture
def balancer(shared):
    with shared.afresh():
        yield shared


def new_flows(balancer, count):
    """How many of so many new flows each backend gets."""
    answers = collections.Counter()
    with balancer.lab.client.entered():
        for port in range(10000, 10000 + count):
            with socket.socket(type=socket.SOCK_DGRAM) as flow:
                flow.settimeout(60)
                flow.bind(("", port))
                flow.connect((balancer.lab.service[4], ECHO_PORT))
                answers[echo(flow)] += 1
    return answers


def test_a_udp_flow_leaves_a_backend_that_fails_or_is_removed(balancer):
    servers = balancer.serve()
    balancer.apply(check=QUICK)
    with balancer.lab.client.connect(balancer.lab.service[4], ECHO_PORT, socket.SOCK_DGRAM) as flow:
        first = echo(flow)
        servers[first].close()
        wait_for(lambda: balancer.states()[first] == "down", "the failure")
        second = echo(flow)
        balancer.apply(backends=[backend for backend in balancer.web["backends"] if backend["name"] != second])
        assert len({first, second, echo(flow)}) == 3


def test_a_backend_that_fails_its_check_keeps_its_connections_and_gets_no_more(balancer):
    servers = balancer.serve()
    balancer.apply(check={**QUICK, "type": "http"})
    with Connections(balancer.lab, 100) as connections:
        assert set(connections.backends) == set(NAMES)
        servers[B].handle = http(503)
        balancer.wait_until("state", ["up", "down", "up", "up"])
        assert connections.broken() == 0
        assert {echo_once(balancer.lab) for _ in range(100)} == {A, C, D}
    backend = balancer.backends()[B]
    assert "HTTP status 503" in backend["last_failure"]["cause"]
    assert 0 <= time.time() - backend["last_failure"]["since"] < 600
    assert "HTTP status 503" in balancer.run("backends").stdout
    assert balancer.logged(f"web: {B} is down") == 1


def test_the_death_of_a_backend_disturbs_no_connection_to_the_others(balancer):
    balancer.serve()
    balancer.apply(check={**QUICK, "timeout": "500ms", "fall": 2})
    balancer.wait_until("state", UP)
    with Connections(balancer.lab, 100) as connections:
        others = [(each, name) for each, name in zip(connections.sockets, connections.backends) if name != C]
        [port] = balancer.hosts[C].router_ports
        balancer.lab.router.ip(f"link set {port} nomaster")
        balancer.cleanup.callback(balancer.lab.router.ip, f"link set {port} master lan")
        while balancer.states()[C] == "up":
            assert all(echo(each) == name for each, name in others)
        assert all(echo(each) == name for each, name in others)
        assert C not in {echo_once(balancer.lab) for _ in range(50)}


def test_health_outlasts_reloads_and_a_restart_and_is_apart_from_weight(balancer):
    servers = balancer.serve()
    spare = balancer.web["backends"].pop()
    balancer.web["backends"][1]["weight"] = 10
    balancer.apply(check=QUICK)
    servers[B].close()
    balancer.wait_until("state", ["up", "down", "up"])
    balancer.web["backends"][1]["weight"] = 5
    balancer.apply(backends=[spare, *reversed(balancer.web["backends"])])
    assert balancer.field("state") == ["up", "down", "up", "up"]

    before = balancer.status()["generation"], balancer.field("last_failure")
    balancer.crash("control")
    balancer.wait_for_probes(30)
    assert (balancer.status()["generation"], balancer.field("last_failure")) == before
    servers[B].start()
    balancer.wait_until("effective_weight", [100, 5, 100, 100])


@pytest.mark.parametrize("check", [{**QUICK, "port": ECHO_PORT}, "none"])
def test_a_new_check_decides(balancer, check):
    balancer.apply(check=QUICK)
    assert balancer.field("state") == ["down"] * 4
    balancer.apply(check=check)
    balancer.wait_until("state", UP)


def test_a_changed_check_causes_no_change_of_table(balancer):
    balancer.serve(names=[A, B, C])
    balancer.apply(check=QUICK)
    table = balancer.json("table", "web")["fingerprint"]
    balancer.apply(check={**QUICK, "interval": "1h"})
    assert balancer.json("table", "web")["fingerprint"] == table


def test_a_new_backend_gets_nothing_until_it_has_passed_once(balancer):
    servers = balancer.serve()
    spare = balancer.web["backends"].pop()
    balancer.apply(check={**QUICK, "type": "http", "interval": "1h", "rise": 5})
    held = []
    servers[D].handle = lambda connection: held.append(connection.dup())
    balancer.web["backends"].append(spare)
    applying = balancer.host.start("halbach", "apply", balancer.write())
    balancer.wait_until("state", ["up", "up", "up", "checking"])
    assert balancer.field("effective_weight") == [100, 100, 100, 0]
    wait_for(lambda: len(held) == 2, "a probe of each family")
    for connection in held:
        with connection:
            http()(connection)
    assert applying.wait() == 0
    balancer.wait_until("effective_weight", [100] * 4)


def test_backups_take_over_and_then_all_down_applies(balancer):
    servers = balancer.serve()
    for backend in balancer.web["backends"][2:]:
        backend["backup"] = True
    balancer.apply(check=QUICK, track=False)
    assert set(new_flows(balancer, 100)) == {A, B}
    servers[A].close()
    servers[B].close()
    balancer.wait_until("state", ["down", "down", "up", "up"])
    assert set(new_flows(balancer, 1000)) == {C, D}
    assert balancer.status()["all_down"] == {}

    servers[C].close()
    servers[D].close()
    balancer.wait_until("state", ["down"] * 4)
    assert set(new_flows(balancer, 100)) == set(NAMES)
    assert balancer.status()["all_down"] == {"web": "use_all"}
    assert "web: use_all" in balancer.run("status").stdout
    balancer.apply(all_down="drop")
    assert balancer.json("status", "web", status=1)["all_down"] == "drop"
    assert balancer.field("effective_weight") == [0] * 4


def test_weight_0_keeps_connections_and_all_at_0_is_no_backend(balancer):
    balancer.serve()
    balancer.apply(check=QUICK)
    with Connections(balancer.lab, 60) as connections:
        balancer.run("backend", "weight", "web", A, 0)
        assert {echo_once(balancer.lab) for _ in range(100)} == {B, C, D}
        for name in B, C, D:
            balancer.run("backend", "weight", "web", name, 0, "--force")
        assert connections.broken() == 0
    assert balancer.status()["all_down"] == {}
    dropped = balancer.json("drops")["no_backend"]
    with balancer.lab.client.connect(balancer.lab.service[4], 9, socket.SOCK_DGRAM) as flow:
        wait_for(lambda: flow.send(b"x") and balancer.json("drops")["no_backend"] > dropped, "a drop")


def test_an_agent_sets_the_share_and_the_state(balancer):
    agent = balancer.serve(saying(b"25%\n"), [A], port=AGENT["port"])[A]
    for backend in balancer.web["backends"]:
        backend["weight"] = 1
    balancer.apply(agent=AGENT, track=False)
    assert balancer.backends()[A]["factors"] == {"health": 100, "load": 25, "slow_start": 100}
    assert balancer.json("table", "web")["backends"][A]["slots"] == pytest.approx(65521 / 13, abs=1)
    # A thirteenth, within four standard deviations.
    assert new_flows(balancer, 1300)[A] == pytest.approx(100, abs=39)
    for line, state in [(b"DRAIN\r\n", "draining"), (b"maint", "disabled"), (b"ready,down #no \x1b[1mdisk\n", "down")]:
        agent.handle = saying(line)
        balancer.wait_until("state", [state, "up", "up", "up"])
    agent.close()
    balancer.wait_for_probes(20, "failed")
    assert balancer.backends()[A]["reason"] == "its agent says down: no ?[1mdisk"
    agent.handle = saying(b"up 100%\n")
    agent.start()
    balancer.wait_until("state", UP)


def test_a_slow_backend_loses_weight_and_regains_it(balancer):
    servers = balancer.serve()
    balancer.apply(check={**QUICK, "type": "http", "graded": True}, listen=balancer.web["listen"][:1])
    servers[B].handle = lambda connection: (time.sleep(0.3), http()(connection))
    wait_for(lambda: balancer.backends()[B]["effective_weight"] < 100, "a lower weight")
    servers[B].handle = http()
    balancer.wait_until("effective_weight", [100] * 4)
    assert balancer.logged("% health: it answers far more slowly")


def test_a_backend_that_returns_starts_slowly(balancer):
    servers = balancer.serve()
    balancer.apply(check=QUICK)
    balancer.apply(slow_start="1h")
    assert balancer.field("effective_weight") == [100] * 4
    servers[A].close()
    balancer.wait_until("effective_weight", [0, 100, 100, 100])
    servers[A].start()
    balancer.wait_until("effective_weight", [10, 100, 100, 100])
    balancer.apply(slow_start="1s")
    balancer.wait_until("effective_weight", [100] * 4)
