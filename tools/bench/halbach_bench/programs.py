"""The C benchmarks, which are built but not installed."""

import shutil

from halbach_lab.hosts import LabError


def built(name: str) -> str:
    if program := shutil.which(name):
        return program
    raise LabError(f"{name} is not built: run tools/demo, or put a build's tools/bench on PATH")
