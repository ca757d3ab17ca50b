"""Capture files, written and read with struct: scapy takes minutes over what this does in a second."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import NamedTuple

SECOND = 10**9
START = 1_700_000_000 * SECOND
ETHERNET = 1

MICROSECOND_MAGIC, NANOSECOND_MAGIC = 0xA1B2C3D4, 0xA1B23C4D
FILE_HEADER, RECORD_HEADER = "IHHiIII", "IIII"


class Packet(NamedTuple):
    time: int  # nanoseconds since 1970
    frame: bytes  # what was captured
    length: int  # on the wire


def at(seconds: float, frame: bytes) -> Packet:
    return Packet(START + round(seconds * SECOND), frame, len(frame))


def spread(frames: Iterable[bytes], start: float = 0, duration: float = 0.1) -> list[Packet]:
    """The frames, evenly paced: the first at start, and the last before duration has passed."""
    listed = list(frames)
    return [at(start + duration * index / len(listed), frame) for index, frame in enumerate(listed)]


def encode_pcap(packets: Iterable[Packet], link_type: int = ETHERNET, byte_order: str = "<",
                nanoseconds: bool = True, snap_length: int = 262144) -> bytes:
    magic, unit = (NANOSECOND_MAGIC, 1) if nanoseconds else (MICROSECOND_MAGIC, 1000)
    record = struct.Struct(byte_order + RECORD_HEADER)
    parts = [struct.pack(byte_order + FILE_HEADER, magic, 2, 4, 0, 0, snap_length, link_type)]
    for time, frame, length in packets:
        kept = frame[:snap_length]
        parts += record.pack(time // SECOND, time % SECOND // unit, len(kept), length), kept
    return b"".join(parts)


def decode_pcap(data: bytes) -> list[Packet]:
    """Reads what replay writes: Ethernet, in this machine's byte order, with times in nanoseconds."""
    magic, *_, link_type = struct.unpack_from("=" + FILE_HEADER, data)
    assert (magic, link_type) == (NANOSECOND_MAGIC, ETHERNET)
    record = struct.Struct("=" + RECORD_HEADER)
    packets = []
    offset = struct.calcsize("=" + FILE_HEADER)
    while offset < len(data):
        seconds, nanoseconds, captured, length = record.unpack_from(data, offset)
        offset += record.size + captured
        packets.append(Packet(seconds * SECOND + nanoseconds, data[offset - captured:offset], length))
    assert offset == len(data), "the last packet is cut off"
    return packets
