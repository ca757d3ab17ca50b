"""The commands of the systemd units, run as the units say, and an upgrade under them."""

import configparser
import shlex
import shutil
import socket

import pytest
import yaml

from halbach_lab.hosts import PATIENCE_SECONDS, wait_for
from live import Balancer, Connections, echo_once, frozen
from support.installation import PREFIX, SHELLS, complete


class Unit:
    def __init__(self, name, host, file):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read(PREFIX / f"lib/systemd/system/{name}.service")
        self.settings, self.host, self.file = parser["Service"], host, file
        self.capabilities = self.settings["CapabilityBoundingSet"].lower().replace("cap_", "").split()
        self.programs = PREFIX / "bin"

    def command(self, key, without=None):
        program, *arguments = shlex.split(self.settings[key])
        kept = "".join(f",+{name}" for name in self.capabilities if name != without)
        # What systemd gives a service, and what the packet buffers exceed.
        return ["prlimit", "--memlock=8388608", "setpriv", "--no-new-privs", f"--bounding-set=-all{kept}",
                self.programs / program.removeprefix(f"{PREFIX}/bin/"),
                *(self.file if argument.endswith(".yaml") else argument for argument in arguments)]

    def run(self, key, status=0, without=None):
        return self.host.run(*self.command(key, without), status=status)


def install(folder, broken=False):
    """As dpkg does, by renaming new files over the old. A broken release shows if any of it is ever started."""
    for name in "halbach", "halbach-control", "halbach-dataplane":
        shutil.copy("/bin/false" if broken else PREFIX / "bin" / name, folder / "new")
        (folder / "new").rename(folder / name)


@pytest.fixture
def manager(tmp_path, cleanup):
    """systemd's end of $NOTIFY_SOCKET."""
    listener = cleanup(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    listener.bind(str(tmp_path / "notify"))
    listener.settimeout(PATIENCE_SECONDS)
    return listener


def await_notice(manager, notice):
    while manager.recv(100).decode() != notice:
        pass


def start(balancer, unit, manager):
    balancer.lab.write_configuration(balancer.host, balancer.configuration)
    balancer.process = balancer.host.start("env", f"NOTIFY_SOCKET={manager.getsockname()}", "WATCHDOG_USEC=400000",
                                           *unit.command("ExecStart"))
    await_notice(manager, "READY=1")
    assert balancer.status()["ready"]


def test_a_balancer_is_reloaded_upgraded_and_restarted_with_its_flows(make_served_lab, manager, tmp_path, cleanup):
    lab = make_served_lab(backends=2)
    balancer = Balancer(lab)
    balancer.node["announce"] = "route"
    unit = Unit("halbach", balancer.host, balancer.host.folder / "halbach.yaml")
    unit.programs = tmp_path
    install(tmp_path)
    start(balancer, unit, manager)
    await_notice(manager, "WATCHDOG=1")
    connections = cleanup(Connections(lab, 30))
    assert not balancer.status()["restart_due"]

    # From here on, only the flow tables keep connections on the first backend.
    balancer.web["backends"][0]["weight"] = 0
    lab.write_configuration(balancer.host, balancer.configuration)
    unit.run("ExecReload")
    lab.write_configuration(balancer.host, {**balancer.configuration, "hash_key": "another key, which is refused"})
    assert "--force" in unit.run("ExecReload", status=1).stderr
    assert "backend-1" in connections.backends and echo_once(lab) == "backend-2"

    install(tmp_path, broken=True)
    for name in "dataplane", "control":
        balancer.kill_and_await_successor(name)
        with open(f"/proc/{balancer.status()['pids'][name]}/comm") as comm:
            assert comm.read().strip() == f"halbach-{name}"[:15]
    assert balancer.status()["restart_due"] and "a restart is due" in balancer.run("status")
    assert connections.broken() == 0

    install(tmp_path)
    balancer.process.terminate()
    await_notice(manager, "STOPPING=1")
    balancer.stop()
    start(balancer, unit, manager)
    assert not balancer.status()["restart_due"]
    assert connections.broken() == 0

    def starved():
        try:
            return not manager.recv(100)
        except TimeoutError:
            return True

    with frozen(balancer.status()["pids"]["dataplane"]):
        manager.settimeout(0.5)
        wait_for(starved, "the watchdog to go unfed")
    manager.settimeout(PATIENCE_SECONDS)
    await_notice(manager, "WATCHDOG=1")


def test_each_capability_of_the_units_is_needed_and_a_backend_needs_no_more(make_lab, tmp_path):
    lab = make_lab(backends=1)
    host, backend = lab.balancers[0], lab.backends[0]
    unit = Unit("halbach", host, lab.write_configuration(host, lab.configuration(host)))
    for capability in unit.capabilities:
        unit.run("ExecStart", status=1, without=capability)

    unit = Unit("halbach-backend", backend, tmp_path / "backend.yaml")
    unit.file.write_text(yaml.safe_dump({"device": "eth0", "address": list(lab.service.values()),
                                         "from": host.address[4]}))
    unit.run("ExecStart")
    for capability in unit.capabilities:
        unit.run("ExecReload", status=1, without=capability)
    unit.run("ExecReload")
    backend.run("halbach-backend", "status")
    unit.run("ExecStop")
    backend.run("halbach-backend", "status", status=1)


def test_the_shells_complete_the_names_of_a_running_balancer_as_text(make_lab, tmp_path):
    odd = "odd \"$(touch evaluated)\" \\ 'name'"
    balancer = Balancer(make_lab(backends=1))
    balancer.configuration["services"][f"'{odd.replace(chr(39), 2 * chr(39))}'"] = {"listen": "tcp://203.0.113.99:80"}
    balancer.start(ports=["net_ring0"], source="192.0.2.1", gateway_mac="02:00:00:00:00:01")
    for shell in SHELLS:
        lines = ["halbach table we", "halbach status od", "halbach backend drain web ba",
                 "halbach backend reset --all ba"]
        words = complete(shell, lines, tmp_path, balancer.host.environment)
        assert [line[-1] for line in words] == ["web", odd, "backend-1", "backend-1"], shell
    assert not (tmp_path / "evaluated").exists()
