"""A balancer under traffic, with its state on a small disk, and what must hold of it after any event."""

from __future__ import annotations

import collections
import contextlib
import socket
from pathlib import Path

from chaos_orders import ANCHOR, Edition, Orders
from chaos_traffic import Traffic
from daemon_rig import Daemon
from halbach_lab.lab import Lab, bracketed
from halbach_lab.server import ECHO_PORT
from live import echo
from support.configuration import Settings

DISK_BYTES = 256 << 10
UNSERVED_PORT = 9
COUNTER_READINGS = 50


class Rig(contextlib.ExitStack):
    def __init__(self, lab: Lab, first: Edition, seed: int) -> None:
        super().__init__()
        self.lab, self.orders, self.traffic = lab, Orders(first), Traffic(lab, seed)
        self.hosts = {backend.name: backend for backend in lab.backends}
        self.dead: set[str] = set()
        self.tally: collections.Counter[int] = collections.Counter()  # rounds of datagrams, by the data plane's ID
        configuration = lab.configuration(
            lab.balancers[0], all_down="drop", check={"interval": "200ms", "rise": 1, "fall": 2},
            listen=[f"tcp://{bracketed(address)}:{ECHO_PORT}" for address in lab.service.values()])
        configuration["services"]["tally"] = {"listen": f"udp://{lab.service[4]}:{ECHO_PORT}",
                                              "backends": [self.hosts[ANCHOR].address[4]]}
        self.daemon = Daemon(lab.balancers[0], configuration)
        self.daemon.node["flows"] = 20_000

    def start(self) -> None:
        # The disk is in a mount namespace of its own, so that it goes with the lab however that ends.
        (folder := self.daemon.state.parent).mkdir()
        holder = self.daemon.host.start("unshare", "--mount", "--propagation=slave", "sh", "-c",
                                        f'mount -t tmpfs -o size={DISK_BYTES} none "$0" && exec sleep infinity', folder)
        self.disk = Path(f"/proc/{holder.pid}/root{folder}")
        holder.wait_until(lambda: self.disk.stat().st_dev != folder.stat().st_dev, "the disk")
        self.with_disk = "nsenter", "--mount", f"--target={holder.pid}"
        self.write(self.orders.current, self.daemon.file)
        self.daemon.start(*self.with_disk, write=False)
        self.enter_context(self.traffic.flowing())

    def write(self, edition: Edition, path: Path) -> Path:
        self.daemon.web.update(edition.settings, backends=[
            {"name": name, "address": self.hosts[name].address[4], **backend}
            for name, backend in edition.backends.items()])
        return self.daemon.write(path)

    def pids(self) -> dict[str, int]:
        return {"run": self.daemon.process.pid, **self.daemon.status()["pids"]}

    def shows(self, orders: Orders) -> bool:
        return self._shown() == self._due(orders)

    def _due(self, orders: Orders) -> Settings:
        return {**orders.current.settings, **orders.backends(), "serve": orders.serve}

    def _shown(self) -> Settings:
        web = self.daemon.in_force()["services"]["web"]
        backends = {name: {"state": "up" if backend["state"] in ("down", "checking") else backend["state"],
                           "weight": backend["weight"]} for name, backend in self.daemon.backends().items()}
        return {**{key: web[key] for key in self.orders.current.settings}, **backends,
                "serve": self.daemon.status()["serve"]}

    def check(self) -> None:
        shown, due = self._shown(), self._due(self.orders)
        assert shown == due, f"it shows {shown}, and was told {due}"
        self.traffic.check()
        chosen, takers = {self.traffic.open() for _ in range(4)}, self.orders.takers() - self.dead
        assert chosen <= takers, f"new connections went to {chosen}, and only {takers} may take them"
        self._check_counters()

    def _check_counters(self) -> None:
        """TCP sends as many packets as it likes, so the datagrams are what can be counted from outside."""
        for port in UNSERVED_PORT, ECHO_PORT:
            with self.lab.client.connect(self.lab.service[4], port, socket.SOCK_DGRAM) as flow:
                assert echo(flow) == ANCHOR if port == ECHO_PORT else flow.send(b"x")
        self.tally[dataplane := self.pids()["dataplane"]] += 1

        # Counters that are read one after the other differ if a late ACK comes between.
        with self.traffic.turn:
            for _ in range(COUNTER_READINGS):
                status, services = self.daemon.status(), self.daemon.json("services")
                if status["forwarded"] == sum(service["packets"] for service in services.values()):
                    break
            else:
                raise AssertionError(f"the services' packets are not those forwarded: {services}, {status}")
        assert status["received"] == sum(status[key] for key in ("forwarded", "replied", "passed", "dropped"))
        assert status["dropped"] == sum(status["drops"].values())
        assert status["drops"].get("no_service") == services["tally"]["packets"] == self.tally[dataplane], \
            f"{self.tally[dataplane]} of each were sent: {services}, {status}"
