"""Floods of a hundred times what there is room for. Those of SYNs, ACKs and datagrams are in test_tracking.py."""

import collections
import json
import subprocess

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether

from support.captures import SECOND, at, encode_pcap, spread
from support.command import check_totals
from support.configuration import A, B, CLIENT, SERVICE, draining_a, web
from support.packets import ACK, ETHERNET_SIZE, SYN, Flow, destination_of, flows, fragments, frames

# A worker's, as the manual gives them.
DATAGRAM_ROOM, WAITING_ROOM, REPLIES_PER_SECOND = 262_144, 2048, 1000
NODE = {"flows": 1000, "mtu": 576}
LIVE = flows(300)
OPENING = spread(frames(LIVE, SYN, ACK))
PING = bytes(Ether(Flow().frame()[:ETHERNET_SIZE]) / IP(src=CLIENT[4], dst=SERVICE[4]) / ICMP())


def datagram_of_each(sent):
    return [piece for number, flow in enumerate(sent)
            for piece in fragments(flow.frame(payload=bytes(20)), 24, number)]


def test_a_flood_of_first_fragments_is_forwarded_in_bounded_room_and_moves_no_flow(halbach):
    header = encode_pcap([])
    # 26 million packets are too many to make one by one, or to keep: each round is the same with another source.
    firsts = [at(1, fragments(Flow("udp", "10.0.0.0", number % 256).frame(payload=bytes(8)), 8, number)[0])
              for number in range(65536)]
    one_round = bytearray(encode_pcap(firsts)[len(header):])
    record_size, rounds = len(one_round) // len(firsts), 100 * DATAGRAM_ROOM // len(firsts)
    source = record_size - 8 - 8
    command = ["halbach", "replay", "-c", halbach.write_configuration(web([A], NODE)), "-", "--json",
               "--change", f"0.5s={halbach.write_configuration(draining_a(NODE))}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(encode_pcap(OPENING))
        for number in range(rounds):
            for place, value in enumerate(divmod(number, 256), source + 2):
                one_round[place::record_size] = bytes([value]) * len(firsts)
            process.stdin.write(one_round)
        output, _ = process.communicate(encode_pcap(spread(datagram_of_each(LIVE), start=1.1))[len(header):])
    summary = json.loads(output)
    check_totals(summary)
    backends = summary["services"]["web"]["backends"]
    assert (backends[A]["packets"], backends[B]["packets"]) == (4 * len(LIVE), 100 * DATAGRAM_ROOM)
    assert summary["evicted_datagrams"] == pytest.approx(99 * DATAGRAM_ROOM, rel=0.001)


@pytest.mark.parametrize("cores", [1, 2])
def test_a_flood_of_orphans_is_dropped_and_fragments_still_follow_their_flows(halbach, cores):
    count = 100 * WAITING_ROOM
    sent = [fragments(Flow("udp", f"10.0.0.{number >> 16}").frame(payload=bytes(8)), 8, number & 0xffff)[1]
            for number in range(count)]
    # The live flows' datagrams come amid the flood, last fragment first.
    for place, piece in enumerate(datagram_of_each(LIVE)[::-1]):
        sent.insert(300 * place, piece)
    replay = halbach.replay(web([A], NODE), OPENING + spread(sent, start=1), {0.5: draining_a(NODE)},
                            ["--cores", cores])
    assert replay.backends() == [A] * 4 * len(LIVE)
    assert replay.summary["drops"] == {"orphan_fragment": count}


@pytest.mark.parametrize("flood, drop", [("oversize", "too_big"), ("ping", "rate_limited")])
def test_replies_keep_to_their_limit_and_no_flow_moves(halbach, flood, drop):
    count = 100 * REPLIES_PER_SECOND
    sent = [PING] * count if flood == "ping" else \
        [flow.frame(payload=bytes(600)) for flow in flows(count, first=len(LIVE))]
    other_kind = LIVE[0].frame(payload=bytes(600)) if flood == "ping" else PING
    packets = OPENING + spread(sent, start=1, duration=1) + [at(1.99999, other_kind), at(2, sent[0])]
    replay = halbach.replay(web([A], NODE), packets + spread(frames(LIVE, ACK), start=2), {0.5: draining_a(NODE)})

    destinations = [(packet.time, destination_of(packet.frame)) for packet in replay.packets()]
    by_quarter = collections.Counter(4 * time // SECOND for time, address in destinations if address not in (A, B))
    share = REPLIES_PER_SECOND // 4
    assert list(by_quarter.values()) == [share, share, share, share + 1, 1]
    assert replay.summary["drops"] == {drop: count - REPLIES_PER_SECOND}
    assert [address for _, address in destinations[-len(LIVE):]] == [A] * len(LIVE)
