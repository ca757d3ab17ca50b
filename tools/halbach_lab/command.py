"""The command line of tools/lab."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from halbach_lab.hosts import STOPPING_SIGNALS, LabError, Process
from halbach_lab.lab import Lab, open_lab
from halbach_lab.network import Layout

BUILT = Path(__file__).resolve().parents[2] / "build/prefix/bin"
CURES = {"ip": "install iproute2", "ethtool": "install ethtool", "halbach-backend": "tools/demo builds it",
         "halbach": "tools/demo builds it"}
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
    return parser.parse_args()


def check_machine(with_halbach: bool) -> None:
    if os.geteuid() != 0:
        raise LabError("network namespaces need root; run it with sudo")
    os.environ["PATH"] += f"{os.pathsep}{BUILT}"
    for program, cure in CURES.items():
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
    for backend in lab.backends[:1]:
        lines += [f"  {found('halbach')} backend drain web {backend.name}",
                  f"  {shlex.join(backend.command())} {found('halbach-backend')} status"]
    return "\n".join([*lines, "", "Ctrl-C clears it all away."])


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
        check_machine(with_halbach)
        with open_lab(Layout(**{name: getattr(arguments, name) for name in LAYOUT_HELP})) as lab:
            lab.start_backends()
            balancers = [lab.start_balancer(balancer) for balancer in lab.balancers if with_halbach]
            print(advice(lab, with_halbach), flush=True)
            watch(balancers)
    except KeyboardInterrupt:
        pass
    except (LabError, OSError, subprocess.TimeoutExpired) as error:
        print(f"lab: {error}".rstrip(), file=sys.stderr)
        return 1
    return 0
