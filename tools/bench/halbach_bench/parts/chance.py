"""What second chance costs 1,000 services of 10 backends each, when every apply changes every table."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

from halbach_lab.lab import Settings, open_lab
from halbach_lab.network import Layout

SERVICES, BACKENDS, CHANGES = 1000, 10, 6


def services(turn: int, second_chance: bool) -> Settings:
    """No two have the same table."""
    return {f"service-{number}": {
        "listen": [f"tcp://198.18.{number // 250}.{number % 250 + 1}:80"], "second_chance": second_chance,
        "backends": [{"name": f"{number}-{backend}", "address": f"198.19.0.{backend + 1}",
                      "weight": 50 if backend == turn else 100} for backend in range(BACKENDS)]}
            for number in range(SERVICES)}


def resident_mebibytes(process: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def measure() -> Iterator[tuple[str, float, str]]:
    for second_chance in False, True:
        with open_lab(Layout(backends=0)) as lab:
            balancer, name = lab.balancers[0], f"second chance {'on' if second_chance else 'off'}"
            configuration = {**lab.configuration(balancer), "services": services(0, second_chance)}
            lab.start_balancer(balancer, configuration)
            times = []
            for turn in range(1, CHANGES + 1):
                path = lab.write_configuration(balancer, {**configuration, "services": services(turn, second_chance)})
                start = time.perf_counter()
                balancer.run("halbach", "apply", path)
                times.append(time.perf_counter() - start)
            yield f"{name}: apply, best of the last three", 1000 * min(times[-3:]), "ms"
            for process, number in json.loads(balancer.run("halbach", "status", "--json").stdout)["pids"].items():
                yield f"{name}: {process} after {CHANGES} changes", resident_mebibytes(number), "MiB"
