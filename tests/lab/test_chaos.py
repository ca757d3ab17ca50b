"""Random mishaps under traffic. docs/reliability.md says how to run it for longer, and with other seeds."""

import collections
import os
import random
import re
import statistics
import time
from pathlib import Path

from chaos_events import Events
from chaos_orders import random_edition
from chaos_rig import Rig

SEED = int(os.environ.get("HALBACH_CHAOS_SEED", 1))
SECONDS = float(os.environ.get("HALBACH_CHAOS_SECONDS", 0))
EVENTS = [Events.apply, Events.kill_a_backend, Events.drain, Events.fill_the_disk, Events.truncate_the_state,
          Events.stall_clients, Events.kill_amid_a_change, Events.roll_back, Events.tear_what_is_not_synced,
          Events.restore, Events.fail_to_confirm, Events.serve, Events.kill, Events.apply, Events.restore]
# Who may be killed in each third. A leak shows only in a process that lives long, while its partner comes and goes.
ACTS = [["dataplane"], ["control"], ["control", "dataplane"]]
LEAST_SAMPLES = 100
SLACK = {"KiB": 2048, "descriptors": 4}


def deal(chance, act):
    """The short run has each event once in all. A long one has about one a second, until the act's time is up."""
    last = [Events.restart] * (act == len(ACTS) - 1)
    if not SECONDS:
        yield from chance.sample(deck := EVENTS[act::len(ACTS)] + last, len(deck))
    end = time.monotonic() + SECONDS / len(ACTS)
    while (began := time.monotonic()) < end:
        yield chance.choice(EVENTS + last)
        time.sleep(max(0, began + 1 - time.monotonic()))


def usage(pid):
    return {"KiB": int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd"))}


def growth(name, samples):
    """Yields what has grown from the second quarter to the last. The first is for warming up."""
    quarter = len(samples) // 4
    for unit, slack in SLACK.items():
        early, late = (statistics.median_low(sample[unit] for sample in part)
                       for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        print(line := f"{name}, over {len(samples)} events: {early} -> {late} {unit}")
        if late > early + slack:
            yield line


def test_chaos(make_served_lab, cleanup):
    lab, chance = make_served_lab(backends=5), random.Random(SEED)
    rig = cleanup(Rig(lab, random_edition(chance, [backend.name for backend in lab.backends]), SEED))
    rig.start()
    events, done, samples = Events(rig, chance), collections.Counter(), collections.defaultdict(list)
    start, pids = time.monotonic(), rig.pids()
    try:
        for act, events.victims in enumerate(ACTS):
            for event in deal(chance, act):
                print(f"{time.monotonic() - start:7.1f} {event.__name__}", flush=True)
                event(events)
                rig.check()
                done[event.__name__] += 1
                before, pids = pids, rig.pids()
                for name, pid in pids.items():
                    assert pid == before[name] or name in events.victims or event == Events.restart, f"{name} died"
                    samples[name, pid].append(usage(pid))
                assert not re.search(r"has died \((?!Killed)", rig.daemon.log())
    except Exception:
        print(f"seed {SEED}; the end of the balancer's log:", *rig.daemon.log().splitlines()[-40:], sep="\n")
        raise
    print(f"seed {SEED}: {done.total()} events in {time.monotonic() - start:.0f} s: {dict(done)}\n{rig.traffic.opened} "
          f"connections of up to {rig.traffic.greatest_age:.0f} s, and {rig.traffic.echoes} echoes")
    assert not [line for (name, _), series in samples.items() if len(series) >= LEAST_SAMPLES
                for line in growth(name, series)]
