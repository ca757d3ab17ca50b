"""Neither the number of workers nor the instruction set changes a byte of the output."""

import random
from pathlib import Path

import pytest

from support.captures import spread
from support.configuration import SERVICE, configuration, pool, service
from support.packets import ACK, FIN, NOT_IP, SYN, mixed_flows

CPU_FLAGS = {
    "avx2": {"avx2", "bmi1", "bmi2", "fma"},
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def services(size):
    backends = pool(size) + [f"2001:db8:b::{number + 1}" for number in range(size)]
    return configuration({"flows": 20_000},
                         gue=service(backends),
                         gre=service(backends, forward="gre", listen=[f"udp://{SERVICE[4]}"]),
                         ipip=service(backends, forward="ipip", listen=[f"tcp://[{SERVICE[6]}]"]))


def replay_a_busy_minute(halbach, *arguments):
    chance = random.Random(1)
    sent = [flow.frame(chance.choice([SYN, ACK, ACK, ACK, ACK, FIN | ACK]), chance.randbytes(chance.randrange(64)))
            if chance.random() < 0.97 else NOT_IP for flow in chance.choices(mixed_flows(2000), k=20_000)]
    changes = {20: services(10), 40: services(4)}
    replay = halbach.replay(services(5), spread(sent, duration=60), changes, arguments)
    assert replay.summary["forwarded"] == len(sent) - sent.count(NOT_IP)
    return replay.summary, replay.packets()


@pytest.mark.parametrize("cores", [2, 3, 8])
def test_several_workers_give_the_output_of_one(halbach, cores):
    expected_summary, expected_packets = replay_a_busy_minute(halbach)
    summary, packets = replay_a_busy_minute(halbach, "--cores", cores)
    assert packets == expected_packets
    for measure in "capacity", "bytes":
        expected_summary["flow_table"][measure] *= cores
    assert summary == expected_summary


@pytest.mark.parametrize("instruction_set", ["avx2", "avx512"])
def test_every_instruction_set_gives_the_output_of_the_baseline(halbach, instruction_set):
    if not CPU_FLAGS[instruction_set] <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this CPU has no {instruction_set}")
    halbach.environment["HALBACH_ISA"] = "baseline"
    expected = replay_a_busy_minute(halbach)
    halbach.environment["HALBACH_ISA"] = instruction_set
    assert replay_a_busy_minute(halbach) == expected
