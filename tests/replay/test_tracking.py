"""The flow table under load: full, churning and flooded."""

import pytest

from support.captures import at, spread
from support.configuration import A, pool, web
from support.packets import ACK, FIN, NOT_IP, SYN, flows, frames
from support.tracking import FULL_LOADS, share_recalled

FLOODS = {"syn": ("tcp", SYN), "ack": ("tcp", ACK), "udp": ("udp", ACK)}
ENTRY_BYTES = 8


@pytest.mark.parametrize("capacity", [10_000, 65_537, 1_000_000])
def test_a_flow_takes_twenty_bytes_or_less(halbach, capacity):
    table = halbach.replay(web([A], {"flows": capacity}), [at(0, NOT_IP)]).summary["flow_table"]
    assert table["capacity"] == capacity
    assert ENTRY_BYTES * capacity <= table["bytes"] <= 20 * capacity


@pytest.mark.parametrize("load", FULL_LOADS)
def test_999_in_1000_of_the_configured_flows_are_tracked(halbach, load):
    assert load(halbach) >= 0.999


def test_far_more_than_the_configured_flows_are_not_all_tracked(halbach):
    live = flows(10_000)
    assert 0.1 <= share_recalled(halbach, 1000, spread(frames(live, SYN, ACK)), live) <= 0.25


def flood_and_double_the_pool(halbach, flood, track):
    """Returns how many flows moved: of 400 from before the flood, and of 400 from after it."""
    node = {"flows": 1000}
    protocol, flags = FLOODS[flood]
    old, new = flows(300) + flows(100, "udp"), flows(400, first=300)
    phases = {
        0: frames(old, SYN),
        3: frames(old, ACK),
        # A hundred times the entries that 20 bytes a flow can hold.
        4: frames(flows(100 * node["flows"] * 20 // ENTRY_BYTES, protocol, first=10_000), flags),
        5: frames(old, ACK),
        6: frames(new, SYN, ACK),
        7: frames(new, ACK),
    }
    packets = [packet for start, sent in phases.items() for packet in spread(sent, start, duration=0.9)]
    changes = {4.5: web(pool(10), node, track=track), 6.95: web(pool(20), node, track=track)}
    backends = iter(halbach.replay(web(pool(5), node, track=track), packets, changes).backends())
    went = {start: [next(backends) for _ in sent] for start, sent in phases.items()}
    moved = [sum(one != other for one, other in zip(*pair)) for pair in ((went[0], went[5]), (went[6][::2], went[7]))]
    return moved


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_moves_no_established_flow_and_new_ones_are_tracked_after_it(halbach, flood):
    assert flood_and_double_the_pool(halbach, flood, track=True) == [0, 0]


def test_without_tracking_doubling_the_pool_moves_half_of_the_flows(halbach):
    assert flood_and_double_the_pool(halbach, "syn", track=False) == pytest.approx([200, 200], rel=0.2)


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_that_repeats_each_packet_does_not_lock_the_table(halbach, flood):
    protocol, flags = FLOODS[flood]
    repeated = frames(flows(25_000, protocol, first=1000), flags)
    live = flows(500)
    packets = sorted(packet for start in (0, 0.001, 0.05) for packet in spread(repeated, start, duration=1))
    assert share_recalled(halbach, 1000, packets + spread(frames(live, SYN, ACK), start=5), live) == 1


@pytest.mark.parametrize("flood", ["ack", "udp"])
def test_a_flood_of_another_kind_spares_half_open_connections(halbach, flood):
    protocol, flags = FLOODS[flood]
    live = flows(500)
    packets = spread(frames(live, SYN) + frames(flows(50_000, protocol, first=1000), flags), duration=1)
    assert share_recalled(halbach, 2000, packets, live) == 1


def test_a_full_table_keeps_the_connections_that_it_has(halbach):
    sent = flows(20_000)
    assert share_recalled(halbach, 1000, spread(frames(sent, SYN, ACK)), sent[:500]) == 1


def test_a_full_table_forwards_by_hash_counts_it_and_empties_when_idle(halbach):
    sent = flows(50_000)
    settings = web(pool(10), {"flows": 500})
    replay = halbach.replay(settings, spread(frames(sent, SYN, ACK), duration=10) + [at(1000, NOT_IP)])
    by_hash = halbach.choices(web(pool(10), track=False), sent)
    assert replay.backends() == [backend for backend in by_hash for _ in range(2)]
    assert replay.summary["flow_table"]["tracked"] == 0
    entries = replay.summary["flow_table"]["bytes"] // ENTRY_BYTES
    assert replay.summary["flow_table"]["untracked_packets"] == 2 * (len(sent) - entries)


def test_closed_connections_make_room_for_new_ones(halbach):
    live = flows(250)
    short_lived = frames(flows(50_000, first=250), SYN, ACK, FIN | ACK)
    assert share_recalled(halbach, 500, spread(short_lived + frames(live, SYN, ACK), duration=10), live) == 1
