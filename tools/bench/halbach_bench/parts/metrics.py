"""A scrape of 1,000 services with 10 backends each, and what scrapes, trace and capture take from forwarding."""

from __future__ import annotations

import signal
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from daemon_rig import Daemon
from scraping import METRICS, fetch
from support.captures import spread
from support.configuration import SERVICE
from support.packets import Flow

SERVICES, ROUNDS, SECONDS = 1000, 5, 0.6
Rate = tuple[float, float]  # Mpps, and the worker's CPU time for a packet
COMMANDS = {
    "a trace of another client": ("trace", "192.0.2.99"),
    "a capture whose filter passes none": ("capture", "tcp port 443", "-w", "/dev/null"),
    "a capture of the dropped": ("capture", "--dropped", "-w", "/dev/null"),
    "a capture of all": ("capture", "-w", "/dev/null"),
}


def scrape(daemon: Daemon) -> float:
    start = time.perf_counter()
    assert fetch(daemon.host, "/metrics")[0] == 200
    return 1000 * (time.perf_counter() - start)


def rate(daemon: Daemon, meanwhile: Callable[[], object] = lambda: None) -> Rate:
    def count() -> tuple[float, float, float]:
        """The worker is the thread that has run the longest."""
        status, now = daemon.status(), time.monotonic()
        threads = Path(f"/proc/{status['pids']['dataplane']}/task").glob("*/schedstat")
        return status["forwarded"], now, max(int(path.read_text().split()[0]) for path in threads)

    before = count()
    while time.monotonic() < before[1] + SECONDS:
        meanwhile()
        time.sleep(0.1)
    packets, seconds, running = (now - then for now, then in zip(count(), before))
    return packets / seconds / 1e6, running / packets


def rate_under(daemon: Daemon, command: tuple[str, ...], stalled: bool = False) -> Rate:
    daemon.host.environment.update(daemon.environment)
    process = daemon.host.start("halbach", *command)
    process.wait_until(lambda: "Ctrl-C" in process.log.read_text(), "it to begin")
    if stalled:
        process.send_signal(signal.SIGSTOP)
    measured = rate(daemon)
    process.kill()
    process.wait()
    return measured


def measure() -> Iterator[tuple[str, float, str]]:
    with Daemon.alone() as daemon:
        # A port that never runs dry, so the worker is saturated.
        flows = [Flow("udp", "198.51.100.7", 1024 + number, SERVICE[4], 1 + number) for number in range(SERVICES)]
        capture = daemon.write_capture(spread(map(Flow.frame, flows)))
        daemon.node.update(ports=[f"net_pcap0,rx_pcap={capture},infinite_rx=1"], metrics=METRICS, flows=1_000_000)
        daemon.host.ip("link set lo up")
        daemon.configuration["services"] = {
            f"service-{number}": {"listen": f"udp://{SERVICE[4]}:{1 + number}", "slow_start": "1s",
                                  "backends": [f"198.51.100.{10 + each}" for each in range(10)]}
            for number in range(SERVICES)}
        daemon.start()
        times = [scrape(daemon) for _ in range(30)]
        yield "a scrape, with all weight factors: median", statistics.median(times), "ms"
        yield "a scrape: slowest of 30", max(times), "ms"
        yield "a scrape: size", len(fetch(daemon.host, "/metrics")[1]) / 1e6, "MB"

        rates: dict[str, list[Rate]] = {}
        for _ in range(ROUNDS):
            rates.setdefault("nothing", []).append(rate(daemon))
            rates.setdefault("a scrape after each 100 ms", []).append(rate(daemon, lambda: scrape(daemon)))
            for name, command in COMMANDS.items():
                rates.setdefault(name, []).append(rate_under(daemon, command))
            rates.setdefault("a capture of all that is not read", []).append(
                rate_under(daemon, COMMANDS["a capture of all"], stalled=True))
        for name, values in rates.items():
            for unit, column in zip(("Mpps", "CPU ns a packet"), zip(*values)):
                yield f"one worker on a pcap port, beside {name}", statistics.median(column), unit
