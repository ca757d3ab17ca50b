"""The capture files that replay reads and writes, whole and damaged."""

import os
import struct

import pytest
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from support.captures import SECOND, START, Packet, at, decode_pcap, encode_pcap, spread
from support.configuration import A, pool, web
from support.packets import ACK, ETHERNET_SIZE, IPV4, SYN, Flow, flows, frames, mixed_flows

SETTINGS = web(pool(20))
PACKETS = spread((flow.frame(SYN, payload=bytes(range(200))) for flow in mixed_flows(100)), duration=10)
GUE_OVERHEAD = 32


def encode_pcapng(packets, byte_order):
    def block(kind, layout, *fields, data=b""):
        body = struct.pack(byte_order + layout, *fields) + data + bytes(-len(data) % 4)
        length = struct.pack(byte_order + "I", len(body) + 12)
        return struct.pack(byte_order + "I", kind) + length + body + length

    section = block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)
    ethernet_in_nanoseconds = block(1, "HHI HHBxxx HH", 1, 0, 0, 9, 1, 9, 0, 0)
    return section + ethernet_in_nanoseconds + b"".join(
        block(6, "5I", 0, *divmod(time, 2**32), len(frame), length, data=frame) for time, frame, length in packets)


FORMATS = {
    "pcap in microseconds": encode_pcap(PACKETS, nanoseconds=False),
    "big-endian pcap in microseconds": encode_pcap(PACKETS, byte_order=">", nanoseconds=False),
    "big-endian pcap": encode_pcap(PACKETS, byte_order=">"),
    "pcapng": encode_pcapng(PACKETS, "<"),
    "big-endian pcapng": encode_pcapng(PACKETS, ">"),
}

# The link type's number, and its header before an IPv4 and an IPv6 packet.
LINK_TYPES = {
    "linux cooked": (113, "0000 0001 0006 0200000000020000 0800", "0000 0001 0006 0200000000020000 86dd"),
    "linux cooked v2": (276, "0800 0000 00000002 0001 00 06 0200000000020000",
                        "86dd 0000 00000002 0001 00 06 0200000000020000"),
    "raw ip": (101, "", ""),
    "macos loopback": (0, "02000000", "1e000000"),
    "freebsd loopback": (0, "02000000", "1c000000"),
    "openbsd loopback": (108, "00000002", "00000018"),
    "ppp": (9, "ff03 0021", "ff03 0057"),
    "ppp without address and control": (9, "0021", "0057"),
    "ppp with a short protocol": (9, "21", "57"),
    "ppp in hdlc framing": (50, "ff03 0021", "ff03 0057"),
    "big-endian loopback": (0, "00000002", "0000001e"),
    "linux cooked with a vlan tag": (113, "0000 0001 0006 0200000000020000 8100 0007 0800",
                                     "0000 0001 0006 0200000000020000 8100 0007 86dd"),
}


@pytest.fixture
def expected(halbach):
    packets = halbach.replay(SETTINGS, PACKETS).packets()
    assert len(packets) == len(PACKETS)
    return packets


@pytest.fixture
def command(halbach):
    return "replay", "-c", halbach.write_configuration(SETTINGS)


@pytest.mark.parametrize("name", FORMATS)
def test_every_file_format_gives_the_same_output(halbach, expected, name):
    assert halbach.replay(SETTINGS, FORMATS[name]).packets() == expected


@pytest.mark.parametrize("name", LINK_TYPES)
def test_every_link_type_gives_the_same_packets_in_ethernet(halbach, expected, name):
    link_type, ipv4, ipv6 = LINK_TYPES[name]
    relinked = spread((bytes.fromhex(ipv4 if frame[12:14] == IPV4 else ipv6) + frame[ETHERNET_SIZE:]
                       for _, frame, _ in PACKETS), duration=10)
    received = halbach.replay(SETTINGS, encode_pcap(relinked, link_type)).packets()
    assert [packet.frame[12:] for packet in received] == [packet.frame[12:] for packet in expected]


@pytest.mark.parametrize("name", LINK_TYPES)
def test_a_packet_cut_anywhere_is_forwarded_if_its_ports_are_there(halbach, name):
    link_type, header, _ = LINK_TYPES[name]
    frame = bytes.fromhex(header) + Flow().frame()[ETHERNET_SIZE:]
    packets = [Packet(START, frame[:length], len(frame)) for length in range(len(frame) + 1)]
    past_the_ports = 20 - 4
    assert halbach.replay(SETTINGS, encode_pcap(packets, link_type)).summary["forwarded"] == 1 + past_the_ports


def test_a_pcapng_that_mixes_link_types_is_refused_with_that_cause(halbach, command):
    cooked_interface = struct.pack("<IIHHII", 1, 20, 113, 0, 0, 20)
    mixed = halbach.write_capture(FORMATS["pcapng"] + cooked_interface)
    assert "different from the type of the first interface" in halbach.run(*command, mixed, status=1).stderr


def test_an_unknown_link_type_is_refused_by_name(halbach, command):
    wireless = halbach.write_capture(encode_pcap(PACKETS, link_type=105))
    assert "link type is 802.11" in halbach.run(*command, wireless, status=1).stderr


@pytest.mark.parametrize("name", ["pcap in microseconds", "pcapng"])
def test_a_capture_can_be_piped_through(halbach, command, expected, name):
    assert decode_pcap(halbach.run(*command, "-", "-o", "-", input=FORMATS[name], text=False).stdout) == expected


def test_a_trace_does_not_mix_with_a_capture_on_standard_output(halbach, command, expected):
    result = halbach.run(*command, halbach.write_capture(PACKETS), "-o", "-", "--trace", text=False)
    assert decode_pcap(result.stdout) == expected
    assert result.stderr.count(b"forwarded web") == len(PACKETS)


def test_times_are_kept_to_the_nanosecond(halbach):
    times = [START + offset for offset in (1, 999, 123_456_789, SECOND - 1, SECOND, 86400 * SECOND + 7)]
    frame = Flow().frame()
    replay = halbach.replay(SETTINGS, [Packet(time, frame, len(frame)) for time in times])
    assert [packet.time * SECOND for packet in rdpcap(str(replay.path))] == times


@pytest.mark.parametrize("seconds", [0, 2**31 - 1, 2**32 - 3], ids=["1970", "2038", "2106"])
def test_any_date_that_the_file_can_hold_will_do(halbach, seconds):
    frame = Flow().frame()
    packets = [Packet((seconds + later) * SECOND, frame, len(frame)) for later in (0, 2)]
    replay = halbach.replay(SETTINGS, packets, {1: web([A])})
    assert [packet.time for packet in replay.packets()] == [packet.time for packet in packets]
    assert replay.backends()[1] == A


@pytest.mark.parametrize("snap_length", [58, 68, 96])
def test_a_packet_cut_short_is_routed_as_on_the_wire_and_stays_cut_short(halbach, expected, snap_length):
    replay = halbach.replay(SETTINGS, encode_pcap(PACKETS, snap_length=snap_length))
    assert replay.packets() == [packet._replace(frame=packet.frame[:snap_length + GUE_OVERHEAD]) for packet in expected]
    assert replay.summary["services"]["web"]["bytes"] == sum(packet.length - ETHERNET_SIZE for packet in PACKETS)


def test_a_huge_packet_cut_short_keeps_its_length(halbach):
    capture = encode_pcap([at(0, Flow().frame(payload=bytes(60000)))], snap_length=96)
    [packet] = halbach.replay(SETTINGS, capture).packets()
    assert (len(packet.frame), Ether(packet.frame).len) == (96 + GUE_OVERHEAD, 60040 + GUE_OVERHEAD)


def test_a_packet_cut_before_its_ports_is_dropped(halbach):
    capture = encode_pcap(spread(frames(flows(1) + flows(1, family=6), SYN)), snap_length=37)
    assert halbach.replay(SETTINGS, capture).summary["drops"] == {"truncated": 2}


def test_a_capture_without_packets_gives_one_without_packets(halbach):
    replay = halbach.replay(SETTINGS, [])
    assert (replay.summary["received"], replay.packets()) == (0, [])


@pytest.mark.parametrize("content", [b"", b"\xd4\xc3\xb2\xa1\x02", b"this is no capture\n" * 9],
                         ids=["empty", "half a header", "text"])
def test_what_is_no_capture_is_refused_by_name(halbach, command, content):
    path = halbach.write_capture(content)
    assert path.name in halbach.run(*command, path, "-o", "out.pcap", status=1).stderr
    assert not (halbach.folder / "out.pcap").exists()


@pytest.mark.parametrize("path", ["missing.pcap", "/usr"])
def test_what_cannot_be_read_is_refused_by_name(halbach, command, path):
    assert path in halbach.run(*command, path, status=1).stderr


@pytest.mark.parametrize("capture", [
    pytest.param(encode_pcap(PACKETS[:78])[:-10], id="cut in a packet"),
    pytest.param(encode_pcap(PACKETS[:77]) + bytes(7), id="cut in a header"),
    pytest.param(encode_pcap(PACKETS[:77]) + b"\xff" * 4000, id="absurd length"),
    pytest.param(encode_pcapng(PACKETS[:78], "<")[:-10], id="cut pcapng"),
])
def test_damage_is_reported_by_packet_number_and_what_came_before_is_kept(halbach, command, expected, capture):
    assert "packet 78" in halbach.run(*command, halbach.write_capture(capture), status=1).stderr
    replay = halbach.replay(SETTINGS, capture, status=1)
    assert (replay.summary["received"], replay.packets()) == (77, expected[:77])


@pytest.mark.parametrize("link", [None, os.link, os.symlink], ids=["same name", "hard link", "symbolic link"])
def test_the_input_is_never_overwritten(halbach, command, link):
    source = output = halbach.write_capture(PACKETS)
    if link:
        output = halbach.new_path(".pcap")
        link(source, output)
    assert output.name in halbach.run(*command, source, "-o", output, status=1).stderr
    assert source.read_bytes() == encode_pcap(PACKETS)


@pytest.mark.parametrize("output", ["/dev/full", "no/such/folder.pcap"])
def test_an_output_that_cannot_be_written_is_a_failure(halbach, command, output):
    assert output in halbach.run(*command, halbach.write_capture(PACKETS), "-o", output, status=1).stderr


def test_memory_does_not_grow_with_the_capture(halbach, command):
    header = encode_pcap([])
    records = encode_pcap(spread(frames(flows(1000), ACK)))[len(header):]

    def peak_kibibytes(thousands):
        # GNU time reports the largest of the processes.
        result = halbach.run(*command, "-", "-o", os.devnull, input=header + records * thousands, text=False,
                             under=["time", "--format", "%M"])
        return int(result.stderr.split()[-1])

    assert peak_kibibytes(2000) < peak_kibibytes(200) + 4096
