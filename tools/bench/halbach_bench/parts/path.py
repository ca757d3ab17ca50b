"""The packet path on one core, beside VPP's; on each instruction set; and on two cores."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from halbach_bench import vpp
from halbach_lab.hosts import run

OTHERS = ["gue-1m", "gue-ipv6-1m", "random-1m", "mixed-1m", "flows-10m", "quic-1m", "fragments-1m", "deny-100k",
          "realistic"]


def bench(scenario: str, *options: str, **environment: str) -> Any:
    return json.loads(run("halbach", "bench", scenario, "--seconds=3", "--json", *options,
                          environment={**os.environ, **environment}).stdout)[scenario]


def measure() -> Iterator[tuple[str, float, str]]:
    for name, scenario in vpp.SCENARIOS.items():
        own = bench(name)
        yield f"{name}, Halbach", own["ns_per_packet"], "ns"
        if vpp.program:
            yield f"{name}, VPP", (peer := vpp.nanoseconds_a_packet(scenario)), "ns"
            yield f"{name}, VPP over Halbach", peer / own["ns_per_packet"], "times"
        if own["instruction_set"] == "avx512":
            yield f"{name}, Halbach with AVX2", bench(name, HALBACH_ISA="avx2")["ns_per_packet"], "ns"
    for name in OTHERS:
        yield name, bench(name)["ns_per_packet"], "ns"
    if len(os.sched_getaffinity(0)) > 1:
        one, two = (bench("flows-1m", f"--cores={count}")["mpps"] for count in (1, 2))
        yield "flows-1m, two workers over one", two / one, "times"
