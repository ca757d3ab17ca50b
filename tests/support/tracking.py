"""Loads that fill the flow table to its configured size, and how many of their flows it then recalls."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

from support.captures import Packet, spread
from support.command import Halbach
from support.configuration import A, draining_a, web
from support.packets import ACK, FIN, SYN, Flow, flows, frames


def share_recalled(halbach: Halbach, capacity: int, packets: list[Packet], live: Sequence[Flow],
                   **settings: Any) -> float:
    """Drains the one backend after the packets, and returns the share of the live flows that still go there."""
    node = {"flows": capacity}
    end = (packets[-1].time - packets[0].time) / 1e9
    replay = halbach.replay(web([A], node, **settings), packets + spread(frames(live, ACK), start=end + 0.02),
                            {round(end + 0.01, 3): draining_a(node, **settings)})
    return replay.backends()[len(packets):].count(A) / len(live)


def open_connections(halbach: Halbach) -> float:
    live = flows(100_000)
    return share_recalled(halbach, len(live), spread(frames(live, SYN, ACK), duration=10), live)


def udp_flows_that_send_in_turn(halbach: Halbach) -> float:
    """Where a bucket has one flow too many, each must not push out the next to send."""
    live = flows(100_000, "udp", family=6)
    return share_recalled(halbach, len(live), spread(frames(live, ACK) * 2, duration=20), live)


def connections_that_come_and_go(halbach: Halbach) -> float:
    chance = random.Random(1)
    live = flows(20_000)
    sent = frames(live, SYN, ACK)
    for newcomer in flows(4 * len(live), first=len(live)):
        index = chance.randrange(len(live))
        sent += frames([live[index]], FIN | ACK) + frames([newcomer], SYN, ACK)
        live[index] = newcomer
    timeouts = {"tcp": "2h", "closing": "1s"}
    return share_recalled(halbach, len(live), spread(sent, duration=3600), live, timeouts=timeouts)


def udp_flows_that_come_and_idle_out(halbach: Halbach) -> float:
    """200 flows start each second and hold an entry for 100 s: 3 s of traffic, then the timeout."""
    sent = flows(80_000, "udp")
    datagrams = frames(sent, ACK)
    packets = sorted(spread(datagrams, duration=400) + spread(datagrams, start=3, duration=400))
    return share_recalled(halbach, 20_000, packets, sent[-19_000:], timeouts={"udp": "97s"})


FULL_LOADS = (open_connections, udp_flows_that_send_in_turn, connections_that_come_and_go,
              udp_flows_that_come_and_idle_out)
