"""What the tests of a running balancer share: its commands, its processes, and traffic through it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import random
import resource
import select
import signal
import socket
from collections.abc import Iterator
from typing import Any

from halbach_lab.hosts import Host, run, wait_for
from halbach_lab.lab import Lab, Settings
from halbach_lab.server import ECHO_PORT

KINDS_OF_PORT: dict[str, Settings] = {"af_xdp": {}, "tap": {"virtual_device": True}}


def two_cores() -> str | None:
    """For node.cores, unless this process may not use two that are adjacent."""
    allowed = os.sched_getaffinity(0)
    return next((f"{core}-{core + 1}" for core in sorted(allowed) if core + 1 in allowed), None)


class Balancer:
    """One of a lab's balancers. Change node, web or configuration, and then start() or apply()."""

    def __init__(self, lab: Lab, number: int = 0, **service: Any) -> None:
        self.lab, self.host = lab, lab.balancers[number]
        self.configuration = lab.configuration(self.host, **service)
        self.node, self.web = self.configuration["node"], self.configuration["services"]["web"]

    def start(self, **node: Any) -> Balancer:
        self.node.update(node)
        self.process = self.lab.start_balancer(self.host, self.configuration)
        return self

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait() == 0, self.process.log.read_text()

    def run(self, *arguments: object, status: int | None = 0) -> str:
        return run("halbach", *arguments, status=status, environment=self.host.environment).stdout

    def json(self, *arguments: object, status: int | None = 0) -> Any:
        return json.loads(self.run(*arguments, "--json", status=status) or "{}")

    def status(self) -> Any:
        return self.json("status", status=None)

    def apply(self, status: int = 0, **service: Any) -> None:
        self.web.update(service)
        self.run("apply", self.lab.write_configuration(self.host, self.configuration), status=status)

    def kill(self, name: str) -> None:
        """Returns once the process, control or dataplane, is gone."""
        process = os.pidfd_open(self.status()["pids"][name])
        signal.pidfd_send_signal(process, signal.SIGKILL)
        select.select([process], [], [])
        os.close(process)

    def kill_and_await_successor(self, name: str) -> None:
        dead = self.status()["pids"][name]
        self.kill(name)
        wait_for(lambda: bool((status := self.status()).get("ready") and status["pids"][name] != dead), f"a new {name}")


@contextlib.contextmanager
def frozen(process: int) -> Iterator[None]:
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process, signal.SIGCONT)


def echo(connection: socket.socket, text: bytes = b"hello") -> str:
    """Returns the name of the backend that answered."""
    connection.send(text + b"\n")
    name, answer = connection.recv(65535).split(b" ", 1)
    assert answer == text + b"\n"
    return name.decode()


def echo_once(lab: Lab, version: int = 4, kind: socket.SocketKind = socket.SOCK_STREAM) -> str:
    with lab.client.connect(lab.service[version], ECHO_PORT, kind) as connection:
        return echo(connection)


def curl(lab: Lab, version: int, *options: object, path: str = "/") -> str:
    return lab.client.run("curl", "--silent", "--show-error", "--noproxy", "*", *options, lab.url(path, version)).stdout


def check_transfers(lab: Lab, version: int, size: int) -> None:
    body = lab.client.folder / "body"
    body.write_bytes(random.Random(size).randbytes(size))
    digest = hashlib.sha256(body.read_bytes()).hexdigest()
    assert curl(lab, version, "--upload-file", body).split()[1:] == [str(size), digest]
    assert curl(lab, version, "--output", body, "--write-out", "%{size_download}", path=f"/bytes/{size}") == str(size)


def check_own_address(lab: Lab, host: Host, address: str) -> None:
    """From the client, by ping and by TCP."""
    lab.client.run("ping", "-c", 1, "-w", 30, address)
    with host.entered():
        server = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
    with server, lab.client.connect(address, server.getsockname()[1]) as client, server.accept()[0] as accepted:
        client.send(b"x")
        assert accepted.recv(1) == b"x"


class Connections(contextlib.ExitStack):
    """Open TCP connections to the service, half of each IP version, that each know their backend."""

    def __init__(self, lab: Lab, count: int, addresses: dict[int, str] | None = None) -> None:
        super().__init__()
        addresses = addresses or lab.service
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.sockets = [self.enter_context(lab.client.connect(addresses[4 if number % 2 else 6], ECHO_PORT))
                        for number in range(count)]
        self.backends = self.answers()
        assert None not in self.backends

    def answers(self) -> list[str | None]:
        """The backend that answers on each, or None if it was reset."""
        answers: list[str | None] = [None] * len(self.sockets)
        for connection in self.sockets:
            with contextlib.suppress(ConnectionError):
                connection.send(b"\n")
        for number, connection in enumerate(self.sockets):
            with contextlib.suppress(ConnectionError):
                answers[number] = connection.recv(100).decode().strip() or None
        return answers

    def broken(self) -> int:
        return sum(now != first for now, first in zip(self.answers(), self.backends))
