"""The lab's hosts and links. Each network is a bridge in the router, and none leads out of the lab.

    client --- outside --- router --- lan --- balancers, backends
                             |------- second_lan --- balancers, with second_uplink
                             `------- far --- backends, with backends_behind_router
"""

from __future__ import annotations

import ipaddress
import json
from dataclasses import dataclass
from typing import NamedTuple

from halbach_lab.hosts import Host, LabError, Site, run, wait_for

VERSIONS = 4, 6
MOST_BALANCERS, MOST_BACKENDS = 8, 50
# A host has the same number on each of its networks.
ROUTER, FIRST_BALANCER, LAN_CLIENT, FIRST_BACKEND, ETCD, LAN_SERVICE, CLIENT = 1, 2, 10, 11, 70, 100, 7


class Subnet(NamedTuple):
    bridge: str
    prefixes: dict[int, str]

    def addresses(self, number: int) -> dict[int, str]:
        return {version: str(ipaddress.ip_network(prefix)[number]) for version, prefix in self.prefixes.items()}

    def assignments(self, number: int, device: str) -> list[str]:
        return [f"address add {address}/{self.prefixes[version].split('/')[1]} dev {device}" + " nodad" * (version == 6)
                for version, address in self.addresses(number).items()]


OUTSIDE = Subnet("outside", {4: "198.51.100.0/24", 6: "2001:db8:c::/64"})
LAN = Subnet("lan", {4: "192.0.2.0/25", 6: "2001:db8:a::/64"})
SECOND_LAN = Subnet("second_lan", {4: "192.0.2.128/26", 6: "2001:db8:b::/64"})
FAR = Subnet("far", {4: "192.0.2.192/26", 6: "2001:db8:d::/64"})
ROUTED_SERVICE = {4: "203.0.113.10", 6: "2001:db8:f::10"}
EVERYWHERE = {4: "0.0.0.0/0", 6: "::/0"}


@dataclass(frozen=True)
class Layout:
    backends: int = 3
    balancers: int = 1
    queues: int = 1  # of each balancer's links
    mtu: int = 1500  # of all networks but the outside
    second_uplink: bool = False  # eth1 on each balancer; routes then have both paths
    offloads: bool = False  # True leaves veth's defaults: balancers get unfinished checksums and oversized frames
    backends_behind_router: bool = False
    client_on_lan: bool = False  # and the service addresses too, so that they need announce: arp
    virtual_device: bool = False  # ports are net_af_packet devices, and a balancer's addresses are on TAP devices
    bgp: bool = False  # BIRD on the router and the balancers, and announce: route, in place of fixed routes
    pair: bool = False  # keepalived on the balancers, which are standby; only with client_on_lan
    etcd: bool = False  # a host for etcd, from which the balancers take their services


def tap_name(port: int) -> str:
    return f"halbach-tap{port}"


def mac_address(subnet: Subnet, number: int) -> str:
    return "02:00:" + ipaddress.ip_address(subnet.addresses(number)[4]).packed.hex(":")


def route(prefix: str, gateways: list[str]) -> str:
    return f"route replace {prefix} " + " ".join(f"nexthop via {gateway}" for gateway in gateways)


class Network:
    def __init__(self, site: Site, layout: Layout) -> None:
        if not (1 <= layout.balancers <= MOST_BALANCERS and 0 <= layout.backends <= MOST_BACKENDS):
            raise LabError(f"a lab has 1 to {MOST_BALANCERS} balancers and up to {MOST_BACKENDS} backends")
        if layout.bgp and (layout.client_on_lan or layout.second_uplink):
            raise LabError("a lab with BGP has its client behind the router, and one uplink for each balancer")
        self.site, self.layout = site, layout
        self.service = LAN.addresses(LAN_SERVICE) if layout.client_on_lan else ROUTED_SERVICE
        self.uplinks = [LAN, SECOND_LAN] if layout.second_uplink else [LAN]
        self._bridges: list[Subnet] = []
        self.router = self._add_host("router")
        self.router.address = LAN.addresses(ROUTER)
        self.router.sysctl("ipv4.ip_forward=1", "ipv6.conf.all.forwarding=1", "ipv4.conf.all.send_redirects=0",
                           "ipv4.conf.default.send_redirects=0")
        self.client = self._add_host("client")
        self._connect(self.client, *(([LAN], LAN_CLIENT) if layout.client_on_lan else ([OUTSIDE], CLIENT)))
        self.balancers = [self._add_balancer(index) for index in range(layout.balancers)]
        self.backends = [self._add_backend(index) for index in range(layout.backends)]
        if layout.etcd:
            self.etcd = self._add_host("etcd")
            self._connect(self.etcd, [LAN], ETCD)
        if not layout.client_on_lan and not layout.bgp:
            self.route_service(self.balancers)
        for host in site.hosts:
            wait_for(lambda: self._links_are_up(host), f"the links of {host.name}")

    def route_service(self, balancers: list[Host], uplinks: list[Subnet] | None = None) -> None:
        """Has the router spread the service addresses over these balancers, by all their uplinks or by these."""
        numbers = [FIRST_BALANCER + self.balancers.index(balancer) for balancer in balancers]
        self.router.ip(*(route(address, [subnet.addresses(number)[version] for number in numbers
                                         for subnet in uplinks or self.uplinks])
                         for version, address in self.service.items()))

    def _add_host(self, name: str) -> Host:
        host = self.site.add_host(name)
        # A new namespace copies IPv4 settings from the machine's own, so those that matter are all spelt out.
        host.sysctl("ipv4.ip_forward=0", *(f"ipv{version}.fib_multipath_hash_policy=1" for version in VERSIONS))
        for devices in "all", "default":
            host.sysctl(*(f"ipv4.conf.{devices}.{name}=0" for name in ("rp_filter", "arp_ignore", "arp_announce")),
                        *(f"ipv{version}.conf.{devices}.ignore_routes_with_linkdown=1" for version in VERSIONS),
                        f"ipv6.conf.{devices}.accept_dad=0")
        host.ip("link set lo up")
        return host

    def _add_balancer(self, index: int) -> Host:
        balancer = self._add_host(f"balancer-{index + 1}")
        self._connect(balancer, self.uplinks, FIRST_BALANCER + index, self.layout.queues, self.layout.virtual_device)
        if not self.layout.offloads:
            for port in balancer.router_ports:
                self.router.run("ethtool", "-K", port, "tx", "off")
        return balancer

    def _add_backend(self, index: int) -> Host:
        backend = self._add_host(f"backend-{index + 1}")
        backend.sysctl("ipv4.conf.all.rp_filter=1", "ipv4.conf.default.rp_filter=1")
        self._connect(backend, [FAR if self.layout.backends_behind_router else LAN], FIRST_BACKEND + index)
        return backend

    def _connect(self, host: Host, subnets: list[Subnet], number: int, queues: int = 1, tap: bool = False) -> None:
        for index, subnet in enumerate(subnets):
            device, port, mac = f"eth{index}", f"{host.name}-{index}", mac_address(subnet, number)
            mtu = 1500 if subnet == OUTSIDE else self.layout.mtu
            shape = f"mtu {mtu} numrxqueues {queues} numtxqueues {queues}"
            if subnet not in self._bridges:
                self._bridges.append(subnet)
                self.router.ip(f"link add {subnet.bridge} address {mac_address(subnet, ROUTER)} mtu {mtu} up "
                               "type bridge mcast_snooping 0", *subnet.assignments(ROUTER, subnet.bridge))
            self.router.ip(f"link add {port} {shape} master {subnet.bridge} up "
                           f"type veth peer name {device} address {mac} {shape} netns {host.namespace}")
            host.router_ports.append(port)
            if tap:
                # The kernel sees what a packet socket sees, and must take no notice of it, as if DPDK had the NIC.
                host.sysctl(f"ipv6.conf.{device}.disable_ipv6=1", f"ipv4.conf.{device}.rp_filter=1")
                host.ip(f"link set {device} arp off up", f"tuntap add {tap_name(index)} mode tap")
                device = tap_name(index)
            host.ip(f"link set {device} address {mac} mtu {mtu} up", *subnet.assignments(number, device))
        host.address = subnets[0].addresses(number)
        host.ip(*(route(EVERYWHERE[version], [subnet.addresses(ROUTER)[version] for subnet in subnets])
                  for version in VERSIONS))

    @staticmethod
    def _links_are_up(host: Host) -> bool:
        """The kernel notices a carrier a little later, and drops frames until then."""
        links = json.loads(run("ip", "-netns", host.namespace, "-json", "-details", "link").stdout)
        return all(link["operstate"] == "UP" for link in links
                   if link.get("linkinfo", {}).get("info_kind") in ("veth", "bridge"))
