"""The chart in docs/performance.md."""

from __future__ import annotations

from halbach_bench.vpp import SCENARIOS

COLOURS = {"Halbach": "#1f6feb", "VPP": "#8b949e"}
LEFT, WIDTH, BAR, GAP = 110, 440, 18, 12


def draw(figures: dict[str, float]) -> str:
    bars = [(scenario, name, 1000 / figures[what]) for scenario in SCENARIOS for name in COLOURS
            if (what := f"{scenario}, {name}") in figures]
    longest = max((rate for _, _, rate in bars), default=1)
    shapes, top = ['<text x="10" y="22" font-weight="bold">Millions of packets a second, on one core</text>'], 24
    for scenario, name, rate in bars:
        length = WIDTH * rate / longest
        if name == "Halbach":
            top += GAP
            shapes.append(f'<text x="10" y="{top + 14}">{scenario}</text>')
        shapes.append(f'<rect x="{LEFT}" y="{top}" width="{length:.0f}" height="{BAR - 2}" fill="{COLOURS[name]}"/>')
        shapes.append(f'<text x="{LEFT + length + 6:.0f}" y="{top + 13}">{rate:.0f} {name}</text>')
        top += BAR
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{top + GAP}" '
                      'font-family="sans-serif" font-size="13">', '<rect width="100%" height="100%" fill="white"/>',
                      *shapes, "</svg>\n"])
