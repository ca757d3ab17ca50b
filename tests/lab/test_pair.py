"""Two balancers with `announce: arp`, `standby` and the shipped keepalived configuration."""

import json

from halbach_lab.hosts import wait_for
from halbach_lab.network import FIRST_BALANCER, LAN, mac_address
from live import Balancer, Connections


def await_master(lab, balancer):
    """Until the client has been told, for both addresses."""
    mac = mac_address(LAN, FIRST_BALANCER + lab.balancers.index(balancer.host))
    for address in lab.service.values():
        wait_for(lambda: [entry.get("lladdr") for entry in json.loads(
            lab.client.run("ip", "-json", "neighbour", "show", address).stdout)] == [mac], "the announcement")


def test_no_connection_breaks_in_a_failover_or_back(make_served_lab):
    lab = make_served_lab(balancers=2, client_on_lan=True, pair=True)
    first = Balancer(lab).start(flows=10_000)
    wait_for(lambda: first.status()["serve"], "the election")
    second = Balancer(lab, 1).start(flows=10_000)
    with Connections(lab, 1000) as connections:
        assert not second.status()["serve"]
        lab.kill_balancer(first.host)
        await_master(lab, second)
        assert connections.broken() == 0
        assert second.status()["forwarded"] >= 1000

        first.start()
        assert not first.status()["serve"], "it was serving when it died"
        second.stop()
        await_master(lab, first)
        assert connections.broken() == 0

        # As after a restart that keepalived has missed.
        first.run("serve", "off")
        wait_for(lambda: first.status()["serve"], "keepalived to say it again")
