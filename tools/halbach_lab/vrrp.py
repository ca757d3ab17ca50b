"""keepalived in the lab, with the shipped configuration."""

from __future__ import annotations

from halbach_lab.hosts import EXAMPLES, Host, Process


def start_on_balancer(balancer: Host, interface: str) -> Process:
    """The lab's hosts share /run, so each gets its own files."""
    folder = balancer.folder
    path = folder / "keepalived.conf"
    path.write_text((EXAMPLES / "keepalived.conf").read_text()
                    .replace("/run/halbach-vrrp", str(folder / "vrrp")).replace("eth0", interface))
    for stale in folder.glob("*.pid"):
        stale.unlink()
    return balancer.start("keepalived", "--vrrp", "--dont-fork", "--log-console", "--no-syslog", f"--use-file={path}",
                          f"--pid={folder}/keepalived.pid", f"--vrrp_pid={folder}/vrrp.pid")
