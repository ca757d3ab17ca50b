"""max_load, hot_split and locality on a running balancer. Datagrams make the flows, and nothing answers them."""

import socket

from daemon_rig import Daemon
from halbach_lab.hosts import wait_for


def test_a_busy_client_is_split_then_bounded_and_its_flows_stay(make_lab, cleanup):
    lab = make_lab()
    daemon = Daemon(lab.balancers[0], lab.configuration(lab.balancers[0]))
    daemon.web.update(affinity="source", hot_split={"above": "150%", "ways": 2})
    daemon.start()
    flows = []

    def open_flow():
        flows.append(cleanup(lab.client.connect(lab.service[4], 9, socket.SOCK_DGRAM)))
        return flows[-1].send(b"x")

    def lookup(port, *options):
        return "lookup", "udp", f"{flows[0].getsockname()[0]}:{port}", f"{lab.service[4]}:9", *options

    def used():
        return {name for name, backend in daemon.backends().items() if backend["flows"]}

    wait_for(lambda: all(open_flow() for _ in range(20)) and len(used()) == 2, "the slot to be split")
    [hot], new = daemon.json("services")["web"]["hot_slots"], daemon.json(*lookup(1))
    assert hot == {"slot": new["slot"], "backend": new["slot_backend"], "client": flows[0].getsockname()[0], "share": 1}
    assert new["diverted_by"] == "hot_split" and "1 hot slot" in daemon.run("services").stdout
    owner, first = hot["backend"], lookup(flows[0].getsockname()[1])

    daemon.apply(hot_split="off", max_load="110%")
    assert owner in daemon.json("services")["web"]["overloaded"] and "at max_load" in daemon.run("backends").stdout
    assert "max_load turns the flow away" in daemon.run(*lookup(1)).stdout
    wait_for(lambda: all(open_flow() for _ in range(10)) and len(used()) == 3, "the idle backend to be used")
    assert daemon.backends()[owner]["diverted_flows"] > 0

    daemon.crash("dataplane")
    wait_for(lambda: sum(backend["load"] for backend in daemon.backends().values()) > 32, "the load to be taken over")
    assert daemon.json(*first)["backend"] == owner


def test_spill_follows_the_operator_and_zones_outlive_the_control_plane(root, cleanup):
    daemon = cleanup(Daemon.alone())
    for backend, zone in zip(daemon.web["backends"], ("east", "east", "west: 1")):
        backend["zone"] = zone
    daemon.node["zone"] = "east"
    daemon.web["locality"] = {"spill_below": "60%", "clients": {"2001:db8::/32": "west: 1", "10.0.0.0/8": "east"}}
    daemon.start().run("backend", "drain", "web", "a")
    daemon.crash("control")
    assert daemon.json("services")["web"]["zones"] == {"east": {"healthy": 0.5, "spill": 0.1667},
                                                       "west: 1": {"healthy": 1, "spill": 0}}
    assert "zone east spills 16.67%" in daemon.run("services").stdout
    assert daemon.in_force()["services"]["web"]["locality"] == {"prefer": "local", **daemon.web["locality"]}

    fingerprint = daemon.status()["fingerprint"]
    daemon.node["zone"] = "west: 1"
    assert daemon.apply()["changed"] and daemon.json("table", "web")["backends"]["c"]["slots"] == 65521
    assert daemon.status()["fingerprint"] == fingerprint
