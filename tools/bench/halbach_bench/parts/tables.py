"""Every scheduler's build time, needless moves, the ring's spread, and look-ups without a table."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from halbach_lab.hosts import LabError, run

# They are not installed. A build elsewhere is found if its tools/bench is on PATH.
BUILT = Path(__file__).resolve().parents[4] / "build/release/tools/bench"


def measure() -> Iterator[tuple[str, float, str]]:
    for name in "bench-tables", "bench-schedulers":
        program = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{BUILT}")
        if not program:
            raise LabError(f"{name} is neither on PATH nor in {BUILT}: run tools/demo first")
        for line in run(program).stdout.splitlines():
            what, value, unit = line.split("\t")
            yield what, float(value), unit
