"""The command line of tools/lab."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from halbach_lab.hosts import STOPPING_SIGNALS, LabError, Process, wait_for
from halbach_lab.lab import Lab, open_lab
from halbach_lab.network import Layout

BUILT = Path(__file__).resolve().parents[2] / "build/prefix/bin"
CURES = {"ip": "install iproute2", "ethtool": "install ethtool", "halbach-backend": "tools/demo builds it",
         "halbach": "tools/demo builds it"}
DAEMONS = {"bgp": ("bird", "bird2"), "pair": ("keepalived", "keepalived"), "etcd": ("etcd", "etcd-server")}
LAYOUT_HELP = {
    "backends": "how many backends",
    "balancers": "how many balancers",
    "queues": "queues of each balancer's link",
    "mtu": "MTU between the router, balancers and backends",
    "second_uplink": "give each balancer two links to the router",
    "offloads": "leave veth's checksum and segmentation offloads on",
    "backends_behind_router": "put the backends on a network of their own",
    "client_on_lan": "put the client and the service addresses on the balancers' LAN",
    "virtual_device": "use DPDK's net_af_packet driver and a TAP device instead of AF_XDP",
    "bgp": "announce the service addresses to the router with BIRD",
    "pair": "two balancers on the client's LAN, of which keepalived elects one",
    "etcd": "keep the services in etcd, for `halbach fleet`",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Builds a client, a router, balancers and backends in network namespaces that lead nowhere else, "
                    "starts Halbach there, and says what to try. Ctrl-C clears it all away. It needs root.",
        epilog="Example: sudo tools/lab --backends 5 --balancers 2")
    for name, meaning in LAYOUT_HELP.items():
        option, default = "--" + name.replace("_", "-"), getattr(Layout, name)
        if default is False:
            parser.add_argument(option, action="store_true", help=meaning)
        else:
            parser.add_argument(option, type=int, default=default, metavar="N", help=f"{meaning} ({default})")
    parser.add_argument("--no-halbach", action="store_true", help="start the backends, but no balancer")
    arguments = parser.parse_args()
    if arguments.pair:
        arguments.balancers, arguments.client_on_lan = max(arguments.balancers, 2), True
    return arguments


def check_machine(layout: Layout, with_halbach: bool) -> None:
    if os.geteuid() != 0:
        raise LabError("network namespaces need root; run it with sudo")
    os.environ["PATH"] += f"{os.pathsep}{BUILT}"
    daemons = {program: f"install {package}" for option, (program, package) in DAEMONS.items()
               if getattr(layout, option)}
    for program, cure in {**CURES, **daemons}.items():
        if not shutil.which(program) and (with_halbach or program != "halbach"):
            raise LabError(f"{program} is not on PATH; {cure}")


def advice(lab: Lab, with_halbach: bool) -> str:
    def found(program: str) -> str:
        return shlex.quote(shutil.which(program) or program)

    balancer = lab.balancers[0]
    curl = shlex.join(lab.client.command("curl", "--noproxy", "*"))
    lines = [f"The lab is up. Its configuration and logs are in {lab.site.folder}.", "",
             *(f"  {host.namespace:28} {host.address[4]:14} {host.address[6]}" for host in lab.site.hosts),
             f"  {'the service':28} {lab.service[4]:14} {lab.service[6]}", "",
             "Try these as root, in another terminal:", "",
             f"  export HALBACH_SOCKET={balancer.environment['HALBACH_SOCKET']}"]
    if not with_halbach:
        path = lab.write_configuration(balancer, lab.configuration(balancer))
        lines.append(f"  {shlex.join(balancer.command())} {found('halbach')} run -c {path} &")
    lines += [f"  {curl} {shlex.quote(lab.url(version=version))}" for version in lab.service]
    lines.append(f"  {found('halbach')} backends")
    if lab.layout.bgp:
        lines.append(f"  ip -netns {lab.router.namespace} route show {lab.service[4]}")
    if lab.layout.etcd and with_halbach:
        lines += [f"  {found('halbach')} fleet status", f"  {found('halbach')} fleet apply {lab.services_file}"]
    for backend in lab.backends[:1]:
        lines += [f"  {found('halbach')} backend drain web {backend.name}",
                  f"  {shlex.join(backend.command())} {found('halbach-backend')} status"]
    return "\n".join([*lines, "", "Ctrl-C clears it all away."])


def start_balancers(lab: Lab) -> list[Process]:
    """Returns once the client can reach the service."""
    processes = lab.start_fleet() if lab.layout.etcd else [lab.start_balancer(balancer) for balancer in lab.balancers]
    if lab.layout.bgp and lab.backends:
        lab.await_routes(lab.balancers)
    if lab.layout.pair:
        wait_for(lambda: any(json.loads(balancer.run("halbach", "status", "--json").stdout)["serve"]
                             for balancer in lab.balancers), "keepalived to elect a balancer")
    return processes


def watch(balancers: list[Process]) -> None:
    """Returns on a signal to stop. A balancer that ends is reported, but may be part of an experiment."""
    awaited = {*STOPPING_SIGNALS, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    while signal.sigwait(awaited) == signal.SIGCHLD:
        for ended in [process for process in balancers if process.poll() is not None]:
            balancers.remove(ended)
            print(f"halbach run exited with {ended.returncode}; see {ended.log}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    with_halbach = not arguments.no_halbach
    for number in STOPPING_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        layout = Layout(**{name: getattr(arguments, name) for name in LAYOUT_HELP})
        check_machine(layout, with_halbach)
        with open_lab(layout) as lab:
            lab.start_backends()
            balancers = start_balancers(lab) if with_halbach else []
            print(advice(lab, with_halbach), flush=True)
            watch(balancers)
    except KeyboardInterrupt:
        pass
    except (LabError, OSError, subprocess.TimeoutExpired) as error:
        print(f"lab: {error}".rstrip(), file=sys.stderr)
        return 1
    return 0
