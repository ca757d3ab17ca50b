"""Migrations, plan and compare on a running balancer."""

import socket
import threading

import pytest

from daemon_rig import Daemon
from halbach_lab.hosts import wait_for


@pytest.fixture
def daemon(root, cleanup):
    return cleanup(Daemon.alone())


def give(daemon, *ranges):
    for backend, slots in zip(daemon.web["backends"], ranges):
        backend["slots"] = slots


def shares(daemon):
    return [backend["slots"] for backend in daemon.json("table", "web")["backends"].values()]


def migration(daemon):
    return daemon.json("services")["web"].get("migration")


def test_a_migration_outlives_the_control_plane_and_a_failed_owner_does_not_wait_for_it(daemon):
    daemon.web.update(scheduler="slots", table_size=100, migrate="1/h")
    give(daemon, "0-49", "50-89", "90-99")
    daemon.start()
    give(daemon, "0-29", "50-89", ["30-49", "90-99"])
    waiting = {"slots": 20, "moved": 0, "seconds_left": 20 * 3600}
    assert daemon.apply()["plan"]["services"] == {"web": {"moved": 0.2, "least_possible": 0.2, "migration": waiting}}
    assert "migrating: 0 of 20 slots moved, 20h left" in daemon.run("services").stdout

    generation = daemon.status()["generation"]
    daemon.crash("control")
    assert (migration(daemon), shares(daemon), daemon.status()["generation"]) == (waiting, [50, 40, 10], generation)
    daemon.restart()
    daemon.run("backend", "disable", "web", "a")
    assert shares(daemon)[0] == 0
    daemon.run("backend", "enable", "web", "a")
    assert (migration(daemon), shares(daemon)) == (waiting, [50, 40, 10])

    generation = daemon.apply(migrate="10/s")["generation"]
    wait_for(lambda: not migration(daemon), "the end of the migration")
    assert shares(daemon) == [30, 40, 30] and daemon.status()["generation"] > generation


def test_what_is_stored_keeps_the_order_groups_and_points(daemon):
    backends = daemon.web["backends"][::-1]
    daemon.configuration["services"].update(
        ring={"listen": ["tcp://203.0.113.1"], "scheduler": "ring", "points": 9, "backends": backends},
        groups={"listen": ["tcp://203.0.113.2"], "scheduler": "two-level",
                "backends": [{**backends[0], "group": "7", "capacity": 5}, *backends[1:]]})
    daemon.web.update(scheduler="jump", backends=backends)
    daemon.start().crash("control")
    for name in daemon.configuration["services"]:
        assert daemon.json("table", name) == daemon.json("table", name, "-c", daemon.file)
    assert "takes no weights" in daemon.refusal("backend", "weight", "web", "a", 50)


def test_plan_and_compare_heed_the_operator_and_apply_does_as_planned(daemon):
    daemon.start().run("backend", "weight", "web", "a", 300)
    before = daemon.json("table", "web", "--slots")["slots"]
    assert daemon.json("compare", "web")["jump"]["peak_to_mean"] == pytest.approx(5 / 3, abs=0.05)
    daemon.web["backends"].pop()
    planned = daemon.json("plan", daemon.write())["services"]["web"]
    assert planned["backends"]["a"]["after"] == pytest.approx(0.75, abs=1e-4)
    assert f"web: {planned['moved']:.2%} of new flows move" in daemon.run("apply", daemon.write()).stdout
    after = daemon.json("table", "web", "--slots")["slots"]
    assert round(planned["moved"] * 65521) == sum(map(str.__ne__, before, after))
    assert "unknown key" in daemon.refusal("plan", daemon.write_configuration("servces: {}"))


def test_plan_counts_live_flows_and_measures_traffic(make_lab, cleanup):
    lab = make_lab()
    daemon = Daemon(lab.balancers[0], lab.configuration(lab.balancers[0]))
    for backend in daemon.web["backends"]:
        backend["capacity"] = 1
    daemon.start()
    flows = [cleanup(lab.client.connect(lab.service[4], 9, socket.SOCK_DGRAM)) for _ in range(30)]
    wait_for(lambda: all(flow.send(b"x") for flow in flows) and daemon.json("services")["web"]["flows"] == 30,
             "the flows")
    gone = daemon.web["backends"].pop()["name"]
    planned = daemon.json("plan", daemon.write())["services"]["web"]
    assert (planned["live_flows"], planned["broken_flows"]) == (30, daemon.backends()[gone]["flows"])
    assert "30 live flows" in daemon.run("plan", daemon.write()).stdout

    done = threading.Event()
    sender = threading.Thread(target=lambda: [flows[0].send(b"x") for _ in range(5000) if not done.wait(0.01)])
    sender.start()
    try:
        measured = daemon.json("plan")["services"]["web"]
    finally:
        done.set()
        sender.join()
    assert 0 < measured["traffic"] < 1000 and not measured["ok"]
    assert daemon.json("plan", "--traffic", 0)["services"]["web"]["traffic"] == 0
