"""The share of flows that a table at its configured size recalls."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.command import Halbach
from support.tracking import FULL_LOADS


def measure() -> Iterator[tuple[str, float, str]]:
    with tempfile.TemporaryDirectory() as folder:
        for load in FULL_LOADS:
            yield load.__name__.replace("_", " "), 100 * load(Halbach(Path(folder))), "%"
