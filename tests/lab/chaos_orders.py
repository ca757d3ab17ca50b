"""What a balancer has been told, and so must show, by the rules of docs/operating.md."""

from __future__ import annotations

import random
from typing import NamedTuple

from support.configuration import Settings

# It always takes new flows, so that there is somewhere for them to go.
ANCHOR = "backend-1"


class Edition(NamedTuple):
    settings: Settings  # of the service, as `halbach config` prints them
    backends: dict[str, Settings]  # each one's state and weight, as configured
    words: dict[str, Settings] = {}  # the operator's, which outrank those


class Orders(NamedTuple):
    current: Edition
    previous: Edition | None = None
    serve: bool = True

    def applied(self, edition: Edition) -> Orders:
        """Also a rollback, whose edition brings back the words on backends that had been removed."""
        words = {name: (self.current if name in self.current.backends else edition).words.get(name, {})
                 for name in edition.backends}
        return Orders(edition._replace(words=words), self.current, self.serve)

    def told(self, name: str, action: str, weight: int) -> Orders:
        word = {} if action == "reset" else dict(self.current.words.get(name, {}))
        if action == "weight":
            word["weight"] = weight
        elif action == "enable" and self.current.backends[name]["state"] == "up":
            word.pop("state", None)
        elif action != "reset":
            word["state"] = {"drain": "draining", "disable": "disabled", "enable": "up"}[action]
        return self._replace(current=self.current._replace(words={**self.current.words, name: word}))

    def backends(self) -> dict[str, Settings]:
        return {name: {**backend, **self.current.words.get(name, {})}
                for name, backend in self.current.backends.items()}

    def keepers(self) -> set[str]:
        """Of live flows."""
        return {name for name, backend in self.backends().items() if backend["state"] != "disabled"}

    def takers(self) -> set[str]:
        """Of new flows."""
        return {name for name, backend in self.backends().items() if backend["state"] == "up" and backend["weight"]}


def random_edition(chance: random.Random, names: list[str]) -> Edition:
    # Second chance would rescue a connection whose entry was lost, so most editions go without it.
    settings = {"forward": chance.choice(["gue", "gue", "gre", "ipip"]),
                "scheduler": chance.choice(["maglev", "maglev-classic", "ring", "rendezvous"]),
                "table_size": chance.choice([251, 4099, 65521]), "slow_start": chance.choice(["0s", "2s"])}
    backends = {name: {"state": "draining" if name != ANCHOR and chance.random() < 0.1 else "up",
                       "weight": chance.randint(1, 1000)}
                for name in names if name == ANCHOR or chance.random() < 0.85}
    return Edition(settings, backends)
