"""The commands that work from files, by services x backends of each."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

from halbach_bench.inputs import FIRST_PORT, SHAPES, Shape, best_milliseconds, reweighted, service_name, write_capture
from halbach_lab.network import ROUTED_SERVICE

FLOWS, SECONDS = 100_000, 100


def time_commands(folder: Path, shape: Shape) -> Iterator[tuple[str, float, str]]:
    file, changed, capture = folder / "halbach.yaml", folder / "changed.yaml", folder / "small.pcap"
    file.write_text(shape.text({}))
    changed.write_text(reweighted(file.read_text(), 1))
    write_capture(capture, shape.services, 100, 10)
    commands: dict[str, tuple[object, ...]] = {
        "check": ("check",),
        "lookup": ("lookup", "tcp", "198.51.100.7:40000", f"{ROUTED_SERVICE[4]}:{FIRST_PORT}"),
        "table": ("table", service_name(0)),
        "compare": ("compare", service_name(0)),
        "plan of one change": ("plan", changed),
        "plan of losses": ("plan",),
        "replay of 1,000 packets": ("replay", capture),
        "replay --trace of 1,000 packets": ("replay", capture, "--trace"),
    }
    for name, arguments in commands.items():
        yield f"{shape}: {name}", best_milliseconds(*arguments, "-c", file), "ms"


def time_large_replay(folder: Path, shape: Shape) -> Iterator[tuple[str, float, str]]:
    file, capture = folder / "halbach.yaml", folder / "large.pcap"
    file.write_text(shape.text({}))
    write_capture(capture, shape.services, FLOWS, SECONDS)
    for options in (), ("-o", "/dev/null"), ("--trace",):
        yield (f"{shape}: {' '.join(('replay', *options))} of {FLOWS * SECONDS:,} packets",
               FLOWS * SECONDS / best_milliseconds("replay", "-c", file, capture, *options) / 1000, "Mpps")


def measure() -> Iterator[tuple[str, float, str]]:
    yield "start-up (--version)", best_milliseconds("--version"), "ms"
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            yield from time_commands(Path(folder), shape)
        yield from time_large_replay(Path(folder), SHAPES[1])
