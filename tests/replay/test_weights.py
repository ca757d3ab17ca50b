"""New flows are shared out by weight, and the same set of backends always shares them out the same way."""

import pytest

from support.captures import at, spread
from support.configuration import A, B, C, D, pool, web
from support.packets import NOT_IP, SYN, flows, frames, mixed_flows


def weighted(weights):
    return web([{"address": address, "weight": weight} for address, weight in zip(pool(len(weights)), weights)])


@pytest.mark.parametrize("weights", [(1, 10), (100, 1000), (1, 65535), (65535, 65535, 65535), (0, 1)], ids=str)
def test_shares_follow_the_weights_at_any_scale(halbach, weights):
    sent = mixed_flows(20_000)
    chosen = halbach.choices(weighted(weights), sent)
    table = halbach.json("table", "-c", halbach.write_configuration(weighted(weights)), "web")
    assert len(chosen) == len(sent)
    for address, weight in zip(pool(len(weights)), weights):
        share = weight / sum(weights)
        deviation = (len(sent) * share * (1 - share)) ** 0.5
        assert chosen.count(address) == pytest.approx(len(sent) * share, abs=4 * deviation)
        assert table["backends"][address]["slots"] == pytest.approx(table["size"] * share, abs=1)


@pytest.mark.parametrize("weight", [-1, 65536, 2**32 + 1])
def test_a_weight_out_of_range_is_refused(halbach, weight):
    settings = halbach.write_configuration(weighted([weight, 1]))
    assert "weight" in halbach.run("replay", "-c", settings, halbach.write_capture([]), status=1).stderr


def test_weights_that_are_all_zero_mean_no_backend(halbach):
    assert halbach.replay(weighted([0, 0]), spread(frames(flows(10), SYN))).summary["drops"] == {"no_backend": 10}


def test_neither_the_order_of_the_backends_nor_their_history_matters(halbach):
    sent = mixed_flows(10_000)
    expected = halbach.choices(web([A, B, C]), sent)
    assert set(expected) == {A, B, C}
    assert halbach.choices(web([C, A, B]), sent) == expected

    changes = {1: web([D, C, B]), 2: web([B]), 3: web([B, C, A, D]), 4: web([B, C, A])}
    packets = [at(0, NOT_IP)] + spread(frames(sent, SYN), start=5)
    assert halbach.replay(web([D]), packets, changes).backends() == expected


def test_another_key_shares_flows_out_differently(halbach):
    sent = flows(2000)
    one = halbach.choices(web(pool(10)), sent)
    other = halbach.choices({**web(pool(10)), "hash_key": "another key, as long as need be"}, sent)
    assert sum(first == second for first, second in zip(one, other, strict=True)) == pytest.approx(200, abs=60)
