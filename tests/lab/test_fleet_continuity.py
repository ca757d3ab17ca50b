"""Long-lived connections through a fleet that changes, with real BGP and ECMP, and the services in etcd.

Three services have the same backends: one by IPv4, one by IPv6, and one without second chance, as a contrast.
"""

import json

from halbach_lab.lab import bracketed
from live import Balancer, Connections
from wrapper import counted

ADDRESSES = {name: {4: f"203.0.113.{host}", 6: f"2001:db8:f::{host}"}
             for host, name in enumerate(["web", "over-ipv6", "without"], 10)}
COUNTS = {"web": 1000, "over-ipv6": 200, "without": 1000}


class Fleet:
    """Three of four balancers run, and four of five backends are in use."""

    def __init__(self, make_lab, cleanup):
        self.lab = lab = make_lab(balancers=4, backends=5, bgp=True, etcd=True)
        self.cleanup, self.connections = cleanup, {name: [] for name in ADDRESSES}
        lab.start_backends("--address=203.0.113.8/29", *(f"--address={each[6]}" for each in ADDRESSES.values()))
        self.members = [Balancer(lab, number) for number in range(4)]
        for member in self.members:
            del member.configuration["services"]
            member.node["flows"] = 50_000
        for member in self.members[:3]:
            member.start()
        self.apply(lab.backends[:4])
        self.await_routes(self.members[:3])

    def apply(self, backends):
        self.lab.services_file.write_text(json.dumps({"services": {name: {
            "listen": [f"tcp://{bracketed(address)}" for address in addresses.values()],
            "backends": [{"name": backend.name, "address": backend.address[6 if name == "over-ipv6" else 4]}
                         for backend in backends],
            "second_chance": name != "without"} for name, addresses in ADDRESSES.items()}}))
        self.members[0].run("fleet", "apply", self.lab.services_file)

    def await_routes(self, members):
        for addresses in ADDRESSES.values():
            self.lab.await_routes([member.host for member in members], addresses)

    def open(self, percent):
        for name, addresses in ADDRESSES.items():
            self.connections[name].append(self.cleanup(Connections(self.lab, COUNTS[name] * percent // 100, addresses)))

    def broken(self):
        return {name: sum(each.broken() for each in batches) for name, batches in self.connections.items()}

    def change_backends(self):
        """Connections open under each of two tables, and the third is neither."""
        self.open(70)
        self.apply(self.lab.backends)
        self.open(30)
        self.members[1].run("backend", "drain", "--all", "backend-1")
        assert set(self.broken().values()) == {0}

    def check(self, what):
        broken = self.broken()
        print(f"{what}: broken of {COUNTS}: {broken}")
        assert broken["web"] == broken["over-ipv6"] == 0
        return broken["without"]


def test_no_connection_breaks_when_backends_change_and_then_balancers_do(make_lab, cleanup):
    fleet = Fleet(make_lab, cleanup)
    killed, *survivors, newcomer = fleet.members
    fleet.change_backends()

    fleet.lab.kill_balancer(killed.host)
    fleet.await_routes(survivors)
    after_the_kill = fleet.check("a balancer is killed")
    newcomer.start()
    fleet.await_routes([*survivors, newcomer])
    # About a third of the connections are not where the last table says, and at least a third have moved.
    assert 50 < after_the_kill < fleet.check("a new one joins")
    assert newcomer.status()["forwarded"] > 300
    counters = [counted(backend) for backend in fleet.lab.backends]
    assert counters[0]["found_here"] and not any("found_nowhere" in each for each in counters)


def test_no_connection_breaks_in_a_rolling_restart(make_lab, cleanup):
    fleet = Fleet(make_lab, cleanup)
    members = fleet.members[:3]
    fleet.change_backends()
    for member in members:
        member.stop()
        fleet.await_routes([other for other in members if other is not member])
        fleet.check(f"{member.host.name} has stopped")
        # As after a reboot, it has its stored state but no flow table.
        (member.host.folder / "control.sock.registry").unlink()
        member.start()
        fleet.await_routes(members)
        without = fleet.check(f"{member.host.name} is back")
    assert without > 50
