"""The command line of tools/bench/run."""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import shutil
import sys
from pathlib import Path

from halbach_bench import chart, parts, vpp
from halbach_lab.hosts import LabError

TOP = Path(__file__).resolve().parents[3]


def main() -> int:
    modules = {module.name: importlib.import_module(f"{parts.__name__}.{module.name}")
               for module in pkgutil.iter_modules(parts.__path__)}
    parser = argparse.ArgumentParser(
        description="Measures the halbach on PATH, or else the one that tools/demo built. Most parts need root.",
        epilog="parts:\n" + "\n".join(f"  {name:10} {module.__doc__}" for name, module in modules.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--vpp", type=Path, help="a VPP with the lb, gre and memif plugins, to time beside Halbach")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the part 'path' in this SVG file")
    arguments = parser.parse_args()
    for unknown in set(arguments.parts) - set(modules):
        parser.error(f"there is no part called {unknown}")
    vpp.program = arguments.vpp and arguments.vpp.resolve()
    os.environ["PATH"] += "".join(f"{os.pathsep}{TOP}/build/{name}" for name in ("prefix/bin", "release/tools/bench"))
    if not shutil.which("halbach"):
        parser.error("halbach is not on PATH: run tools/demo first")

    status = 0
    figures = {}
    for name in arguments.parts or modules:
        print(f"== {name}: {modules[name].__doc__}", flush=True)
        try:
            for what, value, unit in modules[name].measure():
                figures[what] = value
                print(f"{what:76} {value:12,.{0 if abs(value) >= 1000 else 2}f} {unit}", flush=True)
        except (LabError, PermissionError) as error:
            print(f"{name} could not be measured: {error}", file=sys.stderr)
            status = 1
    if arguments.chart:
        arguments.chart.write_text(chart.draw(figures))
    return status
