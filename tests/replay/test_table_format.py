"""The flow hash, the tables and their fingerprints are stored formats.

This file implements docs/tables.md with nothing from the C code, holds the halbach command against it on every
instruction set, and pins both with literal values. A failure here means that two releases would disagree: mend the
code, never the values."""

import collections
import functools
import ipaddress
import struct
from pathlib import Path
from typing import NamedTuple

import pytest
import xxhash

KEY = "halbach test vectors"
PROTOCOLS = {"tcp": 6, "udp": 17, "sctp": 132}
CPU_FLAGS = {
    "baseline": set(),
    "avx2": {"avx2", "bmi1", "bmi2", "fma"},
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def xxh3(data, seed=0):
    return xxhash.xxh3_64_intdigest(data, seed=seed)


SEED = xxh3(KEY.encode())


def flow_hash(protocol, source, destination):
    ends = [end.rsplit(":", 1) for end in (source, destination)]
    addresses = b"".join(ipaddress.ip_address(address.strip("[]")).packed for address, _ in ends)
    return xxh3(addresses + struct.pack("!HHB3x", *(int(port) for _, port in ends), PROTOCOLS[protocol]), SEED)


def slot_of(hash_value, size):
    return (hash_value & 0xffffffff) * size >> 32


def permutation(name, size):
    value = xxh3(name.encode(), SEED)
    slot, skip = (value & 0xffffffff) % size, (value >> 32) % (size - 1) + 1
    while True:
        yield slot
        slot = (slot + skip) % size


def quotas(weights, size):
    total = sum(weights)
    result = [size * weight // total for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda number: (-(size * weights[number] % total), number))
    for number in by_remainder[:size - sum(result)]:
        result[number] += 1
    return result


def paced_fill(walks, weights, size, slack):
    rooms = [max(quota, size * weight * (10000 + slack) // (10000 * sum(weights)))
             for quota, weight in zip(quotas(weights, size), weights)]
    slots = [None] * size
    length = 4 * size
    while None in slots:
        racing = [number for number, room in enumerate(rooms) if room]
        total = sum(weights[number] for number in racing)
        steps = [(moment >> 14, number) for number in racing
                 for moment in range(0, 2**32, 2**32 * total // (length * weights[number]))]
        for _, number in sorted(steps):
            slot = next(walks[number])
            if rooms[number] and slots[slot] is None:
                slots[slot] = number
                rooms[number] -= 1
        length = size
    return slots


def classic_fill(walks, weights, size, _slack):
    turns = [(turn * max(weights) // weights[number], number)
             for number, quota in enumerate(quotas(weights, size)) for turn in range(quota)]
    slots = [None] * size
    for _, number in sorted(turns):
        slots[next(slot for slot in walks[number] if slots[slot] is None)] = number
    return slots


def fingerprint(names):
    return f"{xxh3(b''.join(struct.pack('<Q', xxh3(name.encode())) for name in names)):016x}"


class Table(NamedTuple):
    scheduler: str
    size: int
    backends: tuple  # of (name, weight)
    slack: int = 0  # in hundredths of a percent

    @functools.cache
    def names(self):
        backends = sorted((name.encode(), weight) for name, weight in self.backends if weight)
        names = [name.decode() for name, _ in backends]
        fill = {"maglev": paced_fill, "maglev-classic": classic_fill}[self.scheduler]
        walks = [permutation(name, self.size) for name in names]
        return [names[number] for number in fill(walks, [weight for _, weight in backends], self.size, self.slack)]

    def configuration(self):
        backends = [{"address": str(ipaddress.ip_address("10.0.0.1") + number), "name": name, "weight": weight}
                    for number, (name, weight) in enumerate(self.backends)]
        service = {"listen": ["any://203.0.113.10", "any://[2001:db8:f::10]"], "scheduler": self.scheduler,
                   "table_size": self.size, "backends": backends}
        if self.slack:
            service["slack"] = f"{self.slack / 100:.2f}%"
        return {"hash_key": KEY, "services": {"web": service}}


def numbered(weights):
    """web-1, web-2 and so on, which is not the order of their names."""
    return tuple((f"web-{number}", weight) for number, weight in enumerate(weights, 1))


ABC = (("a", 1), ("b", 2), ("c", 3))
EQUAL = numbered([100] * 100)
RISING = numbered(range(1, 101))
DEFAULT = Table("maglev", 65521, EQUAL)

PINNED_TABLES = {
    "small": (Table("maglev", 17, ABC), "c281141909158429"),
    "small-classic": (Table("maglev-classic", 17, ABC), "390d3df0c026a4ba"),
    "equal": (DEFAULT, "41ac9f38c62a9c29"),
    "equal-classic": (Table("maglev-classic", 65521, EQUAL), "0314159da82d706f"),
    "rising": (Table("maglev", 65521, RISING), "047a08d862fcae6a"),
    "rising-classic": (Table("maglev-classic", 65521, RISING), "4a1498fcf529e188"),
    "slack": (Table("maglev", 65521, RISING, slack=150), "0a73f6102131beed"),
    "one-heavy": (Table("maglev", 65521, numbered([65535] + [1] * 999)), "6af1304d1984b264"),
    "some-get-no-slot": (Table("maglev", 101, RISING), "b2b68b319b7e484e"),
    "weight-zero": (Table("maglev", 4093, (("Z", 7), ("a", 0), ("B", 65535), ("b", 900))), "f6b800ab42e853fe"),
    "large": (Table("maglev", 262147, numbered([5, 3, 1])), "bba293c8b383bed0"),
}

PINNED_FLOWS = [
    (("tcp", "198.51.100.7:40000", "203.0.113.10:443"), "d1abc585cf30a00d", 53028),
    (("udp", "198.51.100.7:40000", "203.0.113.10:443"), "c1ab3ccd691af89d", 26900),
    (("sctp", "192.0.2.255:1", "203.0.113.10:65535"), "62c56ee1e9543758", 59718),
    (("tcp", "[2001:db8:c::7]:40000", "[2001:db8:f::10]:443"), "a0ccb46c0e760c74", 3701),
    (("udp", "[2001:db8:c::7]:53", "[2001:db8:f::10]:53"), "1441bc06c753ee86", 51016),
]


@pytest.fixture(params=CPU_FLAGS)
def on_each_isa(request, halbach):
    missing = CPU_FLAGS[request.param] - set(Path("/proc/cpuinfo").read_text().split())
    if missing:
        pytest.skip(f"this CPU lacks {', '.join(sorted(missing))}")
    halbach.environment["HALBACH_ISA"] = request.param
    return halbach


def test_the_documented_example_follows_from_the_definition():
    assert SEED == 0xbcf9b4a049e8e3a5
    assert "".join(Table("maglev", 17, ABC).names()) == "bcccabcaccbcbcabb"
    assert "".join(Table("maglev-classic", 17, ABC).names()) == "bcccbbcaccbcbcaba"


@pytest.mark.parametrize("table, pinned", PINNED_TABLES.values(), ids=PINNED_TABLES)
def test_a_table_is_as_defined_and_as_pinned(on_each_isa, table, pinned):
    path = on_each_isa.write_configuration(table.configuration())
    assert fingerprint(table.names()) == pinned
    assert on_each_isa.run("table", "web", "-c", path, "--slots").stdout.splitlines() == table.names()

    summary = on_each_isa.json("table", "web", "-c", path)
    assert (summary["scheduler"], summary["size"], summary["fingerprint"]) == (table.scheduler, table.size, pinned)
    shares = {name: backend["slots"] for name, backend in summary["backends"].items() if backend["slots"]}
    assert shares == collections.Counter(table.names())


@pytest.mark.parametrize("flow, pinned_hash, pinned_slot", PINNED_FLOWS)
def test_a_flow_goes_where_defined_and_where_pinned(on_each_isa, flow, pinned_hash, pinned_slot):
    assert f"{flow_hash(*flow):016x}" == pinned_hash
    assert slot_of(flow_hash(*flow), DEFAULT.size) == pinned_slot

    answer = on_each_isa.json("lookup", "-c", on_each_isa.write_configuration(DEFAULT.configuration()), *flow)
    assert (answer["hash"], answer["slot"]) == (pinned_hash, pinned_slot)
    assert answer["backend"] == DEFAULT.names()[pinned_slot]
