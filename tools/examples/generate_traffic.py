#!/usr/bin/env python3
"""Writes the capture that tools/demo balances: what clients send to the two services of three-backends.yaml.

Flows last for seconds, so that whenever the backends change, hundreds are under way. Every run writes the same file.
"""

import argparse
import ipaddress
import random
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass

FLOWS = 4000
SECONDS = 10.0
START = 1_700_000_000

CLIENTS = {4: ipaddress.ip_network("198.51.100.0/24"), 6: ipaddress.ip_network("2001:db8:c::/120")}
WEB = {4: ipaddress.ip_address("203.0.113.10"), 6: ipaddress.ip_address("2001:db8:f::10")}
VOICE = {4: ipaddress.ip_address("203.0.113.20"), 6: ipaddress.ip_address("2001:db8:f::20")}
MAC_ADDRESSES = bytes.fromhex("020000000001 020000000002")
FIN, SYN, ACK = 0x01, 0x02, 0x10


def with_checksum(data: bytes, offset: int, pseudo_header: bytes = b"") -> bytes:
    """Fills in the Internet checksum: the sum of the 16-bit words is the whole number modulo 65,535."""
    checksum = 0xFFFF - int.from_bytes(pseudo_header + data + bytes(len(data) % 2), "big") % 0xFFFF
    return data[:offset] + struct.pack("!H", checksum) + data[offset + 2:]


@dataclass
class Flow:
    protocol: int
    addresses: bytes  # the source, then the destination
    ports: bytes

    def frame(self, rest_of_segment: bytes) -> bytes:
        segment = self.ports + rest_of_segment
        pseudo_header = self.addresses + struct.pack("!HH", self.protocol, len(segment))
        segment = with_checksum(segment, 16 if self.protocol == socket.IPPROTO_TCP else 6, pseudo_header)
        if len(self.addresses) == 8:
            header = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(segment), 0, 0x4000, 64, self.protocol, 0)
            return MAC_ADDRESSES + b"\x08\x00" + with_checksum(header + self.addresses, 10) + segment
        header = struct.pack("!IHBB", 6 << 28, len(segment), self.protocol, 64)
        return MAC_ADDRESSES + b"\x86\xdd" + header + self.addresses + segment


def connection(flow: Flow, chance: random.Random, count: int) -> Iterator[bytes]:
    """The client's half of a TCP connection."""
    sequence = chance.getrandbits(31)
    for flags in [SYN] + [ACK] * (count - 2) + [FIN | ACK]:
        payload = bytes(chance.randrange(400) if flags == ACK else 0)
        acknowledged = 0 if flags == SYN else 1
        yield flow.frame(struct.pack("!IIBBHHH", sequence, acknowledged, 5 << 4, flags, 65535, 0, 0) + payload)
        sequence += 1 if flags == SYN else len(payload)


def call(flow: Flow, count: int) -> list[bytes]:
    payload = bytes(172)
    return [flow.frame(struct.pack("!HH", 8 + len(payload), 0) + payload)] * count


def traffic(chance: random.Random) -> Iterator[tuple[float, bytes]]:
    for source_port in chance.sample(range(32768, 61000), FLOWS):
        family = chance.choice([4, 6])
        client = CLIENTS[family][chance.randrange(1, 255)].packed
        start = chance.uniform(0, SECONDS - 1)
        end = chance.uniform(start + 1, SECONDS)
        count = round(5 * (end - start))
        if chance.random() < 0.75:
            ports = struct.pack("!HH", source_port, 443)
            frames = list(connection(Flow(socket.IPPROTO_TCP, client + WEB[family].packed, ports), chance, count))
        else:
            ports = struct.pack("!HH", source_port, chance.randint(10000, 20000))
            frames = call(Flow(socket.IPPROTO_UDP, client + VOICE[family].packed, ports), count)
        for index, frame in enumerate(frames):
            yield start + (end - start) * index / count, frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=argparse.FileType("wb"), help="the pcap file to write; - for standard output")
    with parser.parse_args().output as output:
        output.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for time, frame in sorted(traffic(random.Random(1))):
            seconds, microseconds = divmod(round(time * 1e6), 10**6)
            output.write(struct.pack("<IIII", START + seconds, microseconds, len(frame), len(frame)) + frame)


if __name__ == "__main__":
    main()
