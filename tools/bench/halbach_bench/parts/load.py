"""The busiest backend under Zipf-distributed clients, with and without max_load and hot_split."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.command import Halbach
from support.configuration import pool, web
from support.crowds import capture_of, connections, peak_load, zipf_clients
from support.packets import SYN

SETTINGS: dict[str, dict[str, Any]] = {
    "neither": {},
    "max_load 150%": {"max_load": "150%"},
    "max_load 125%": {"max_load": "125%"},
    "max_load 110%": {"max_load": "110%"},
    "hot_split above 150%": {"hot_split": {"above": "150%"}},
    "hot_split above 150%, max_load 125%": {"hot_split": {"above": "150%"}, "max_load": "125%"},
}


def measure() -> Iterator[tuple[str, float, str]]:
    backends = pool(10)
    events = connections(zipf_clients(20_000), rate=500)
    with tempfile.TemporaryDirectory() as folder:
        halbach = Halbach(Path(folder))
        capture = halbach.write_capture(capture_of(events))
        owners: list[str] = []
        for name, settings in SETTINGS.items():
            replay = halbach.replay(web(backends, affinity="source", **settings), capture)
            chosen = replay.backends()
            owners = owners or chosen
            diverted = [one != other for (_, _, flags), one, other in zip(events, chosen, owners) if flags == SYN]
            peak = peak_load(events, chosen, dict.fromkeys(backends, 1 / len(backends)), after=3)
            yield f"{name}: busiest backend at any moment", 100 * peak, "% of the mean"
            yield f"{name}: flows off their slot's owner", 100 * sum(diverted) / len(diverted), "%"
            yield f"{name}: broken flows", replay.summary["broken_flows"], ""
