"""The life of one flow's entry. All starts on A, which is then drained: from there on, A means that it was recalled."""

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.layers.sctp import SCTP

from support.captures import at, spread
from support.configuration import A, B, C, CLIENT, D, SERVICE, configuration, draining_a, service, web
from support.packets import ACK, FIN, NOT_IP, RST, SYN, Flow, flows, frames, mixed_flows

TCP, UDP = Flow("tcp"), Flow("udp")
SCTP_FRAME = bytes(Ether(TCP.frame()[:14]) / IP(src=CLIENT[4], dst=SERVICE[4]) / SCTP(sport=40000, dport=443))
OPENED = [at(0, TCP.frame(SYN)), at(0.01, TCP.frame(ACK))]


def drain(halbach, packets, **settings):
    return halbach.replay(web([A], **settings), packets, {0.5: draining_a(**settings)})


@pytest.mark.parametrize("leaving", [{"state": "draining"}, {"weight": 0}], ids=["draining", "weight-0"])
def test_a_backend_that_takes_no_new_flows_keeps_its_own(halbach, leaving):
    both = mixed_flows(200)
    packets = spread(frames(both[:100], SYN)) + spread(frames(both, ACK), start=1)
    replay = halbach.replay(web([A]), packets, {0.5: web([{"address": A, **leaving}, B])})
    assert replay.backends() == [A] * 200 + [B] * 100
    assert replay.summary["broken_flows"] == 0


def test_with_every_weight_zero_old_flows_go_on_and_new_ones_are_dropped(halbach):
    packets = OPENED + [at(1, TCP.frame(ACK)), at(1, Flow(source_port=40001).frame(SYN))]
    replay = halbach.replay(web([A]), packets, {0.5: web([{"address": A, "weight": 0}, {"address": B, "weight": 0}])})
    assert replay.backends() == [A] * 3
    assert replay.summary["drops"] == {"no_backend": 1}


def test_without_tracking_flows_follow_the_table(halbach):
    replay = drain(halbach, OPENED + [at(1, TCP.frame(ACK))], track=False)
    assert replay.backends() == [A, A, B]
    assert (replay.summary["broken_flows"], replay.summary["flow_table"]["tracked"]) == (1, 0)


@pytest.mark.parametrize("flow", [TCP, UDP], ids=["tcp", "udp"])
@pytest.mark.parametrize("left", [[B], [{"address": A, "state": "disabled"}, B]], ids=["removed", "disabled"])
def test_a_busy_flow_leaves_a_lost_backend_at_once_and_does_not_return(halbach, flow, left):
    changes = {4.95: web(left), 7.95: web([A, {"address": B, "state": "draining"}])}
    replay = halbach.replay(web([A]), spread([flow.frame()] * 100, duration=10), changes)
    assert replay.backends() == [A] * 50 + [B] * 50
    assert replay.summary["broken_flows"] == 1


def test_a_flow_whose_service_is_emptied_is_dropped(halbach):
    replay = halbach.replay(web([A]), OPENED + [at(1, TCP.frame(ACK))], {0.5: web([])})
    assert replay.summary["drops"] == {"no_backend": 1}


@pytest.mark.parametrize("pause", [0.01, 1, 100])
def test_a_new_backend_does_not_inherit_the_flows_of_a_removed_one(halbach, pause):
    sent = flows(300)
    packets = spread(frames(sent, SYN, ACK)) + spread(frames(sent, ACK), start=2 + pause)
    replay = halbach.replay(web([A]), packets, {1: web([B]), 1 + pause: web([B, C, D])})
    assert replay.backends()[600:] == halbach.choices(web([B, C, D]), sent)


def test_a_flow_does_not_stay_on_a_backend_of_another_service(halbach):
    after = configuration(web=service([A]), secure=service([B], listen=[f"tcp://{SERVICE[4]}:443"]))
    assert halbach.replay(web([A]), OPENED + [at(1, TCP.frame(ACK))], {0.5: after}).backends() == [A, A, B]


def test_a_connection_first_seen_half_way_is_tracked(halbach):
    assert drain(halbach, [at(time, TCP.frame(ACK)) for time in (0, 1, 5, 500)]).backends() == [A] * 4


@pytest.mark.parametrize("closing", [FIN | ACK, RST], ids=["fin", "rst"])
def test_a_syn_that_reuses_the_ports_of_a_closed_connection_chooses_afresh(halbach, closing):
    again = [at(1, TCP.frame(closing)), at(1.1, TCP.frame(SYN, sequence=9999)), at(1.2, TCP.frame(ACK))]
    replay = drain(halbach, OPENED + again)
    assert replay.backends() == [A, A, A, B, B]
    assert (replay.summary["broken_flows"], replay.summary["flow_table"]["tracked"]) == (0, 1)


def test_a_reopened_connection_has_the_long_timeout_again(halbach):
    packets = spread(frames([TCP], SYN, ACK, FIN | ACK, SYN, ACK)) + [at(600, TCP.frame(ACK))]
    assert drain(halbach, packets).backends() == [A] * 6


def test_a_syn_does_not_move_an_established_connection(halbach):
    assert drain(halbach, OPENED + [at(10, TCP.frame(SYN)), at(20, TCP.frame(ACK))]).backends() == [A] * 4


def test_a_syn_does_not_keep_an_established_connection_alive(halbach):
    packets = OPENED + [at(8, TCP.frame(SYN)), at(13, TCP.frame(ACK))]
    assert drain(halbach, packets, timeouts={"tcp": "10s"}).backends() == [A, A, A, B]


def test_a_repeated_syn_follows_the_first_for_four_seconds(halbach):
    assert drain(halbach, [at(time, TCP.frame(SYN)) for time in (0, 1, 3, 5.5)]).backends() == [A, A, A, B]


@pytest.mark.parametrize("closing", [FIN | ACK, RST], ids=["fin", "rst"])
def test_closing_only_shortens_the_timeout(halbach, closing):
    # A client that has closed its half may go on acknowledging a download for long.
    packets = OPENED + [at(1, TCP.frame(closing))] + [at(time, TCP.frame(ACK)) for time in (21, 41, 61, 101)]
    assert drain(halbach, packets).backends() == [A] * 6 + [B]


@pytest.mark.parametrize("last_frame, timeouts, seconds", [
    pytest.param(TCP.frame(ACK), {}, 900, id="tcp"),
    pytest.param(TCP.frame(FIN | ACK), {}, 30, id="closing"),
    pytest.param(UDP.frame(), {}, 120, id="udp"),
    pytest.param(SCTP_FRAME, {}, 900, id="sctp"),
    pytest.param(TCP.frame(ACK), {"tcp": "12h"}, 43200, id="tcp-12h"),
    pytest.param(TCP.frame(FIN | ACK), {"closing": "5s"}, 5, id="closing-5s"),
    pytest.param(UDP.frame(), {"udp": "7s"}, 7, id="udp-7s"),
])
def test_an_idle_flow_is_kept_for_its_timeout_and_no_longer(halbach, last_frame, timeouts, seconds):
    first_frame = TCP.frame(SYN) if last_frame in frames([TCP], ACK, FIN | ACK) else last_frame
    just_in_time = 3 + seconds - 1.1
    too_late = just_in_time + seconds + 1.1
    packets = [at(0, first_frame)] + [at(time, last_frame) for time in (3, just_in_time, too_late)]
    assert drain(halbach, packets, **({"timeouts": timeouts} if timeouts else {})).backends() == [A, A, A, B]


def test_the_table_reports_the_flows_that_are_still_live(halbach):
    packets = spread(frames(flows(30), SYN, ACK) + frames(flows(20, "udp"), ACK)
                     + frames(flows(10, first=30), SYN, ACK, FIN | ACK))
    tracked = [halbach.replay(web([A]), packets + [at(end, NOT_IP)]).summary["flow_table"]["tracked"]
               for end in (1, 60, 200, 1000)]
    assert tracked == [60, 50, 30, 0]


# A time kept in few bits comes round again after some power of two of ticks.
@pytest.mark.parametrize("power", [12, 13, 14, 15, 16, 18, 22, 28])
def test_no_entry_revives_after_a_silence_of_hours_or_years(halbach, power):
    sent = flows(500)
    packets = spread(frames(sent, SYN, ACK)) + spread(frames(sent, ACK), start=2**power + 1)
    assert drain(halbach, packets).backends()[1000:] == [B] * 500


def test_over_days_a_busy_flow_stays_and_no_idle_one_revives(halbach):
    idle = flows(600)
    packets = OPENED + spread(frames(idle, SYN, ACK), start=0.1) + [at(512, TCP.frame(ACK))]
    for step, flow in enumerate(idle, 2):
        packets += spread(frames([TCP, flow], ACK), start=512 * step + 1)
    assert drain(halbach, packets).backends()[-1200:] == [A, B] * 600


def test_time_that_runs_backwards_loses_no_flow(halbach):
    packets = OPENED + [at(time, TCP.frame(ACK)) for time in (100, 99.5, 1, -86400, 101)]
    replay = drain(halbach, packets)
    assert replay.backends() == [A] * 7
    assert [packet.time for packet in replay.packets()] == [packet.time for packet in packets]
