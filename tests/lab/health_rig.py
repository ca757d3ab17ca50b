"""For the tests of health: servers that a test can steer, on the lab's backends, and a balancer that probes them."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from daemon_rig import Daemon
from halbach_lab.hosts import Host, wait_for
from halbach_lab.lab import Lab, open_lab
from halbach_lab.network import Layout

NAMES = A, B, C, D = [f"backend-{number}" for number in range(1, 5)]
PORT = 8000
# A refusal comes at once, so a long timeout costs nothing, and a loaded machine fails no probe.
QUICK = {"port": PORT, "interval": "20ms", "timeout": "20s", "graded": False}

Handler = Callable[[socket.socket], object]


def saying(answer: bytes) -> Handler:
    return lambda connection: connection.sendall(answer)


def http(status: int = 200, body: bytes = b"") -> Handler:
    def handle(connection: socket.socket) -> None:
        connection.recv(4096)
        connection.sendall(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))
    return handle


class Server:
    """By TCP, on every address unless one is given. handle may be replaced at any time."""

    def __init__(self, host: Host, handle: Handler, port: int = PORT, address: str = "::") -> None:
        self.host, self.handle, self.endpoint = host, handle, (address, port)
        self.start()

    def start(self) -> None:
        everywhere = self.endpoint[0] == "::"
        with self.host.entered():
            self.listener = socket.create_server(self.endpoint, dualstack_ipv6=everywhere, backlog=1024,
                                                 family=socket.AF_INET6 if everywhere else socket.AF_INET)
        self.acceptor = threading.Thread(target=self._accept, daemon=True)
        self.acceptor.start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        self.listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self.listener.accept()[:1], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            self.handle(connection)


class Probed(Daemon):
    """A running balancer in a lab of four backends, which tests share."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab.balancers[0], lab.configuration(lab.balancers[0]))
        self.lab, self.hosts = lab, dict(zip(NAMES, lab.backends))
        self.cleanup = contextlib.ExitStack()

    @classmethod
    @contextlib.contextmanager
    def running(cls, **layout: Any) -> Iterator[Probed]:
        with open_lab(Layout(backends=len(NAMES), **layout)) as lab:
            lab.start_backends()
            balancer = cls(lab)
            balancer.start()
            yield balancer

    def forget(self) -> None:
        """It then knows nothing of any backend, and the next apply() brings the services back."""
        services, self.configuration["services"] = self.configuration["services"], {}
        self.apply("--force")
        self.configuration["services"] = services

    @contextlib.contextmanager
    def afresh(self) -> Iterator[Probed]:
        self.forget()
        self.configuration["services"] = self.lab.configuration(self.host)["services"]
        self.web = self.configuration["services"]["web"]
        self.log_start = len(self.log())
        with self.cleanup:
            yield self

    def serve(self, handle: Handler = http(), names: list[str] = NAMES, **options: Any) -> dict[str, Server]:
        return {name: self.cleanup.enter_context(contextlib.closing(Server(self.hosts[name], handle, **options)))
                for name in names}

    def logged(self, text: str) -> int:
        return self.log()[self.log_start:].count(text)

    def field(self, name: str) -> list[Any]:
        return [backend.get(name) for backend in self.backends().values()]

    def wait_until(self, name: str, values: list[Any]) -> None:
        """For a field of the backends, in the order of their names."""
        self.process.wait_until(lambda: self.field(name) == values, f"{name} to be {values}")

    def wait_for_probes(self, count: int, outcome: str = "passed") -> None:
        goal = self.status()["probes"][outcome] + count
        wait_for(lambda: bool(self.status()["probes"][outcome] >= goal), f"{count} more probes to have {outcome}")

    def request(self, command: str, **arguments: Any) -> Any:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.socket))
            connection.sendall(json.dumps({"version": 1, "command": command, **arguments}).encode() + b"\n")
            return json.load(connection.makefile())
