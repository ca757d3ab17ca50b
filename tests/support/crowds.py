"""Clients whose connections overlap in time, and the load that they put on backends."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from collections.abc import Sequence

from support.captures import Packet, at
from support.packets import ACK, FIN, SYN, Flow

# When a connection sends a packet, in seconds, and with which flags.
Event = tuple[float, Flow, int]


def client(number: int) -> str:
    return f"10.{128 + number // 65536}.{number // 256 % 256}.{number % 256}"


def zipf_clients(count: int, among: int = 2000, exponent: float = 1.1, seed: int = 1) -> list[str]:
    """The client of each of so many connections. With the defaults, the first has a sixth of them."""
    weights = [rank ** -exponent for rank in range(1, among + 1)]
    return random.Random(seed).choices([client(number) for number in range(among)], weights, k=count)


def connections(clients: Sequence[str], rate: float, life: float = 10, seed: int = 1) -> list[Event]:
    """One for each of the clients in turn, at this rate a second, each lasting from life to twice as long."""
    draw = random.Random(seed)
    ports = {address: itertools.count(1024) for address in clients}
    events = []
    for number, address in enumerate(clients):
        flow, start = Flow(source=address, source_port=next(ports[address])), number / rate
        end = start + life * draw.uniform(1, 2)
        events += [(start, flow, SYN), (start + 0.001, flow, ACK), (end, flow, FIN | ACK)]
    return sorted(events)


def capture_of(events: Sequence[Event]) -> list[Packet]:
    return [at(time, flow.frame(flags)) for time, flow, flags in events]


def peak_load(events: Sequence[Event], backends: Sequence[str], shares: dict[str, float], after: float) -> float:
    """The most that any backend ever has of its share of the open connections, from that time until the last opens.
    backends are where the events' packets went."""
    last = max(time for time, _, flags in events if flags == SYN)
    open_on: Counter[str] = Counter()
    total, peak = 0, 0.0
    for (time, _, flags), backend in zip(events, backends, strict=True):
        change = (flags == SYN) - bool(flags & FIN)
        open_on[backend] += change
        total += change
        if after <= time <= last:
            peak = max(peak, max(open_on[name] / share for name, share in shares.items()) / total)
    return peak
