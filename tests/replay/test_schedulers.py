"""The schedulers from outside: their keys, tracking under each, and the migration of slots by a capture's clock."""

import pytest

from support.captures import spread
from support.configuration import A, B, C, configuration, pool, service, web
from support.packets import ACK, SYN, flows, frames

SCHEDULERS = ["ring", "jump", "rendezvous", "two-level", "slots", "modulo"]


def owning(ranges, **settings):
    return web([{"address": address, "slots": slots} for address, slots in ranges.items()],
               **{"scheduler": "slots", "table_size": 100, **settings})


MISTAKES = {
    "points without a ring": (web([A], points=10), "points: the scheduler maglev takes none; remove it, or use ring"),
    "migrate without slots": (web([A], scheduler="ring", migrate="1/s"), "migrate: the scheduler ring takes none"),
    "slack on a ring": (web([A], scheduler="ring", slack="1%"), "slack: the scheduler ring takes none"),
    "a group without two-level": (web([{"address": A, "group": "x"}]), "use two-level"),
    "ranges without slots": (web([{"address": A, "slots": "0-5"}]), "use slots"),
    "weights under jump": (web([A, {"address": B, "weight": 50}], scheduler="jump"), "jump takes none"),
    "two-level needs a prime": (web([A], scheduler="two-level", table_size=100), "97 and 101"),
    "too few slots": (web([A, B, C], scheduler="ring", table_size=2), "the least size that fits is 3"),
    "too many points": (web([A, B], scheduler="ring", points=1000001), "2000002 points, over the limit of 2 million"),
    "too many points by weight": (web([{"address": each, "weight": 65535} for each in pool(21)], scheduler="ring"),
                                  "over the limit of 2 million"),
    "a rate without a unit": (web([A], scheduler="slots", migrate=200), "as in 200/m"),
    "a rate of nothing": (web([A], scheduler="slots", migrate="0/s"), "is not a rate"),
    "a falling range": (owning({A: "9-5", B: "10-99"}), "'9-5' is not a slot or a rising range"),
    "an overlap": (owning({A: "0-50", B: "48-99"}), "48-50 are also given on line"),
    "a gap": (owning({A: "0-40", B: "50-99"}), "slots 41-49 have no owner"),
    "a gap at the end": (owning({A: ["0-40", 41]}), "slots 42-99 have no owner"),
    "past the end": (owning({A: "0-100"}), "100 is past the table's last slot, 99"),
    "ranges in a bad size": (owning({A: "0-99"}, table_size="many"), "table_size"),
    "no capacity": (web([{"address": A, "capacity": 0}]), "capacity"),
}


@pytest.mark.parametrize("settings, message", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_one_message(halbach, settings, message):
    [error] = halbach.json("check", "-c", halbach.write_configuration(settings), status=1)["errors"]
    assert message in error["message"] and error["line"]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_each_has_its_default_size_and_only_jump_goes_by_order(halbach, scheduler):
    first, second = (halbach.json("table", "web", "-c", halbach.write_configuration(web(each, scheduler=scheduler)))
                     for each in ([A, B, C], [C, A, B]))
    assert first["size"] == (16384 if scheduler == "slots" else 65521)
    assert (first["fingerprint"] != second["fingerprint"]) == (scheduler == "jump")


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_draining_backend_keeps_its_flows_and_gets_no_more(halbach, scheduler):
    old, new = flows(200), flows(200, first=200)
    packets = spread(frames(old, SYN)) + spread(frames(old, ACK) + frames(new, SYN), start=2)
    backends = halbach.replay(web([A, B, C], scheduler=scheduler), packets,
                              {1: web([A, {"address": B, "state": "draining"}, C], scheduler=scheduler)}).backends()
    assert backends[:200] == backends[200:400] and B in backends[:200]
    assert set(backends[400:]) == {A, C}


@pytest.mark.parametrize("before, after", [
    (web([A, B, C], scheduler="jump"), web([C, A, B], scheduler="jump")),
    (web([A, B, C], scheduler="ring"), web([A, B, C], scheduler="ring", points=7)),
    (web([A, B, C], scheduler="two-level"), web([A, B, {"address": C, "group": "x"}], scheduler="two-level")),
    (owning({A: "0-49", B: "50-99"}), owning({A: "0-9", B: "10-99"}, migrate="1000/s")),
], ids=["order", "points", "group", "ranges"])
def test_a_change_of_nothing_else_gives_a_new_table(halbach, before, after):
    first, *sent = flows(200)
    replay = halbach.replay(before, spread([first.frame(SYN)]) + spread(frames(sent, SYN), start=3), {1: after})
    assert replay.backends()[1:] == halbach.choices(after, sent) != halbach.choices(before, sent)


def slots_at(halbach, before, changes, times):
    """At each time, how many of the 100 slots each backend has. Nothing is tracked, so the same flows can ask again."""
    sent = flows(1500)
    slot_of = halbach.choices(owning({address: slot for slot, address in enumerate(pool(100))}), sent)
    probes = list(dict(zip(slot_of, sent)).values())
    assert len(probes) == 100
    packets = [packet for time in [0, *times] for packet in spread(frames(probes, SYN), start=time, duration=0.1)]
    for settings in before, *changes.values():
        settings["services"]["web"]["track"] = False
    backends = halbach.replay(before, packets, changes).backends()[100:]
    return [tuple(backends[start:start + 100].count(each) for each in (A, B, C))
            for start in range(0, len(backends), 100)]


HALVES = {A: "0-49", B: "50-99"}
THIRDS = {A: "0-29", B: "50-79", C: ["30-49", "80-99"]}


def test_slots_migrate_at_the_rate_and_then_stop(halbach):
    assert slots_at(halbach, owning(HALVES), {10: owning(THIRDS, migrate="30/m")}, [11.5, 12.5, 60.5, 90.5, 9000]) == [
        (50, 50, 0), (49, 50, 1), (30, 45, 25), (30, 30, 40), (30, 30, 40)]


def test_a_change_back_returns_only_what_has_moved(halbach):
    changes = {10: owning(THIRDS, migrate="1/s"), 20.5: owning({**HALVES, B: "50-98", C: "99"}, migrate="2/s")}
    assert slots_at(halbach, owning(HALVES), changes, [20.2, 22.7, 40]) == [(40, 50, 10), (44, 50, 6), (50, 49, 1)]


def test_a_change_of_another_service_does_not_set_a_migration_back(halbach):
    moving = owning(THIRDS, migrate="6/m")
    changes = {1: moving, 9: configuration(api=service([A], listen=["tcp://203.0.113.99"]), **moving["services"])}
    assert slots_at(halbach, owning(HALVES), changes, [11.5]) == [(49, 50, 1)]


def test_the_slots_of_an_owner_that_is_out_or_gone_move_at_once(halbach):
    disabled = owning(THIRDS, migrate="1/h")
    disabled["services"]["web"]["backends"][0]["state"] = "disabled"
    [(a, b, c)] = slots_at(halbach, owning(HALVES), {1: disabled}, [2])
    assert a == 0 and b > 50 and c > 20
    assert slots_at(halbach, owning(HALVES), {1: owning({B: "50-79", C: ["0-49", "80-99"]}, migrate="1/h")}, [2]) == [
        (0, 50, 50)]


def test_live_flows_stay_through_a_migration(halbach):
    sent = flows(300)
    packets = spread(frames(sent, SYN)) + spread(frames(sent, ACK) * 10, start=2, duration=10)
    replay = halbach.replay(owning(HALVES), packets, {1.5: owning(THIRDS, migrate="5/s")})
    assert replay.summary["broken_flows"] == 0 and C not in replay.backends()
