"""A running balancer: rate and latency through memif, and AF_XDP beside the kernel. It needs hugepages."""

from __future__ import annotations

import contextlib
import itertools
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from halbach_bench import vpp
from halbach_bench.programs import built
from halbach_lab.hosts import Host, Site
from halbach_lab.lab import as_yaml

GRE_GROWTH, GATEWAY_MAC = 24, "02:00:00:00:00:03"
FLOWS = {"memif-1k": 1000, "memif-1m": 1 << 20}


class Result(NamedTuple):
    rate: int
    median: int
    tail: int


def offer(host: Host, port: str, flows: int, rate: int = 0, growth: int = GRE_GROWTH) -> Result:
    """From the first core allowed. The balancer has the last."""
    output = host.run(built("bench-load"), f"--lcores=0@{min(os.sched_getaffinity(0))}", "--no-pci", "--no-telemetry",
                      "--in-memory", "--single-file-segments", "-m64", f"--vdev={port}", "--", flows, rate, growth)
    return Result(*map(int, output.stdout.splitlines()[-1].split()))


def memif(folder: Path, role: str) -> str:
    return f"net_memif0,role={role},socket={folder}/memif,socket-abstract=no" + ",zero-copy=yes" * (role == "client")


def start_balancer(host: Host, port: str) -> None:
    host.environment["HALBACH_SOCKET"] = str(host.folder / "control.sock")
    path = host.folder / "halbach.yaml"
    path.write_text(as_yaml({
        "hash_key": "the key of every benchmark",
        "node": {"ports": [port], "source": "198.51.100.1", "gateway_mac": GATEWAY_MAC, "flows": 1 << 20,
                 "socket": "control.sock", "state": "state"},
        "services": {"web": {"listen": [f"tcp://{vpp.SERVICE[4]}:80"], "forward": "gre",
                             "backends": [str(vpp.BACKEND[4] + number) for number in range(100)]}}}))
    host.start("halbach", "run", "-c", path).wait_until(
        lambda: host.run("halbach", "services", status=None).returncode == 0, "the balancer to answer")


@contextlib.contextmanager
def swapping(host: Host) -> Iterator[list[float]]:
    """Reweights a backend 100 times a second, on the generator's core and ahead of it. Lists when."""
    done, times = threading.Event(), []

    def swap() -> None:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        start = time.monotonic()
        for count in itertools.takewhile(lambda count: not done.wait(start + count / 100 - time.monotonic()),
                                         itertools.count()):
            subprocess.run(["halbach", "backend", "weight", "web", str(vpp.BACKEND[4]), str(50 + count % 50)],
                           env=host.environment, stdout=subprocess.DEVNULL, check=True)
            times.append(time.monotonic())

    thread = threading.Thread(target=swap)
    thread.start()
    try:
        yield times
    finally:
        done.set()
        thread.join()


def latencies(when: str, result: Result) -> Iterator[tuple[str, float, str]]:
    yield f"round trip through memif, {when}: median", result.median / 1000, "µs"
    yield f"round trip through memif, {when}: 99.9th percentile", result.tail / 1000, "µs"


def peer_rate(flows: int) -> int:
    with vpp.running() as peer, contextlib.closing(Site()) as site:
        peer.ask(f"create memif socket id 1 filename {peer.folder}/memif")
        peer.ask("create interface memif id 0 socket-id 1 master")
        peer.balance("memif1/0", vpp.Scenario(flows))
        return offer(site.add_host("load"), memif(peer.folder, "client"), flows).rate


def through_memif() -> Iterator[tuple[str, float, str]]:
    for name, flows in FLOWS.items():
        with contextlib.closing(Site()) as site:
            host = site.add_host("balancer")
            client = memif(host.folder, "client")
            start_balancer(host, memif(host.folder, "server"))
            yield f"{name}, Halbach", (rate := offer(host, client, flows).rate) / 1e6, "Mpps"
            if flows > 1000:
                yield from latencies("idle (100 packets a second)", offer(host, client, flows, 100))
                yield from latencies("10,000 packets a second", offer(host, client, flows, 10000))
                yield from latencies("half load", offer(host, client, flows, rate // 2))
                with swapping(host) as times:
                    result = offer(host, client, flows, 10000)
                yield from latencies("10,000 packets a second and swaps", result)
                yield "swaps meanwhile", len(times) / (times[-1] - times[0]), "a second"
        if vpp.program:
            yield f"{name}, VPP", (peer := peer_rate(flows)) / 1e6, "Mpps"
            yield f"{name}, Halbach over VPP", rate / peer, "times"


def through_veth() -> Iterator[tuple[str, float, str]]:
    """The kernel only routes each packet back, and does so on the generator's core."""
    with contextlib.closing(Site()) as site:
        load, balancer = site.add_host("load"), site.add_host("balancer")
        load.ip(f"link add eth0 address {GATEWAY_MAC} type veth peer name eth0 address {vpp.OWN_MAC} "
                f"netns {balancer.namespace}", "link set eth0 up")
        balancer.sysctl("ipv4.ip_forward=1", *(f"ipv4.conf.{device}.{name}=0" for device in ("all", "eth0")
                                               for name in ("rp_filter", "send_redirects")))
        balancer.ip("address add 198.51.100.1/24 dev eth0", "link set eth0 up", "route add default via 198.51.100.2",
                    f"neighbour add 198.51.100.2 lladdr {GATEWAY_MAC} dev eth0")
        port = "net_af_xdp0,iface=eth0,busy_budget=0"
        yield "veth, the kernel's forwarding", offer(load, port, 1000, growth=0).rate / 1e6, "Mpps"
        start_balancer(balancer, "eth0")
        yield "veth, Halbach over AF_XDP", offer(load, port, 1000).rate / 1e6, "Mpps"


def measure() -> Iterator[tuple[str, float, str]]:
    yield from through_memif()
    yield from through_veth()
