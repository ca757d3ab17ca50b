"""The earlier owners that a running balancer knows, as `lookup` shows them."""

import contextlib
import socket

from halbach_lab.hosts import wait_for
from live import Balancer


def listen(backend):
    with backend.entered():
        return socket.create_server(("", 9000), backlog=4096)


def test_earlier_owners_come_from_the_operator_health_and_apply_and_outlast_restarts(make_served_lab):
    lab = make_served_lab(backends=4)
    balancer = Balancer(lab, check={"type": "tcp", "via": "direct", "port": 9000, "interval": "100ms", "timeout": "30s",
                                    "graded": False})
    with contextlib.ExitStack() as stack:
        listeners = {backend.name: stack.enter_context(listen(backend)) for backend in lab.backends}
        balancer.start(flows=10_000)
        flow = "tcp", f"{lab.client.address[4]}:40000", f"{lab.service[4]}:80"

        def owners():
            answer = balancer.json("lookup", *flow)
            return [answer["backend"], *answer.get("hops", [])]

        [first] = owners()
        balancer.run("backend", "drain", "web", first)
        second, _ = owners()
        # It goes on answering, if only to refuse, and so keeps its connections.
        listeners[second].close()
        third = wait_for(lambda: (owner := owners()[0]) != second and owner, "a backend to fail")
        balancer.apply(backends=[{**backend, "weight": 100 * (backend["name"] != third)}
                                 for backend in balancer.web["backends"]])
        [last] = listeners.keys() - {first, second, third}
        expected = [last, third, second, first]
        assert owners() == expected

        for process in "control", "dataplane":
            balancer.kill_and_await_successor(process)
            assert set(owners()) == set(expected)
        balancer.stop()
        balancer.start()
        assert set(owners()) == set(expected)

        balancer.run("backend", "disable", "web", third)
        assert set(owners()) == set(expected) - {third}

        # Without the file it still has its configurations, and the table with the draining backends in.
        balancer.stop()
        (balancer.host.folder / "state/history").write_text("damaged")
        balancer.start()
        assert first in owners()[1:] and "history is damaged" in balancer.process.log.read_text()
