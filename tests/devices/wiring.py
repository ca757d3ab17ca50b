"""A balancer whose link to the LAN a test builds itself, and the traffic that every such link must carry."""

from __future__ import annotations

import errno
import hashlib
import random
import socket

from halbach_lab.hosts import wait_for
from halbach_lab.lab import Lab
from halbach_lab.network import EVERYWHERE, FIRST_BALANCER, LAN, ROUTER, VERSIONS, route
from halbach_lab.server import ECHO_PORT, HTTP_PORT
from live import Balancer, echo_once

BODY = random.Random(1).randbytes(30_000)
IP_MTU_DISCOVER, IP_PMTUDISC_PROBE = 10, 3


def check_traffic(lab: Lab) -> set[str]:
    """An upload in full-size segments and a datagram, by each IP version. Returns the backends that answered."""
    names = set()
    for version in VERSIONS:
        with lab.client.connect(lab.service[version], HTTP_PORT) as connection:
            connection.sendall(b"PUT / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % len(BODY) + BODY)
            name, size, digest = connection.makefile().read().split()[-3:]
        assert (size, digest) == (str(len(BODY)), hashlib.sha256(BODY).hexdigest())
        names |= {name, echo_once(lab, version, socket.SOCK_DGRAM)}
    return names


def is_told_too_big(lab: Lab) -> bool:
    """Whether the balancer's own ICMP reply reaches the client."""
    with lab.client.connect(lab.service[4], ECHO_PORT, socket.SOCK_DGRAM) as flow:
        flow.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE)
        flow.send(bytes(1500 - 20 - 8))
        try:
            flow.recv(1)
        except OSError as error:
            return error.errno == errno.EMSGSIZE
    return False


class Machine(Balancer):
    def __init__(self, lab: Lab, number: int) -> None:
        super().__init__(lab, number, check={"type": "tcp", "port": HTTP_PORT, "interval": "3s", "timeout": "3s"})
        self.number = FIRST_BALANCER + number
        self.node["flows"] = 10_000
        self.host.ip("link delete eth0")
        self.host.router_ports.clear()
        lab.route_service([self.host])

    def close(self) -> None:
        for process in self.host.processes:
            print(process.log.read_text())
        self.host.kill_all()

    def add_cable(self, near: str) -> str:
        """A veth, whose far end is returned. Tags are in its frames, as on a wire."""
        far = f"{near}-{self.number}"
        self.lab.router.ip(f"link add {far} type veth peer name {near} netns {self.host.namespace}")
        self.lab.router.run("ethtool", "-K", far, "txvlan", "off")
        return far

    def plug(self, near: str, far: str) -> None:
        """near is the balancer's device, and far the router's."""
        self.lab.router.ip(f"link set {far} master {LAN.bridge} up")
        self.host.ip(f"link set {near} up", *LAN.assignments(self.number, near),
                     *(route(EVERYWHERE[version], [LAN.addresses(ROUTER)[version]]) for version in VERSIONS))

    def move_to_vlan(self, near: str, far: str) -> None:
        """From then on an untagged frame leads nowhere, either way."""
        self.lab.router.ip(f"link set {far} nomaster", f"link add link {far} name {far}.100 type vlan id 100")
        self.host.ip(f"address flush dev {near} scope global", f"link add link {near} name tagged type vlan id 100")
        self.plug("tagged", f"{far}.100")
        self.await_service()

    def await_service(self) -> None:
        """A datagram that is sent before this is lost for good."""
        def answers() -> bool:
            try:
                return all(echo_once(self.lab, version) for version in VERSIONS)
            except OSError:  # the router says so while it cannot resolve the balancer
                return False
        wait_for(lambda: all(backend["state"] == "up" for backend in self.json("backends")["web"].values()),
                 "the backends to be up")
        wait_for(answers, "the service to answer")

    def port(self) -> dict[str, object]:
        ports: list[dict[str, object]] = self.status()["ports"]
        assert len(ports) == 1
        return ports[0]
