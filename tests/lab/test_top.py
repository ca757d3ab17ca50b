"""top, in a real terminal, on a balancer whose port plays a capture over and over."""

import contextlib
import re
import shlex

import pytest

from daemon_rig import Daemon
from halbach_lab.hosts import LabError, run, wait_for
from scraping import METRICS, Scrape
from support.captures import spread
from support.configuration import SERVICE
from support.packets import Flow

ODD = "日本語 %s%n " + "long" * 20
CLIENT = "198.51.100.7"


class Terminal:
    def __init__(self, daemon, *arguments):
        self.daemon = daemon
        command = shlex.join(["halbach", "top", "--interval", "200ms", *arguments])
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, f"{command}; echo exit $?; read line")

    def tmux(self, *arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.daemon.folder / "tmux", *arguments,
                   environment={**self.daemon.environment, "SHELL": "/bin/sh"}).stdout

    def close(self):
        self.tmux("kill-server")

    def shows(self, *patterns):
        def look():
            self.screen = self.tmux("capture-pane", "-p")
            return all(re.search(pattern, self.screen, re.MULTILINE) for pattern in patterns)

        try:
            wait_for(look, f"the screen to show {patterns}")
        except LabError as error:
            pytest.fail(f"{error}:\n{self.screen}")


@pytest.fixture(scope="module")
def daemon(root):
    """Of every 10 packets, 6 are for web, 3 for the odd service, and 1 for none."""
    with Daemon.alone() as daemon:
        ports = [80] * 6 + [81] * 3 + [82]
        flows = [Flow("udp", CLIENT, 1000 + number, SERVICE[4], port) for number, port in enumerate(ports * 100)]
        capture = daemon.write_capture(spread(map(Flow.frame, flows)))
        daemon.node.update(ports=[f"net_pcap0,rx_pcap={capture},infinite_rx=1"], metrics=METRICS, flows=10000)
        daemon.host.ip("link set lo up")
        daemon.web.update(listen=f"udp://{SERVICE[4]}:80", backends=[
            *daemon.web["backends"], {"name": "unreachable", "address": "2001:db8::99"}])
        for name, port in (ODD, 81), *((f"idle-{number}", 1000 + number) for number in range(1, 999)):
            daemon.configuration["services"][name] = {"listen": f"udp://{SERVICE[4]}:{port}", "table_size": 7,
                                                      "backends": ["198.51.100.1"]}
        yield daemon.start("nice")


def test_json_gives_the_rates_of_one_interval(daemon):
    answer = daemon.json("top", "web", "--interval", "300ms")
    received = answer["received_per_second"]
    assert answer["seconds"] >= 0.3 and len(answer["services"]) == 1000
    assert 0 < received * answer["seconds"] <= answer["received"] * 1.001
    assert answer["drops_per_second"] == {"no_service": answer["dropped_per_second"]}
    assert answer["dropped_per_second"] / received == pytest.approx(0.1, rel=0.1)
    assert answer["services"]["web"]["packets_per_second"] / received == pytest.approx(0.6, rel=0.1)
    assert answer["workers"][0]["busy_seconds_per_second"] > 0
    assert answer["backends"]["unreachable"]["packets_per_second"] == 0 < answer["backends"]["a"]["packets_per_second"]
    assert "needs a terminal" in daemon.run("top", status=2).stderr
    assert "did you mean 'web'" in daemon.json("top", "wbe", status=1)["error"]


def test_the_screen_follows_keys_sizes_and_the_balancer(daemon, cleanup):
    terminal = cleanup(contextlib.closing(Terminal(daemon)))
    terminal.shows(r"^Halbach +ready", r"^Drops/s .* no_service \d", r"^Worker 0 [#.]{10} +\d+%",
                   r"^web +3/4 .* 66\.\d% #{16}$", r"^日本語 %s%n long\w+~ +1/1 .* 33\.\d% #{8}\.{8}$",
                   r"^BACKENDS OF web", r"^a +up .* 33\.3% +\d+\.\d% #", r"^unreachable +down .* 0\.0% no IPv6 source")
    terminal.tmux("send-keys", "End")
    terminal.shows(r"^BACKENDS OF idle-998", "service 1000 of 1000")
    terminal.tmux("send-keys", "s", "Home", "Down", "Tab")
    terminal.shows(r"^BACKENDS OF idle-2 ", "backend 1 of 1")
    terminal.tmux("resize-window", "-x", 32, "-y", 20)
    terminal.shows(r"^SERVICE +UP PKT/S +SHARE$", r"^idle-2 +1/1 +0 +0\.0%$", "^q quits")
    for size in (1, 1), (7, 3), (100, 30):
        terminal.tmux("resize-window", "-x", size[0], "-y", size[1])
    daemon.stop()
    terminal.shows("no balancer is running", "Trying again")
    daemon.web.update(affinity="source", hot_split="on", max_load="110%")
    daemon.configuration["hash_key"] += ", so that the flows are new again"
    daemon.start("nice")
    terminal.shows(r"^BACKENDS OF idle-2 ", r"^Packets/s +\d")
    terminal.shows(rf"^Hot: web slot \d+ of [abc], .* client {CLIENT}")
    page = Scrape(daemon.host)
    assert page.by("service", "service_hot_slots") == {"web": 1}
    backends = daemon.backends()
    assert any(backend["overloaded"] for backend in backends.values())
    for name, field in ("overloaded", "overloaded"), ("diverted_flows_total", "diverted_flows"):
        assert page.by("backend", f"backend_{name}") == {name: backend[field] for name, backend in backends.items()}
    terminal.tmux("send-keys", "q")
    terminal.shows("^exit 0")
