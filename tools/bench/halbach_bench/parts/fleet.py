"""How soon a router drops a balancer that has failed, and how soon a change is live on a fleet of three."""

from __future__ import annotations

import json
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator

from halbach_lab.hosts import run
from halbach_lab.lab import Lab, open_lab
from halbach_lab.network import Layout

FAILURES, CHANGES = 3, 11


def time_withdrawal(lab: Lab, fail: Callable[[], object]) -> float:
    """Of the first balancer's routes of both families, in milliseconds. Looking for it takes about 10 of them."""
    lab.await_routes(lab.balancers)
    began = time.monotonic()
    fail()
    lab.await_routes(lab.balancers[1:])
    return 1000 * (time.monotonic() - began)


def time_failures(lab: Lab) -> Iterator[tuple[str, float]]:
    host = lab.balancers[0]

    def signal_dataplane(number: signal.Signals) -> Callable[[], None]:
        process = json.loads(host.run("halbach", "status", "--json").stdout)["pids"]["dataplane"]
        return lambda: os.kill(process, number)

    def start() -> None:
        lab.start_balancer(host, {key: value for key, value in lab.configuration(host).items() if key != "services"})

    resume = signal_dataplane(signal.SIGCONT)
    yield "its data plane hangs", time_withdrawal(lab, signal_dataplane(signal.SIGSTOP))
    resume()
    lab.await_routes(lab.balancers)
    yield "its data plane is killed", time_withdrawal(lab, signal_dataplane(signal.SIGKILL))
    yield "`halbach run` is killed", time_withdrawal(lab, host.processes[-1].kill)
    host.processes[-1].wait()
    start()
    yield "it loses its power (BFD)", time_withdrawal(lab, lambda: lab.kill_balancer(host))
    start()


def time_apply(lab: Lab, services: int, weight: int) -> float:
    """The command returns once every balancer has said that the change is live."""
    host = lab.balancers[0]
    web = lab.configuration(host)["services"]["web"]
    others = {f"other-{number}": {"listen": f"tcp://203.0.113.11:{number}", "backends": web["backends"][1:]}
              for number in range(1, services)}
    web["backends"][0]["weight"] = weight
    lab.services_file.write_text(json.dumps({"services": {"web": web, **others}}))
    began = time.monotonic()
    done = run("halbach", "fleet", "apply", lab.services_file, "--json", environment=host.environment)
    answer = json.loads(done.stdout)
    assert answer["changed"] and answer["balancers"] == len(lab.balancers)
    return 1000 * (time.monotonic() - began)


def measure() -> Iterator[tuple[str, float, str]]:
    with open_lab(Layout(balancers=3, backends=10, bgp=True, etcd=True)) as lab:
        lab.start_fleet()
        rounds = [dict(time_failures(lab)) for _ in range(FAILURES)]
        for failure in rounds[0]:
            yield f"route gone from the router when {failure}, worst", max(times[failure] for times in rounds), "ms"
        lab.await_routes(lab.balancers)
        for services in 1, 1000:
            time_apply(lab, services, 1)
            times = [time_apply(lab, services, weight) for weight in range(2, 2 + CHANGES)]
            yield f"`fleet apply` of {services:,} services live on all, median", statistics.median(times), "ms"
            yield f"`fleet apply` of {services:,} services live on all, worst", max(times), "ms"
