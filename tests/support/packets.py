"""Plain TCP and UDP frames by the hundred thousand. Checksums are left at zero: where they matter, use scapy."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterable
from typing import NamedTuple

from support.configuration import CLIENT, SERVICE

FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
ETHERNET_SIZE = 14
MAC_ADDRESSES = bytes.fromhex("020000000001 020000000002")
IPV4, IPV6 = b"\x08\x00", b"\x86\xdd"
NOT_IP = MAC_ADDRESSES + b"\x88\xb5" + bytes(46)


class Flow(NamedTuple):
    protocol: str = "tcp"
    source: str = CLIENT[4]
    source_port: int = 40000
    destination: str = SERVICE[4]
    destination_port: int = 443

    def frame(self, flags: int = ACK, payload: bytes = b"", sequence: int = 1) -> bytes:
        """UDP has no use for flags or sequence."""
        if self.protocol == "tcp":
            header = struct.pack("!IIBBHHH", sequence, 0, 5 << 4, flags, 65535, 0, 0)
        else:
            header = struct.pack("!HH", 8 + len(payload), 0)
        segment = struct.pack("!HH", self.source_port, self.destination_port) + header + payload
        protocol = {"tcp": socket.IPPROTO_TCP, "udp": socket.IPPROTO_UDP}[self.protocol]
        if ":" in self.source:
            family, start = socket.AF_INET6, IPV6 + struct.pack("!IHBB", 6 << 28, len(segment), protocol, 64)
        else:
            family = socket.AF_INET
            start = IPV4 + struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(segment), 0, 0x4000, 64, protocol, 0)
        addresses = socket.inet_pton(family, self.source) + socket.inet_pton(family, self.destination)
        return MAC_ADDRESSES + start + addresses + segment

    def words(self) -> list[str]:
        """As `halbach lookup` takes it."""
        ends = (self.source, self.source_port), (self.destination, self.destination_port)
        return [self.protocol] + [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in ends]


def flows(count: int, protocol: str = "tcp", family: int = 4, first: int = 0) -> list[Flow]:
    """Flows to SERVICE, numbered from first. Two with different numbers differ."""
    client = {4: "198.51.100.{}", 6: "2001:db8:c::{}"}[family]
    return [Flow(protocol, client.format(number % 250 + 1), 1024 + number // 250, SERVICE[family])
            for number in range(first, first + count)]


def mixed_flows(count: int) -> list[Flow]:
    """TCP and UDP over IPv4 and IPv6, in turn."""
    kinds = [flows(count // 4, protocol, family) for protocol in ("tcp", "udp") for family in (4, 6)]
    return [flow for turn in zip(*kinds) for flow in turn]


def frames(of_flows: Iterable[Flow], *flags: int) -> list[bytes]:
    """For one flow after another, a frame with each of these flags."""
    return [flow.frame(each) for flow in of_flows for each in flags]


def fragments(frame: bytes, size: int, identification: int = 1) -> list[bytes]:
    """Cuts a Flow's frame into pieces of so many bytes of payload, a multiple of 8 (RFC 791, RFC 8200)."""
    is_ipv6 = frame[:ETHERNET_SIZE].endswith(IPV6)
    start = ETHERNET_SIZE + (40 if is_ipv6 else 20)
    pieces = []
    for offset in range(0, len(frame) - start, size):
        head, part = bytearray(frame[:start]), frame[start + offset:start + offset + size]
        more = start + offset + size < len(frame)
        if is_ipv6:
            head += struct.pack("!BxHI", head[ETHERNET_SIZE + 6], offset | more, identification)
            struct.pack_into("!HB", head, ETHERNET_SIZE + 4, 8 + len(part), socket.IPPROTO_FRAGMENT)
        else:
            struct.pack_into("!HHH", head, ETHERNET_SIZE + 2, 20 + len(part), identification, more << 13 | offset // 8)
        pieces.append(bytes(head) + part)
    return pieces


def destination_of(frame: bytes) -> str:
    """The outermost destination of an untagged frame: the backend, if the frame was forwarded."""
    header = frame[ETHERNET_SIZE:]
    if frame[:ETHERNET_SIZE].endswith(IPV6):
        return socket.inet_ntop(socket.AF_INET6, header[24:40])
    return socket.inet_ntop(socket.AF_INET, header[16:20])
