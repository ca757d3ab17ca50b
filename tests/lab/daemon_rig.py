"""A balancer for the tests of its commands and its stored state."""

from __future__ import annotations

import contextlib
import json
import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from halbach_lab.hosts import Host, Process, Site, run, wait_for
from support.command import Halbach
from support.configuration import HASH_KEY, SERVICE, A, B, C, Settings

LISTEN = f"tcp://{SERVICE[4]}:80"
# The lightest port there is. With these, every IPv4 backend can be reached, and no IPv6 one.
NO_NETWORK = {"ports": ["net_ring0"], "source": "192.0.2.1", "gateway_mac": "02:00:00:00:00:01"}


class Daemon(Halbach):
    """Change configuration, node or web, and then start() or apply()."""

    def __init__(self, host: Host, configuration: Settings | None = None) -> None:
        super().__init__(host.folder)
        self.host = host
        self.file, self.socket = self.folder / "halbach.yaml", self.folder / "control.sock"
        self.state = self.folder / "state" / "state"
        self.environment["HALBACH_SOCKET"] = str(self.socket)
        backends = [{"name": name, "address": address} for name, address in zip("abc", (A, B, C))]
        self.configuration: Settings = configuration or {
            "hash_key": HASH_KEY, "node": dict(NO_NETWORK),
            "services": {"web": {"listen": [LISTEN], "backends": backends}}}
        self.node, self.web = self.configuration["node"], self.configuration["services"]["web"]
        self.node.update(socket="control.sock", state="state", flows=1000)

    @classmethod
    @contextlib.contextmanager
    def alone(cls) -> Iterator[Daemon]:
        """In a namespace with no links."""
        with contextlib.closing(Site()) as site:
            host = site.add_host("balancer")
            # Or else a link-local address would come at some moment, and with it a generation.
            host.sysctl("ipv6.conf.default.disable_ipv6=1")
            yield cls(host)

    def write(self, path: Path | None = None) -> Path:
        """By default to a new file, which is not the balancer's own."""
        path = path or self.new_path(".yaml")
        path.write_text(yaml.safe_dump(self.configuration, sort_keys=False))
        return path

    def start(self, *under: object, write: bool = True) -> Daemon:
        if write:
            self.write(self.file)
        self.process: Process = self.host.start(*under, "halbach", "run", "-c", self.file)
        self.process.wait_until(lambda: self.status()["ready"], "the balancer to be ready")
        return self

    def fail_to_start(self, path: Path | None = None) -> str:
        return self.host.run("halbach", "run", "-c", path or self.file, status=1).stderr

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait() == 0, self.log()

    def restart(self) -> None:
        """With the file as it is."""
        self.stop()
        self.start(write=False)

    def crash(self, name: str) -> None:
        """Returns once the successor of control or dataplane is ready."""
        dead = self.status()["pids"][name]
        os.kill(dead, signal.SIGKILL)
        wait_for(lambda: bool((status := self.status())["ready"] and status["pids"][name] != dead), f"a new {name}")

    def log(self) -> str:
        return self.process.log.read_text()

    def status(self) -> Any:
        """Ready or not."""
        return json.loads(run("halbach", "status", "--json", status=None, environment=self.environment).stdout)

    def apply(self, *options: object, **service: Any) -> Any:
        self.web.update(service)
        return self.json("apply", self.write(), *options)

    def refusal(self, *arguments: object) -> str:
        """Also checks that the command left everything as it was."""
        def everything() -> object:
            return self.status()["generation"], self.run("config").stdout, self.states(), self.state.read_bytes()

        before, result = everything(), self.run(*arguments, status=1)
        assert everything() == before
        return str(result.stderr)

    def backends(self, service: str = "web") -> Any:
        return self.json("backends", service)[service]

    def states(self, service: str = "web") -> dict[str, str]:
        return {name: backend["state"] for name, backend in self.backends(service).items()}

    def in_force(self) -> Any:
        return yaml.safe_load(self.run("config").stdout)
