"""Which service takes a packet, and that `lookup` says what replay does."""

import ipaddress
import itertools
import random

import pytest

from support.captures import spread
from support.configuration import A, B, CLIENT, configuration, pool, service, web
from support.packets import SYN, Flow, frames, mixed_flows


def one_service_each(listens):
    """The service of the nth listen has the nth address of the pool as its one backend."""
    return configuration(**{f"service-{number}": service([backend], listen=[listen])
                            for number, (listen, backend) in enumerate(zip(listens, pool(len(listens))))})


@pytest.mark.parametrize("winner, loser", [
    ("any://203.0.113.10", "tcp://203.0.113.8/30:443"),
    ("any://203.0.113.0/25", "tcp://203.0.113.0/24:443"),
    ("any://202.0.0.0/7", "tcp://0.0.0.0/0:443"),
    ("any://203.0.113.10:443", "tcp://203.0.113.10:443-444"),
    ("any://203.0.113.10:1-1000", "tcp://203.0.113.10"),
    ("tcp://203.0.113.10:443", "any://203.0.113.10:443"),
    ("tcp://203.0.113.0/24", "any://203.0.113.0/24"),
])
def test_the_longest_prefix_wins_then_the_narrowest_ports_then_a_named_protocol(halbach, winner, loser):
    assert halbach.choices(one_service_each([loser, winner]), [Flow()]) == [pool(2)[1]]
    assert halbach.json("lookup", "-c", halbach.write_configuration(one_service_each([winner, loser])),
                        *Flow().words())["service"] == "service-0"


@pytest.mark.parametrize("family, address, lengths", [
    (4, "203.0.113.77", [0, 7, 16, 24, 25, 31, 32]),
    (6, "2001:db8:f::1:4d", [0, 19, 48, 64, 65, 112, 127, 128]),
])
def test_overlapping_listens_decide_as_the_rule_says(halbach, family, address, lengths):
    chance = random.Random(family)
    address = ipaddress.ip_address(address)
    networks = [ipaddress.ip_network((address, length), strict=False) for length in lengths]
    ranges = [range(65536), range(443, 444), range(400, 501), range(450, 2001), range(65000, 65536)]
    listens = chance.sample(list(itertools.product(networks, ranges, ["tcp", "udp", "any"])), 30)
    listens.append((networks[0], range(1, 65536), "any"))

    def written(network, ports, protocol):
        host = f"[{network}]" if family == 6 else network
        return f"{protocol}://{host}" + (f":{ports[0]}-{ports[-1]}" if len(ports) < 65536 else "")

    def expected(flow):
        matches = [(-network.prefixlen, len(ports), protocol == "any", number)
                   for number, (network, ports, protocol) in enumerate(listens)
                   if ipaddress.ip_address(flow.destination) in network and flow.destination_port in ports
                   and protocol in (flow.protocol, "any")]
        return pool(len(listens))[min(matches)[-1]]

    # Flipping each bit in turn gives an address just outside every prefix.
    near = [address] + [type(address)(int(address) ^ 1 << bit) for bit in range(address.max_prefixlen)]
    edges = [1, 399, 400, 442, 443, 444, 449, 450, 500, 501, 2000, 2001, 64999, 65000, 65535]
    sent = [Flow(protocol, CLIENT[family], 40000, str(destination), port)
            for destination in near if not destination.is_multicast for port in edges for protocol in ("tcp", "udp")]
    settings = one_service_each([written(*listen) for listen in listens])
    assert halbach.choices(settings, sent) == list(map(expected, sent))

    path = halbach.write_configuration(settings)
    for flow in chance.sample(sent, 25):
        assert halbach.json("lookup", "-c", path, *flow.words())["address"] == expected(flow), flow


def test_a_listen_on_everything_takes_only_its_own_family(halbach):
    settings = configuration(four=service([A], listen=["any://0.0.0.0/0"]), six=service([B], listen=["any://[::/0]"]))
    assert halbach.choices(settings, mixed_flows(4)) == [A, B, A, B]


def test_each_of_thousands_of_services_gets_its_own_packets(halbach):
    sent = [Flow(destination=f"198.18.{number // 200}.{number % 100}", destination_port=80 + number // 100 % 2)
            for number in range(2000)]
    listens = [f"tcp://{flow.destination}:{flow.destination_port}" for flow in sent]
    settings = one_service_each(listens)
    for each in settings["services"].values():
        each["table_size"] = 251
    assert halbach.replay(settings, spread(frames(sent, SYN))).backends() == pool(2000)


def test_lookup_names_the_backend_and_the_slot_that_replay_uses(halbach):
    settings = web([{"name": f"web-{number}", "address": address, "weight": 10 + number}
                    for number, address in enumerate(pool(20))])
    path = halbach.write_configuration(settings)
    slots = halbach.run("table", "-c", path, "web", "--slots").stdout.split()
    sent = mixed_flows(24)
    for flow, address in zip(sent, halbach.choices(settings, sent), strict=True):
        found = halbach.json("lookup", "-c", path, *flow.words())
        assert (found["service"], found["address"]) == ("web", address)
        assert found["backend"] == slots[found["slot"]] == f"web-{pool(20).index(address)}"


@pytest.mark.parametrize("settings, missing", [
    (web([A], listen=["udp://203.0.113.10:443"]), "service"),
    (web([]), "backend"),
])
def test_lookup_fails_for_a_flow_that_would_go_nowhere(halbach, settings, missing):
    result = halbach.run("lookup", "-c", halbach.write_configuration(settings), *Flow().words(), status=1)
    assert missing in result.stdout + result.stderr
