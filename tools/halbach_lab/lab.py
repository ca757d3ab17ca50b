"""The lab: the network, and what runs on it.

    with open_lab(Layout(backends=2)) as lab:
        lab.start_backends()
        lab.start_balancer(lab.balancers[0])
        lab.client.run("curl", lab.url())
"""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from halbach_lab import bgp, etcd, vrrp
from halbach_lab.hosts import Host, Process, Site, wait_for
from halbach_lab.network import FAR, LAN, SECOND_LAN, Layout, Network, tap_name

SERVER = Path(__file__).with_name("server.py")
SENDERS = [prefix for subnet in (LAN, SECOND_LAN, FAR) for prefix in subnet.prefixes.values()]

Settings = dict[str, Any]


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def as_yaml(settings: Settings, indent: str = "") -> str:
    """JSON would do, but this is easier to edit."""
    return "".join(f"{indent}{key}:\n{as_yaml(value, indent + '  ')}" if value and isinstance(value, dict)
                   else f"{indent}{key}: {json.dumps(value)}\n" for key, value in settings.items())


class Lab(Network):
    def __init__(self, site: Site, layout: Layout) -> None:
        super().__init__(site, layout)
        for balancer in self.balancers:
            balancer.environment["HALBACH_SOCKET"] = str(balancer.folder / "control.sock")
        self.services_file = site.folder / "services.yaml"
        self._companions: dict[Host, Process] = {}  # what runs on a balancer beside Halbach
        if layout.bgp:
            bgp.start_on_router(self.router, self.balancers)
        if layout.etcd:
            self.etcd_process = etcd.start(self.etcd)

    def url(self, path: str = "/", version: int = 4) -> str:
        return f"http://{bracketed(self.service[version])}{path}"

    def backend_options(self) -> list[str]:
        """For `halbach-backend up`."""
        return ["--device=eth0", *(f"--address={address}" for address in self.service.values()),
                *(f"--from={prefix}" for prefix in SENDERS)]

    def start_backends(self, *options: str) -> None:
        """On each backend: `halbach-backend up`, with these further options, and server.py."""
        for backend in self.backends:
            backend.run("halbach-backend", "up", *self.backend_options(), *options)
        self.start_servers(self.backends)

    def start_servers(self, backends: list[Host]) -> None:
        servers = [backend.start(sys.executable, "-I", SERVER, backend.name, *self.service.values())
                   for backend in backends]
        for server in servers:
            server.wait_until(lambda: "ready" in server.log.read_text(), "the server to listen")

    def configuration(self, balancer: Host, version: int = 4, **service: Any) -> Settings:
        """One service, web, on every port of the service addresses. version is that of the backends' addresses."""
        ports = [f"net_af_packet{index},iface=eth{index},qpairs={self.layout.queues}" if self.layout.virtual_device
                 else f"eth{index}" for index in range(len(self.uplinks))]
        node: Settings = {"ports": ports, "socket": balancer.environment["HALBACH_SOCKET"],
                          "state": str(balancer.folder / "state")}
        if self.layout.client_on_lan:
            node["announce"] = "arp"
        if self.layout.bgp:
            node["announce"] = "route"
        if self.layout.pair:
            node["standby"] = True
        if self.layout.etcd:
            node["etcd"] = {"endpoints": [etcd.endpoint(self.etcd)], "name": balancer.name}
        web = {"listen": [f"any://{bracketed(address)}" for address in self.service.values()],
               "backends": [{"name": backend.name, "address": backend.address[version]} for backend in self.backends]}
        return {"hash_key": "a key for the lab, and no secret", "node": node, "services": {"web": {**web, **service}}}

    def write_configuration(self, balancer: Host, configuration: Settings) -> Path:
        path = balancer.folder / "halbach.yaml"
        path.write_text(as_yaml(configuration))
        return path

    def start_balancer(self, balancer: Host, configuration: Settings | None = None) -> Process:
        """Returns once it is ready. balancer.run("halbach", ...) then speaks to it."""
        path = self.write_configuration(balancer, configuration or self.configuration(balancer))
        self.router.ip(*(f"link set {port} up" for port in balancer.router_ports))
        if self.layout.bgp and balancer not in self._companions:
            self._companions[balancer] = bgp.start_on_balancer(balancer)
        if self.layout.pair and balancer not in self._companions:
            interface = tap_name(0) if self.layout.virtual_device else "eth0"
            self._companions[balancer] = vrrp.start_on_balancer(balancer, interface)
        process = balancer.start("halbach", "run", "-c", path)
        process.wait_until(lambda: balancer.run("halbach", "status", status=None).returncode == 0,
                           "'halbach status' to succeed")
        return process

    def start_fleet(self) -> list[Process]:
        """All the balancers, with no services in their own files. Those are in services.yaml, which is applied."""
        processes = []
        for balancer in self.balancers:
            configuration = self.configuration(balancer)
            self.services_file.write_text(as_yaml({"services": configuration.pop("services")}))
            processes.append(self.start_balancer(balancer, configuration))
        self.balancers[0].run("halbach", "fleet", "apply", self.services_file)
        return processes

    def kill_balancer(self, balancer: Host) -> None:
        """As a power cut would: it tells nobody. start_balancer() brings it back, with its stored state."""
        self.router.ip(*(f"link set {port} down" for port in balancer.router_ports))
        balancer.kill_all()
        self._companions.pop(balancer, None)

    def routed(self, version: int = 4, service: dict[int, str] | None = None) -> list[Host]:
        """The balancers that the router spreads the service address over."""
        gateways = bgp.gateways(self.router, version, (service or self.service)[version])
        return [balancer for balancer in self.balancers if balancer.address[version] in gateways]

    def await_routes(self, balancers: list[Host], service: dict[int, str] | None = None) -> None:
        """Returns once the router spreads both service addresses over exactly these."""
        wait_for(lambda: all(set(self.routed(version, service)) == set(balancers) for version in self.service),
                 f"routes by {[balancer.name for balancer in balancers]}")


@contextlib.contextmanager
def open_lab(layout: Layout = Layout()) -> Iterator[Lab]:
    """Builds the network, with no balancer or backend running, and clears everything away afterwards. It needs root."""
    with contextlib.closing(Site()) as site:
        yield Lab(site, layout)
