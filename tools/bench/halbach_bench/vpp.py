"""Sets up an existing VPP's lb plugin for the scenarios of `halbach bench`. It needs 1,200 hugepages of 2 MB."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import statistics
import time
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from halbach_lab.hosts import Host, LabError, Site

program: Path | None = None


class Scenario(NamedTuple):
    flows: int
    services: int = 1
    version: int = 4


SCENARIOS = {"flows-1k": Scenario(1000), "flows-1m": Scenario(1 << 20), "new-flows": Scenario(1 << 31),
             "services-1k": Scenario(1 << 20, 1000), "ipv6-1m": Scenario(1 << 20, version=6)}
SERVICE = {4: ip_address("198.18.0.0"), 6: ip_address("2001:db8:f::10")}
BACKEND = {4: ip_address("10.0.0.1"), 6: ip_address("2001:db8:b::1")}
CLIENT = {4: ip_address("32.0.0.0"), 6: ip_address("2001:db8:c::1")}
OWN_MAC, PROMPT = "02:00:00:00:00:01", b"vpp# "


class Vpp:
    """On the last core allowed, where `halbach bench` runs."""

    def __init__(self, host: Host, console: socket.socket) -> None:
        assert program
        self.folder, self.console = host.folder, console
        plugins = next(program.parents[1].glob("lib/**/vpp_plugins"))
        process = host.start(program, *f"""
            unix {{ nodaemon cli-no-banner cli-no-pager cli-listen {self.folder}/cli runtime-dir {self.folder} }}
            api-segment {{ prefix {host.namespace} }} plugins {{ path {plugins} }}
            cpu {{ main-core {max(os.sched_getaffinity(0))} }}
            memory {{ main-heap-size 2G main-heap-page-size default-hugepage }}""".split())
        process.wait_until(lambda: not console.connect_ex(f"{self.folder}/cli"), "VPP's console")
        # It speaks telnet, and holds back its prompt until it is told the terminal's type.
        console.sendall(bytes([255, 250, 24, 0]) + b"dumb" + bytes([255, 240]))
        self.read()

    def read(self) -> str:
        answer = b""
        while not answer.endswith(PROMPT):
            if not (more := self.console.recv(1 << 16)):
                raise LabError("VPP ended")
            answer += more
        return answer.decode(errors="replace")

    def ask(self, command: str) -> str:
        self.console.sendall(f"{command}\n".encode())
        return self.read()

    def address(self, port: str, *addresses: str) -> None:
        self.ask(f"set interface mac address {port} {OWN_MAC}")
        for address in addresses:
            self.ask(f"set interface ip address {port} {address}")
        self.ask(f"set interface state {port} up")

    def balance(self, port: str, scenario: Scenario) -> None:
        """Every backend is behind a gateway on this port."""
        version = scenario.version
        self.address(port, "198.51.100.1/24", "2001:db8:1::1/64")
        for gateway, backends in ("198.51.100.2", "10.0.0.0/8"), ("2001:db8:1::2", "2001:db8:b::/48"):
            self.ask(f"set ip neighbor {port} {gateway} 02:00:00:00:00:02 static")
            self.ask(f"ip route add {backends} via {gateway} {port}")
        self.ask("lb conf ip4-src-address 198.51.100.1 ip6-src-address 2001:db8:1::1 buckets 1048576 timeout 40")
        pool = " ".join(str(BACKEND[version] + number) for number in range(100 if scenario.services == 1 else 10))
        for number in range(scenario.services):
            service = f"{SERVICE[version] + number}/{SERVICE[version].max_prefixlen} protocol tcp port 80"
            self.ask(f"lb vip {service} encap gre{version} new_len 65536")
            self.ask(f"lb as {service} {pool}")

    def generate(self, scenario: Scenario) -> None:
        """Its generator cannot count through IPv6 addresses, so there each of a few clients uses all ports."""
        client, service = CLIENT[scenario.version], SERVICE[scenario.version]
        if scenario.version == 4:
            last_client = client + scenario.flows // scenario.services * scenario.services - 1
            size, flows = 60, [f"{client} - {last_client} -> {service} - {service + scenario.services - 1} TCP: 40000"]
        else:
            size, flows = 80, [f"{client + n} -> {service} TCP: 0 - 65535" for n in range(scenario.flows >> 16)]
        for number, flow in enumerate(flows):
            self.ask(f"packet-generator new {{ name stream{number} limit 0 size {size}-{size} interface pg0 "
                     f"node ethernet-input data {{ IP{scenario.version}: 02:00:00:00:00:03 -> {OWN_MAC} "
                     f"TCP: {flow} -> 80 incrementing 6 }} }}")
        self.ask("packet-generator enable")

    def cycles_a_packet(self) -> float:
        """Over one second, by its own clocks, in every node but those that make the packets and take them away."""
        self.ask("clear runtime")
        time.sleep(1)
        nodes = {name: (int(packets), float(cycles)) for name, packets, cycles in re.findall(
            r"^(\S+)\s+(?:active|polling)\s+\d+\s+(\d+)\s+\d+\s+(\S+)", self.ask("show runtime"), re.MULTILINE)}
        made, sent, _ = (nodes.pop(name, (0, 0))[0] for name in ("pg-input", "pg1-output", "pg1-tx"))
        if not sent > 0.99 * made:
            raise LabError(f"VPP forwarded {sent} of {made} packets")
        return sum(cycles for packets, cycles in nodes.values() if packets > 1000)


@contextlib.contextmanager
def running() -> Iterator[Vpp]:
    with contextlib.closing(Site()) as site, socket.socket(socket.AF_UNIX) as console:
        yield Vpp(site.add_host("vpp"), console)


def nanoseconds_a_packet(scenario: Scenario) -> float:
    with running() as vpp:
        for port in "pg0", "pg1":
            vpp.ask(f"create packet-generator interface {port}")
        vpp.address("pg0", "192.0.2.1/24", "2001:db8:2::1/64")
        vpp.balance("pg1", scenario)
        vpp.generate(scenario)
        gigahertz = float(re.findall(r"Base frequency:\s+([\d.]+)", vpp.ask("show cpu"))[0])
        time.sleep(1)
        return statistics.median(vpp.cycles_a_packet() for _ in range(5)) / gigahertz
