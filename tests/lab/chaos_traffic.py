"""Light traffic that goes on during chaos, and fails at the first connection that breaks."""

from __future__ import annotations

import contextlib
import random
import socket
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from halbach_lab.lab import Lab
from halbach_lab.server import ECHO_PORT
from live import echo

CONNECTIONS, SPEAKERS, TICK_SECONDS = 100, 5, 0.05


class Connection(NamedTuple):
    end: socket.socket
    backend: str
    opened: float


class Traffic:
    def __init__(self, lab: Lab, seed: int) -> None:
        self.lab, self.chance = lab, random.Random(seed)
        self.connections: list[Connection] = []  # the oldest first
        self.turn = threading.RLock()  # whoever holds it has the connections to itself
        self.opening = True
        self.opened = self.echoes = 0
        self.greatest_age = 0.0

    @contextlib.contextmanager
    def flowing(self) -> Iterator[None]:
        ended = threading.Event()
        with ThreadPoolExecutor() as pool:
            self.background = pool.submit(self._flow, ended)
            try:
                yield
            finally:
                ended.set()
        for connection in self.connections:
            connection.end.close()
        self.background.result()

    def _flow(self, ended: threading.Event) -> None:
        while not ended.wait(TICK_SECONDS):
            with self.turn:
                for connection in self.chance.sample(self.connections, min(SPEAKERS, len(self.connections))):
                    self._speak(connection)
                if self.opening:
                    self.open()

    def _speak(self, connection: Connection) -> None:
        self.echoes += 1
        age = time.monotonic() - connection.opened
        self.greatest_age = max(self.greatest_age, age)
        try:
            assert echo(connection.end, b"%d" % self.echoes) == connection.backend
        except (OSError, ValueError) as error:
            raise AssertionError(f"a connection to {connection.backend} broke after {age:.1f} s") from error

    def open(self) -> str:
        """Returns the backend. One of the youngest makes way, so that some grow old."""
        with self.turn:
            if len(self.connections) == CONNECTIONS:
                self.connections.pop(-1 - int(self.chance.expovariate(0.15)) % CONNECTIONS).end.close()
            opened = self.lab.client.connect(self.lab.service[self.chance.choice([4, 6])], ECHO_PORT)
            self.connections.append(Connection(opened, echo(opened), time.monotonic()))
            self.opened += 1
            return self.connections[-1].backend

    def check(self) -> None:
        """Every connection still answers, from its own backend."""
        with self.turn:
            if self.background.done():
                self.background.result()
            for connection in self.connections:
                self._speak(connection)

    @contextlib.contextmanager
    def losing(self, backends: Collection[str]) -> Iterator[None]:
        """Around what rightly breaks these backends' connections: closes those, and opens none meanwhile."""
        with self.turn:
            self.opening = not backends
            for connection in [connection for connection in self.connections if connection.backend in backends]:
                self.connections.remove(connection)
                connection.end.close()
        yield
        self.opening = True
