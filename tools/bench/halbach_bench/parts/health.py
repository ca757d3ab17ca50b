"""From a probe to the new table, and what probing costs."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import random
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from halbach_lab.hosts import wait_for
from halbach_lab.lab import Lab, Settings, open_lab
from halbach_lab.network import Layout

# One host of the lab stands for all of these.
MACHINES = ipaddress.ip_network("10.0.0.0/16")
SILENT_PORT, TALKING_PORT = 8000, 8001


def machines(first: int, count: int) -> list[str]:
    return [str(MACHINES[1 + number]) for number in range(first, first + count)]


class Rig:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.balancer, self.backend = lab, lab.balancers[0], lab.backends[0]
        self.backend.run("halbach-backend", "up", *lab.backend_options())
        self.backend.ip(f"route add local {MACHINES} dev lo")
        self.balancer.ip(f"route add {MACHINES} via {self.backend.address[4]}")
        self.configuration: Settings = {**lab.configuration(self.balancer), "services": {}}
        lab.start_balancer(self.balancer, self.configuration)
        self.failing: set[str] = set()
        self.held: list[socket.socket] = []
        with self.backend.entered():
            self.silent = socket.create_server(("", SILENT_PORT), backlog=4096)
            self.talking = socket.create_server(("", TALKING_PORT), backlog=4096)
        for job in self.answer, self.hang_up:
            threading.Thread(target=job, daemon=True).start()

    def close(self) -> None:
        for listener in self.talking, self.silent:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def hang_up(self) -> None:
        """Only a probe that is held up gets as far as a connection."""
        with contextlib.suppress(OSError):
            while True:
                self.silent.accept()[0].close()

    def answer(self) -> None:
        """The probes of failing machines are held, so that the moment of their verdict is known."""
        with contextlib.suppress(OSError):
            while connection := self.talking.accept()[0]:
                if connection.getsockname()[0] in self.failing:
                    self.held.append(connection)
                    continue
                with connection, contextlib.suppress(ConnectionError):
                    connection.send(b"ok")

    def status(self) -> Any:
        """Without the time that a command takes to start."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.balancer.environment["HALBACH_SOCKET"])
            connection.sendall(b'{"version": 1, "command": "status"}\n')
            return json.load(connection.makefile())

    def count_up(self) -> int:
        return int(self.status()["backends"]["up"])

    def serve(self, pools: list[list[str]], check: Settings) -> None:
        """A service for each pool, with nothing remembered. Returns once all backends are up."""
        services = {f"service-{number}": {"listen": f"any://{self.lab.service[4]}:{number + 1}", "backends": pool,
                                          "check": check} for number, pool in enumerate(pools)}
        for each in {}, services:
            path = self.lab.write_configuration(self.balancer, {**self.configuration, "services": each})
            self.balancer.run("halbach", "apply", "--force", path)
        wait_for(lambda: self.count_up() == sum(map(len, pools)), "the backends to be up")

    def time_failure(self, pools: list[list[str]], failing: set[str], pause: float) -> float:
        """Milliseconds from the deciding probes, all at once, until status shows live tables without those machines."""
        self.serve(pools, {"via": "direct", "port": TALKING_PORT, "expect": "ok", "fall": 1, "interval": "500ms",
                           "timeout": "30s", "graded": False})
        survivors = sum(machine not in failing for pool in pools for machine in pool)
        self.failing, self.held = failing, []
        wait_for(lambda: len(self.held) == len(failing), "the deciding probes")
        held, self.held = self.held, []
        start = time.perf_counter()
        for connection in held:
            connection.close()
        while self.count_up() > survivors:
            time.sleep(pause)
        elapsed = time.perf_counter() - start
        self.failing = set()
        return 1000 * elapsed

    def sample(self) -> tuple[float, float, Any]:
        """The time, the control plane's CPU time, and the counts of probes."""
        status = self.status()
        threads = Path("/proc", str(status["pids"]["control"]), "task").glob("*/schedstat")
        nanoseconds = 0
        for thread in threads:
            with contextlib.suppress(OSError):
                nanoseconds += int(thread.read_text().split()[0])
        return time.monotonic(), nanoseconds / 1e9, status["probes"]


def measure_probing(rig: Rig, via: str) -> Iterator[tuple[str, float, str]]:
    rig.serve([machines(100 * number, 100) for number in range(100)], {"via": via, "port": SILENT_PORT})
    time.sleep(1)
    start, cpu_before, before = rig.sample()
    with rig.lab.client.connect(rig.lab.service[4], 1, socket.SOCK_DGRAM) as flood:
        while time.monotonic() < start + 5:
            with contextlib.suppress(ConnectionRefusedError):
                flood.send(b"x")
    end, cpu_after, after = rig.sample()
    passed, what = after["passed"] - before["passed"], f"10,000 tcp targets a second, via {via}, under a flood"
    yield f"{what}: probes passed", passed / (end - start), "a second"
    # Across veth, the kernel does the router's and the backend's work too in the sender's time.
    yield f"{what}: CPU, with the far end's", 100 * (cpu_after - cpu_before) / passed * 10000, "% of a core"
    yield f"{what}: false failures", after["failed"] - before["failed"], "probes"
    yield f"{what}: lost on this side", after["local"] - before["local"], "probes"


def measure() -> Iterator[tuple[str, float, str]]:
    with open_lab(Layout(backends=1)) as lab, contextlib.closing(Rig(lab)) as rig:
        pool = machines(0, 100)
        yield ("deciding probe to live table, 100 backends (median of 9)",
               statistics.median(rig.time_failure([pool], {machine}, 0.0002) for machine in pool[:9]), "ms")
        pools = [random.Random(number).sample(machines(0, 200), 50) for number in range(1000)]
        yield ("the same for a rack of 40 machines, in 1,000 services of 50 (median of 3)",
               statistics.median(rig.time_failure(pools, set(machines(0, 40)), 0.02) for _ in range(3)), "ms")
        for via in "tunnel", "direct":
            yield from measure_probing(rig, via)
