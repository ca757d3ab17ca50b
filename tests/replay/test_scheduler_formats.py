"""The fills beyond Maglev's, as docs/tables.md defines them, with nothing from the C code and none of its short cuts.

A failure here means that two releases would disagree: mend the code, never the values."""

import bisect
import math
import struct
from fractions import Fraction

import pytest

from support.configuration import pool, web
from test_table_format import KEY, SEED, Table, fingerprint, quotas, xxh3

ONE = 2**32


def number_hash(number, seed=SEED):
    return xxh3(struct.pack("<I", number), seed)


def cost(draw):
    halvings, rest = 0, ONE - draw
    while 2 * rest <= ONE:
        halvings, rest = halvings + 1, 2 * rest
    z = (ONE - rest) * ONE // (ONE + rest)
    square = z * z // ONE
    series = ONE + square * (ONE // 3 + square * (ONE // 5 + square // 7) // ONE) // ONE
    return halvings * 2977044472 + 2 * (z * series // ONE)


def winner(slot, weights):
    def score(name):
        salt = xxh3(name.encode(), SEED)
        mixed = (number_hash(slot) ^ salt) * 0x9e3779b1 % ONE
        return Fraction(cost((mixed ^ mixed >> 15 ^ salt >> 32) * 0x85ebca77 % ONE), weights[name]), name

    return min(weights, key=score)


def live(backends):
    return {each["name"]: each.get("weight", 100) for each in sorted(backends, key=lambda each: each["name"])
            if "state" not in each}


def rendezvous(backends, size):
    return [winner(slot, live(backends)) for slot in range(size)]


def ring(backends, size, points=150):
    circle = sorted((number_hash(number, xxh3(name.encode(), SEED)), name) for name, weight in live(backends).items()
                    for number in range(max(1, (points * weight + 50) // 100)))
    return [circle[bisect.bisect_left(circle, (Fraction(slot * 2**64, size),)) % len(circle)][1]
            for slot in range(size)]


def jump_hash(key, count):
    bucket = following = 0
    while following < count:
        bucket, key = following, (key * 2862933555777941757 + 1) % 2**64
        following = (bucket + 1) * 2**31 // ((key >> 33) + 1)
    return bucket


def jump(backends, size):
    weights = live(backends)
    owners = [backends[jump_hash(number_hash(slot), len(backends))]["name"] for slot in range(size)]
    return [owner if owner in weights else winner(slot, weights) for slot, owner in enumerate(owners)]


def two_level(backends, size):
    groups = {}
    for each in backends:
        if "state" not in each:
            groups.setdefault(each.get("group", ""), []).append((each["name"], each.get("weight", 100)))
    return [Table("maglev", size, tuple(groups[winner(slot, dict.fromkeys(groups, 1))])).names()[slot]
            for slot in range(size)]


def slots(backends, size):
    weights, rest = live(backends), live([each for each in backends if "slots" not in each])
    owners = {slot: each["name"] for each in backends for text in each.get("slots", [])
              for slot in range(int(text.split("-")[0]), int(text.split("-")[-1]) + 1)}
    return [owners[slot] if owners.get(slot) in weights
            else winner(slot, weights if slot in owners else rest or weights) for slot in range(size)]


def modulo(backends, size):
    weights = live(backends)
    due = zip(weights, quotas(list(weights.values()), size))
    return [name for _, name in sorted((turn, name) for name, quota in due for turn in range(quota))]


FILLS = {"ring": ring, "jump": jump, "rendezvous": rendezvous, "two-level": two_level, "slots": slots, "modulo": modulo}
OUT = {"state": "draining"}
ABC = [{"name": name, "weight": weight} for name, weight in (("a", 1), ("b", 2), ("c", 3))]
RISING = [{"name": f"web-{number}", "weight": 10 * number, **(OUT if number == 7 else {})} for number in range(1, 21)]
EQUAL = [{**each, "weight": 100} for each in RISING]
GROUPED = [{**each, **({"group": f"rack-{number % 4}"} if number % 4 else {})} for number, each in enumerate(RISING)]
RANGED = [{"name": "a", "slots": ["0-299", "1000"]}, {"name": "b", "slots": ["300-599"], **OUT}, {"name": "c"},
          {"name": "d", "weight": 300}]

PINNED = {
    "small-ring": ("ring", ABC, 17, {}, "564c40f33d40e681"),
    "small-jump": ("jump", [{"name": name} for name in "abc"], 17, {}, "cdf1efa67fa79efa"),
    "small-rendezvous": ("rendezvous", ABC, 17, {}, "6bcb1440e6afbe3e"),
    "small-slots": ("slots", ABC, 17, {}, "6bcb1440e6afbe3e"),
    "small-two-level": ("two-level", [{**ABC[0], "group": "x"}, *ABC[1:]], 17, {}, "69f9f986c677b9c6"),
    "small-modulo": ("modulo", ABC, 17, {}, "19f1bf381a5a2ac0"),
    "ring": ("ring", RISING, 4093, {}, "500b3dc296a8ec55"),
    "sparse-ring": ("ring", RISING, 1000, {"points": 3}, "0bd72df2fa964908"),
    "jump": ("jump", EQUAL, 4093, {}, "946d73c70239396f"),
    "rendezvous": ("rendezvous", RISING, 4093, {}, "e51c03a2bbc4a19a"),
    "lopsided-rendezvous": ("rendezvous", [{"name": "a", "weight": 65535}, {"name": "b", "weight": 900}],
                            4096, {}, "556ad6919c5f7278"),
    "two-level": ("two-level", GROUPED, 4093, {}, "3097de0921aed045"),
    "slots": ("slots", RANGED, 1024, {}, "fd6fd79a80a66397"),
    "modulo": ("modulo", RISING, 4093, {}, "5498fdbf1074042f"),
}


@pytest.mark.parametrize("scheduler, backends, size, settings, pinned", PINNED.values(), ids=PINNED)
def test_a_table_is_as_defined_and_as_pinned(halbach, scheduler, backends, size, settings, pinned):
    names = FILLS[scheduler](backends, size, **settings)
    listed = [{**each, "address": address} for each, address in zip(backends, pool(len(backends)))]
    configuration = {**web(listed, scheduler=scheduler, table_size=size, **settings), "hash_key": KEY}
    table = halbach.json("table", "web", "-c", halbach.write_configuration(configuration), "--slots")
    assert table["slots"] == names
    assert table["fingerprint"] == fingerprint(names) == pinned


def test_the_cost_is_the_negative_logarithm():
    edges = [0, 1, ONE // 2 - 1, ONE // 2, ONE - 1]
    for draw in edges + [number_hash(number) % ONE >> number % 32 for number in range(999)]:
        assert cost(draw) == pytest.approx(-math.log1p(-draw / ONE) * ONE, rel=2e-5, abs=2)
        assert cost(draw) >= draw - 1
