"""Network namespaces as hosts, the processes in them, and clearing both away, also after a lab that was killed."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import secrets
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

# Each lab has a folder here, which it keeps locked for as long as it lives.
LABS = Path("/run/halbach-lab")
NAMESPACES = Path("/run/netns")
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
# In the environment of all that a lab starts. A user's own shell in one of its namespaces lacks it, and is spared.
MARK = "HALBACH_LAB"
# Only so that a hang becomes an error.
PATIENCE_SECONDS = 60
STOPPING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

Result = TypeVar("Result")


class LabError(Exception):
    pass


def wait_for(condition: Callable[[], Result | None], what: str) -> Result:
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result


def run(*command: object, status: int | None = 0, stdin: str = "",
        environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """Raises LabError on any other exit status, unless status is None."""
    words = [str(word) for word in command]
    result = subprocess.run(words, input=stdin, env=environment, capture_output=True, text=True,
                            timeout=PATIENCE_SECONDS)
    if status not in (None, result.returncode):
        raise LabError(f"{' '.join(words)} exited with {result.returncode}:\n{stdin}\n{result.stderr}")
    return result


def join_namespace(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")


class Process(subprocess.Popen[bytes]):
    """Runs in the background, with its output in a file."""

    def __init__(self, command: list[str], environment: dict[str, str], log: Path) -> None:
        self.log = log
        with log.open("wb") as output:
            # In a session of its own, so that Ctrl-C reaches the lab alone, which then stops things in order.
            super().__init__(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                             start_new_session=True)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Gives up at once if the process ends. The error holds its output."""
        try:
            wait_for(lambda: self.poll() is not None or condition(), what)
            if self.returncode is not None:
                raise LabError(f"it exited with {self.returncode} while the lab waited for {what}")
        except LabError as error:
            raise LabError(f"{self.log.stem}: {error}\n{self.log.read_text(errors='replace')}") from None


class Host:
    def __init__(self, site: Site, name: str) -> None:
        self.name = name
        self.namespace = f"{site.name}-{name}"
        self.folder = site.folder / name
        self.environment = {**os.environ, MARK: site.name}
        self.processes: list[Process] = []
        self.address: dict[int, str] = {}  # on its first link, by IP version
        self.router_ports: list[str] = []  # the far end of eth0, eth1 and so on
        self.folder.mkdir()
        run("ip", "netns", "add", self.namespace)

    def command(self, *command: object) -> list[str]:
        return ["ip", "netns", "exec", self.namespace, *map(str, command)]

    def run(self, *command: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        return run(*self.command(*command), status=status, environment=self.environment)

    def start(self, *command: object) -> Process:
        log = self.folder / f"{Path(str(command[0])).name}-{len(self.processes) + 1}.log"
        self.processes.append(Process(self.command(*command), self.environment, log))
        return self.processes[-1]

    def kill_all(self) -> None:
        """All that the lab has started here."""
        end_processes(self.environment[MARK], [self.namespace], signal.SIGKILL)
        for process in self.processes:
            process.wait()

    def ip(self, *lines: str) -> None:
        """Each line is a command of ip(8)."""
        run("ip", "-netns", self.namespace, "-batch", "-", stdin="\n".join(lines))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Moves the calling thread here for a while. A socket stays in the namespace where it was made."""
        with open("/proc/thread-self/ns/net") as home, open(NAMESPACES / self.namespace) as here:
            try:
                join_namespace(here.fileno())
                yield
            finally:
                join_namespace(home.fileno())

    def sysctl(self, *settings: str) -> None:
        """Each is like ipv4.ip_forward=1: a name under net, which is all that a namespace has to itself."""
        with self.entered():
            for name, value in (setting.split("=") for setting in settings):
                Path("/proc/sys/net", *name.split(".")).write_text(value)

    def connect(self, address: str, port: int, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
        with self.entered():
            connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        connection.settimeout(PATIENCE_SECONDS)
        try:
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection


def lock(folder: Path, flags: int = 0) -> int:
    """The lock lasts until the descriptor is closed, or the process dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def started_by(lab: str, namespaces: list[str]) -> list[int]:
    """Process descriptors, which unlike numbers cannot come to mean another process."""
    found = []
    for number in " ".join(run("ip", "netns", "pids", name, status=None).stdout for name in namespaces).split():
        with contextlib.suppress(ProcessLookupError, FileNotFoundError), contextlib.ExitStack() as cleanup:
            process = os.pidfd_open(int(number))
            cleanup.callback(os.close, process)
            if f"{MARK}={lab}".encode() in Path("/proc", number, "environ").read_bytes().split(b"\0"):
                found.append(os.dup(process))
    return found


def end_processes(lab: str, namespaces: list[str], ending: signal.Signals) -> None:
    # Again and again, as a supervisor may have replaced a child meanwhile.
    while processes := started_by(lab, namespaces):
        deadline = time.monotonic() + 5
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(process, ending)
        for process in processes:
            exited = select.poll()
            exited.register(process)
            exited.poll(1000 * max(0, deadline - time.monotonic()))
            os.close(process)
        ending = signal.SIGKILL


def clear_away(lab: str) -> None:
    namespaces = [path.name for path in NAMESPACES.glob(f"{lab}-*")]
    end_processes(lab, namespaces, signal.SIGTERM)
    for namespace in namespaces:
        run("ip", "netns", "delete", namespace)
    shutil.rmtree(LABS / lab)


class Site:
    """Owns hosts, under a name that no other lab has."""

    def __init__(self) -> None:
        self.name = f"halbach-{secrets.token_hex(3)}"
        self.folder = LABS / self.name
        self.hosts: list[Host] = []
        LABS.mkdir(exist_ok=True)
        # Or else another lab could take this one's folder for a leftover before it is locked.
        everything = lock(LABS)
        try:
            for other in LABS.iterdir():
                with contextlib.suppress(BlockingIOError, FileNotFoundError):
                    os.close(lock(other, fcntl.LOCK_NB))
                    clear_away(other.name)
            self.folder.mkdir()
            self._lock = lock(self.folder)
        finally:
            os.close(everything)

    def add_host(self, name: str) -> Host:
        self.hosts.append(Host(self, name))
        return self.hosts[-1]

    def close(self) -> None:
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)
        try:
            processes = [process for host in self.hosts for process in host.processes]
            # One that was only just started is not in its namespace yet.
            for process in processes:
                process.terminate()
            clear_away(self.name)
            for process in processes:
                process.wait()
        finally:
            os.close(self._lock)
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)
