"""etcd in the lab: one member, on a host of its own."""

from __future__ import annotations

from halbach_lab.hosts import Host, Process

CLIENT_PORT = 2379


def endpoint(host: Host, scheme: str = "http") -> str:
    return f"{scheme}://{host.address[4]}:{CLIENT_PORT}"


def start(host: Host, *options: str, scheme: str = "http") -> Process:
    """Returns once it serves. Its data outlasts it."""
    process = host.start("etcd", f"--data-dir={host.folder / 'data'}", "--logger=zap",
                         f"--listen-client-urls={endpoint(host, scheme)}",
                         f"--advertise-client-urls={endpoint(host, scheme)}",
                         "--heartbeat-interval=20", "--election-timeout=200", *options)
    process.wait_until(lambda: "serving client traffic" in process.log.read_text(), "etcd to serve")
    return process
