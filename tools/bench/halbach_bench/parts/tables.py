"""Every scheduler's build time, needless moves, the ring's spread, and look-ups without a table."""

from __future__ import annotations

from collections.abc import Iterator

from halbach_bench.programs import built
from halbach_lab.hosts import run


def measure() -> Iterator[tuple[str, float, str]]:
    for name in "bench-tables", "bench-schedulers":
        for line in run(built(name)).stdout.splitlines():
            what, value, unit = line.split("\t")
            yield what, float(value), unit
