"""What probes and agents do to the tables, and to traffic."""

import collections
import socket
import time

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.server import ECHO_PORT
from health_rig import NAMES, QUICK, A, B, C, D, http, saying
from live import Connections, echo, echo_once

UP = ["up"] * 4
AGENT = {"port": 9777, "interval": "20ms"}


def new_flows(probed, count):
    """How many of so many new flows each backend gets."""
    answers = collections.Counter()
    with probed.lab.client.entered():
        for port in range(10000, 10000 + count):
            with socket.socket(type=socket.SOCK_DGRAM) as flow:
                flow.settimeout(60)
                flow.bind(("", port))
                flow.connect((probed.lab.service[4], ECHO_PORT))
                answers[echo(flow)] += 1
    return answers


def test_a_udp_flow_leaves_a_backend_that_fails_or_is_removed(probed):
    servers = probed.serve()
    probed.apply(check=QUICK)
    with probed.lab.client.connect(probed.lab.service[4], ECHO_PORT, socket.SOCK_DGRAM) as flow:
        first = echo(flow)
        servers[first].close()
        wait_for(lambda: probed.states()[first] == "down", "the failure")
        second = echo(flow)
        probed.apply(backends=[backend for backend in probed.web["backends"] if backend["name"] != second])
        assert len({first, second, echo(flow)}) == 3


def test_a_backend_that_fails_its_check_keeps_its_connections_and_gets_no_more(probed):
    servers = probed.serve()
    probed.apply(check={**QUICK, "type": "http"})
    with Connections(probed.lab, 100) as connections:
        assert set(connections.backends) == set(NAMES)
        servers[B].handle = http(503)
        probed.wait_until("state", ["up", "down", "up", "up"])
        assert connections.broken() == 0
        assert {echo_once(probed.lab) for _ in range(100)} == {A, C, D}
    backend = probed.backends()[B]
    assert "HTTP status 503" in backend["last_failure"]["cause"]
    assert 0 <= time.time() - backend["last_failure"]["since"] < 600
    assert "HTTP status 503" in probed.run("backends").stdout
    assert probed.logged(f"web: {B} is down") == 1


def test_the_death_of_a_backend_disturbs_no_connection_to_the_others(probed):
    probed.serve()
    probed.apply(check={**QUICK, "timeout": "500ms", "fall": 2})
    probed.wait_until("state", UP)
    with Connections(probed.lab, 100) as connections:
        others = [(each, name) for each, name in zip(connections.sockets, connections.backends) if name != C]
        [port] = probed.hosts[C].router_ports
        probed.lab.router.ip(f"link set {port} nomaster")
        probed.cleanup.callback(probed.lab.router.ip, f"link set {port} master lan")
        while probed.states()[C] == "up":
            assert all(echo(each) == name for each, name in others)
        assert all(echo(each) == name for each, name in others)
        assert C not in {echo_once(probed.lab) for _ in range(50)}


def test_health_outlasts_reloads_and_a_restart_and_is_apart_from_weight(probed):
    servers = probed.serve()
    spare = probed.web["backends"].pop()
    probed.web["backends"][1]["weight"] = 10
    probed.apply(check=QUICK)
    servers[B].close()
    probed.wait_until("state", ["up", "down", "up"])
    probed.web["backends"][1]["weight"] = 5
    probed.apply(backends=[spare, *reversed(probed.web["backends"])])
    assert probed.field("state") == ["up", "down", "up", "up"]

    before = probed.status()["generation"], probed.field("last_failure")
    probed.crash("control")
    probed.wait_for_probes(30)
    assert (probed.status()["generation"], probed.field("last_failure")) == before
    servers[B].start()
    probed.wait_until("effective_weight", [100, 5, 100, 100])


@pytest.mark.parametrize("check", [{**QUICK, "port": ECHO_PORT}, "none"])
def test_a_new_check_decides(probed, check):
    probed.apply(check=QUICK)
    assert probed.field("state") == ["down"] * 4
    probed.apply(check=check)
    probed.wait_until("state", UP)


def test_a_changed_check_causes_no_change_of_table(probed):
    probed.serve(names=[A, B, C])
    probed.apply(check=QUICK)
    table = probed.json("table", "web")["fingerprint"]
    probed.apply(check={**QUICK, "interval": "1h"})
    assert probed.json("table", "web")["fingerprint"] == table


def test_a_new_backend_gets_nothing_until_it_has_passed_once(probed):
    servers = probed.serve()
    spare = probed.web["backends"].pop()
    probed.apply(check={**QUICK, "type": "http", "interval": "1h", "rise": 5})
    held = []
    servers[D].handle = lambda connection: held.append(connection.dup())
    probed.web["backends"].append(spare)
    applying = probed.host.start("halbach", "apply", probed.write())
    probed.wait_until("state", ["up", "up", "up", "checking"])
    assert probed.field("effective_weight") == [100, 100, 100, 0]
    for word in "off", "on":
        assert probed.json("serve", word)["changed"]
    assert applying.poll() is None, "other changes need not wait for it"
    wait_for(lambda: len(held) == 2, "a probe of each family")
    for connection in held:
        with connection:
            http()(connection)
    assert applying.wait() == 0
    probed.wait_until("effective_weight", [100] * 4)


def test_backups_take_over_and_then_all_down_applies(probed):
    servers = probed.serve()
    for backend in probed.web["backends"][2:]:
        backend["backup"] = True
    probed.apply(check=QUICK, track=False)
    assert set(new_flows(probed, 100)) == {A, B}
    servers[A].close()
    servers[B].close()
    probed.wait_until("state", ["down", "down", "up", "up"])
    assert set(new_flows(probed, 1000)) == {C, D}
    assert probed.status()["all_down"] == {}

    servers[C].close()
    servers[D].close()
    probed.wait_until("state", ["down"] * 4)
    assert set(new_flows(probed, 100)) == set(NAMES)
    assert probed.status()["all_down"] == {"web": "use_all"}
    assert "web: use_all" in probed.run("status").stdout
    probed.apply(all_down="drop")
    assert probed.json("status", "web", status=1)["all_down"] == "drop"
    assert probed.field("effective_weight") == [0] * 4


def test_weight_0_keeps_connections_and_all_at_0_is_no_backend(probed):
    probed.serve()
    probed.apply(check=QUICK)
    with Connections(probed.lab, 60) as connections:
        probed.run("backend", "weight", "web", A, 0)
        assert {echo_once(probed.lab) for _ in range(100)} == {B, C, D}
        for name in B, C, D:
            probed.run("backend", "weight", "web", name, 0, "--force")
        assert connections.broken() == 0
    assert probed.status()["all_down"] == {}
    dropped = probed.json("drops")["no_backend"]
    with probed.lab.client.connect(probed.lab.service[4], 9, socket.SOCK_DGRAM) as flow:
        wait_for(lambda: flow.send(b"x") and probed.json("drops")["no_backend"] > dropped, "a drop")


def test_an_agent_sets_the_share_and_the_state(probed):
    agent = probed.serve(saying(b"25%\n"), [A], port=AGENT["port"])[A]
    for backend in probed.web["backends"]:
        backend["weight"] = 1
    probed.apply(agent=AGENT, track=False)
    assert probed.backends()[A]["factors"] == {"health": 100, "load": 25, "slow_start": 100}
    assert probed.json("table", "web")["backends"][A]["slots"] == pytest.approx(65521 / 13, abs=1)
    # A thirteenth, within four standard deviations.
    assert new_flows(probed, 1300)[A] == pytest.approx(100, abs=39)
    for line, state in [(b"DRAIN\r\n", "draining"), (b"maint", "disabled"), (b"ready,down #no \x1b[1mdisk\n", "down")]:
        agent.handle = saying(line)
        probed.wait_until("state", [state, "up", "up", "up"])
    agent.close()
    probed.wait_for_probes(20, "failed")
    assert probed.backends()[A]["reason"] == "its agent says down: no ?[1mdisk"
    agent.handle = saying(b"up 100%\n")
    agent.start()
    probed.wait_until("state", UP)


def test_a_slow_backend_loses_weight_and_regains_it(probed):
    servers = probed.serve()
    probed.apply(check={**QUICK, "type": "http", "graded": True}, listen=probed.web["listen"][:1])
    servers[B].handle = lambda connection: (time.sleep(0.3), http()(connection))
    wait_for(lambda: probed.backends()[B]["effective_weight"] < 100, "a lower weight")
    servers[B].handle = http()
    probed.wait_until("effective_weight", [100] * 4)
    assert probed.logged("% health: it answers far more slowly")


def test_a_backend_that_returns_starts_slowly(probed):
    servers = probed.serve()
    probed.apply(check=QUICK)
    probed.apply(slow_start="1h")
    assert probed.field("effective_weight") == [100] * 4
    servers[A].close()
    probed.wait_until("effective_weight", [0, 100, 100, 100])
    servers[A].start()
    probed.wait_until("effective_weight", [10, 100, 100, 100])
    probed.apply(slow_start="1s")
    probed.wait_until("effective_weight", [100] * 4)
