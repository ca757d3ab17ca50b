"""The commands that ask and change a running balancer, and their guards."""

import contextlib
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon_rig import LISTEN, Daemon
from halbach_lab.hosts import wait_for
from support.configuration import HASH_KEY, A, B, D
from support.packets import Flow

FLOW = ["tcp", "198.51.100.7:40000", LISTEN.removeprefix("tcp://")]


@pytest.fixture
def daemon(root, cleanup):
    return cleanup(Daemon.alone()).start()


def test_each_question_is_answered_in_words_and_in_json(daemon):
    status = daemon.json("status")
    assert (status["generation"], status["serve"], status["file"]["state"], status["notes"]) == (1, True, "same", [])
    assert status["received"] == sum(status[verdict] for verdict in ("forwarded", "replied", "passed", "dropped"))
    for name, process in status["pids"].items():
        assert os.readlink(f"/proc/{process}/exe").endswith(f"halbach-{name}")
    assert daemon.json("status", "web")["backends"] == {"total": 3, "up": 3}
    assert daemon.json("services")["web"]["listen"] == [LISTEN]
    assert daemon.backends()["a"] == {"address": A, "state": "up", "weight": 100, "effective_weight": 100,
                                      "flows": 0, "packets": 0, "bytes": 0}
    assert daemon.json("drops")["no_backend"] == 0
    for line, word in [("status", "ready"), ("status web", "3 up"), ("services", LISTEN), ("backends", B),
                       ("drops", "nic_full"), ("table web", "33.3"), (" ".join(["lookup", *FLOW]), "tracked  no")]:
        assert word in daemon.run(*line.split()).stdout
    for command in "status", "backends", "table":
        assert "did you mean 'web'" in daemon.run(command, "wbe", status=1).stderr


def test_lookup_and_table_agree_with_the_file(daemon):
    assert daemon.json("table", "web", "--slots") == daemon.json("table", "-c", daemon.file, "web", "--slots")
    assert daemon.json("lookup", *FLOW) == {**daemon.json("lookup", "-c", daemon.file, *FLOW), "tracked": False}
    assert daemon.json("lookup", *Flow().words(), status=1)["verdict"] == "no_service"


def test_what_config_prints_has_no_key_and_applies_as_no_change(daemon):
    daemon.configuration["services"]["東京: #1"] = {"listen": "any://[2001:db8::/64]", "backends": ["2001:db8:1::1"]}
    daemon.apply(drain_timeout="90s")
    text = daemon.run("config").stdout
    assert HASH_KEY not in text + daemon.state.read_text() + daemon.log()
    assert not daemon.json("apply", "-", input=f"{text}hash_key: {HASH_KEY}\n")["changed"]


def test_apply_says_what_changed_and_a_dry_run_changes_nothing(daemon):
    before = daemon.json("status")["fingerprint"]
    daemon.web["backends"] = [{"name": "a", "address": A, "weight": 5}, {"name": "bee", "address": B}, D]
    daemon.configuration["services"]["dns"] = {"listen": "udp://203.0.113.53:53"}
    changes = ["dns: added, with 0 backends", "web: forward gue -> gre", f"web: backend {D}: added",
               "web: backend a: weight 100 -> 5", "web: backend bee: name b -> bee", "web: backend c: removed"]
    assert daemon.apply("--dry-run", forward="gre")["changes"] == changes
    assert daemon.json("status")["fingerprint"] == before
    answer = daemon.apply()
    assert list(answer.pop("plan")["services"]) == ["web"]
    assert answer == {"changed": True, "generation": 2, "changes": changes, "warnings": []}
    assert daemon.json("status")["fingerprint"] != before
    assert daemon.json("table", "web") == daemon.json("table", "-c", daemon.write(), "web")
    assert "no backend" in daemon.json("status", "dns", status=1)["reason"]


def test_comments_order_and_spelt_out_defaults_cause_no_swap(daemon):
    daemon.apply(listen=[LISTEN, "udp://203.0.113.10:53"])
    daemon.web.update(listen=daemon.web["listen"][::-1], backends=daemon.web["backends"][::-1], forward="GUE")
    answer = daemon.json("apply", "-", input="# A comment.\n" + daemon.write().read_text())
    assert (answer["changed"], answer["generation"]) == (False, 2)


def test_mistakes_come_back_with_their_places(daemon):
    (daemon.folder / "bad.yaml").write_text(f"hash_key: {HASH_KEY}\nservices:\n  web: {{listen: {LISTEN}, trak: no}}\n")
    assert "bad.yaml:3:40: unknown key 'trak'" in daemon.refusal("apply", "bad.yaml")
    [error] = daemon.json("apply", "bad.yaml", status=1)["errors"]
    assert (error["file"], error["line"], error["column"]) == ("bad.yaml", 3, 40)
    assert "cannot read" in daemon.refusal("apply", "absent.yaml")


def test_a_change_of_node_is_live_or_refused_whole(daemon):
    node = dict(daemon.node)
    daemon.web["backends"].append("2001:db8::4")
    for key, value in {"ports": "eth1", "cores": 0, "flows": 9, "socket": "s", "state": "t", "eal": "-v"}.items():
        daemon.configuration["node"] = {**node, key: value}
        refusal = daemon.refusal("apply", daemon.write(), "--force")
        assert f"node.{key}" in refusal and "restart" in refusal
    daemon.configuration["node"] = node
    [warning] = daemon.apply()["warnings"]
    assert "2001:db8::4 is down" in warning and daemon.status()["ready"]
    node.update(source=["192.0.2.2", "2001:db8::1"], gateway_mac="02:00:00:00:00:02", announce="arp")
    assert len(daemon.apply()["changes"]) == 3
    assert daemon.states()["2001:db8::4"] == "up"


def test_a_listen_on_an_own_address_is_refused_but_not_a_prefix_around_it(daemon):
    daemon.host.ip("address add 192.0.2.1/24 dev halbach-tap0")
    daemon.web["listen"] = ["tcp://192.0.2.1:80"]
    wait_for(lambda: daemon.status()["generation"] > 1, "the new address to be noticed")
    assert "own address" in daemon.run("apply", daemon.write(), "--force", status=1).stderr
    assert daemon.apply(listen=["tcp://192.0.2.0/24:80"])["changed"]


def test_another_hash_key_needs_force_both_ways(daemon):
    daemon.configuration["hash_key"] = "quite another secret key"
    refusal = daemon.refusal("apply", daemon.write())
    assert "hash_key" in refusal and "--force" in refusal
    assert daemon.apply("--force")["changes"] == ["hash_key: changed"]
    assert "hash_key" in daemon.refusal("rollback")
    assert "secret" not in refusal + daemon.log()
    assert daemon.json("rollback", "--force")["changed"]


def test_rollback_goes_back_and_forth(daemon):
    assert "no earlier" in daemon.refusal("rollback")
    daemon.apply(backends=[D])
    assert daemon.json("rollback")["generation"] == 3
    assert list(daemon.states()) == ["a", "b", "c"]
    daemon.run("rollback")
    assert list(daemon.states()) == [D]


def test_a_change_to_be_confirmed_stays_only_if_it_is(daemon):
    assert "no change is waiting" in daemon.refusal("confirm")
    daemon.apply("--confirm", "1h", backends=[D])
    assert 0 < daemon.json("status")["confirm_seconds"] <= 3600
    assert "halbach confirm" in daemon.refusal("apply", daemon.file)
    daemon.run("confirm")
    assert daemon.json("status")["confirm_seconds"] is None
    daemon.apply("--confirm", "1h", backends=[A])
    daemon.run("rollback")
    assert daemon.apply("--confirm", "100ms", backends=[B])["changed"]
    wait_for(lambda: list(daemon.states()) == [D], "the change to be undone")


def test_sighup_applies_the_file_and_logs_a_refusal(daemon):
    daemon.web["backends"] = [D]
    daemon.write(daemon.file)
    assert daemon.json("status")["file"]["state"] == "edited"
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: list(daemon.states()) == [D], "the reload")
    daemon.file.write_text("services: [\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "is refused" in daemon.log(), "the refusal")
    assert f"{daemon.file}:" in daemon.log()
    assert (list(daemon.states()), daemon.json("status")["file"]["state"]) == ([D], "invalid")


def test_the_operators_word_outranks_the_file_until_it_is_reset(daemon):
    daemon.run("backend", "drain", "web", "a", "--wait")
    daemon.run("backend", "weight", "web", B, 7, "--wait")
    assert not daemon.json("backend", "drain", "web", "a")["changed"]
    changes = daemon.apply(backends=[{"name": "renamed", "address": A}, {"name": "b", "address": B, "weight": 9},
                                     {"name": "d", "address": D, "state": "disabled"}])["changes"]
    assert any("operator's word" in line for line in changes)
    daemon.run("backend", "enable", "web", "d")
    assert daemon.states() == {"renamed": "draining", "b": "up", "d": "up"}
    assert daemon.json("table", "web")["backends"]["b"]["effective_weight"] == 7
    for name in daemon.states():
        daemon.run("backend", "reset", "web", name)
    assert daemon.json("table", "web") == daemon.json("table", "-c", daemon.write(), "web")


def test_enable_leaves_no_word_to_outrank_a_later_edit(daemon):
    daemon.run("backend", "disable", "web", "a")
    daemon.run("backend", "enable", "web", "a")
    daemon.web["backends"][0]["state"] = "draining"
    daemon.apply()
    assert daemon.states()["a"] == "draining"


def test_all_is_one_change_and_is_refused_whole(daemon):
    daemon.configuration["services"]["dns"] = {"listen": "udp://203.0.113.53:53", "backends": [A]}
    daemon.apply()
    for words in ["drain", "--all", A], ["disable", "dns", A], ["weight", "dns", A, 0]:
        assert "last usable backend of the service 'dns'" in daemon.refusal("backend", *words)
    assert daemon.json("backend", "drain", "--all", A, "--force") == {
        "changed": True, "generation": 3, "services": ["dns", "web"]}
    assert "no backend 'x'" in daemon.refusal("backend", "drain", "web", "x")
    assert "no service has" in daemon.refusal("backend", "drain", "--all", "x")


def test_waiting_for_a_backend_that_is_down_times_out_with_the_reason(daemon):
    daemon.apply(backends=[A, "2001:db8::4"])
    result = daemon.run("backend", "enable", "web", "2001:db8::4", "--wait", "--timeout", "50ms", status=1)
    assert "is down: no IPv6 source" in result.stderr


def test_changes_from_many_operators_at_once_are_all_kept(daemon):
    weights = {f"10.0.0.{number}": number for number in range(1, 21)}
    daemon.apply(backends=list(weights))
    with ThreadPoolExecutor(len(weights)) as pool:
        list(pool.map(lambda pair: daemon.run("backend", "weight", "web", *pair), weights.items()))
    daemon.crash("control")
    assert {name: backend["effective_weight"] for name, backend in daemon.backends().items()} == weights


def connect(daemon, cleanup):
    client = cleanup(socket.socket(socket.AF_UNIX))
    client.connect(str(daemon.socket))
    return client


def test_silent_and_garbled_clients_shut_nobody_out(daemon, cleanup):
    control = daemon.status()["pids"]["control"]
    for number in range(300):
        with contextlib.suppress(BrokenPipeError):
            connect(daemon, cleanup).sendall([b"", b"{", b'{"attached": 60000000}\nx'][number % 3])
    requests = [b"\xff\x00\n", b"x" * 9000, b"[]\n", b'{"attached": -1}\n', b'{"version": 2, "command": "status"}\n']
    requests += [b'{"version": 1, "command": "%s"}\n' % name for name in b"apply backend lookup table nothing".split()]
    for request in requests:
        client = connect(daemon, cleanup)
        client.sendall(request)
        assert json.loads(client.recv(4096))["error"]
    assert daemon.json("status")["pids"]["control"] == control
    wait_for(lambda: len(os.listdir(f"/proc/{control}/task")) < 140, "the surplus clients to be dismissed")


def test_a_change_whose_command_has_given_up_is_not_made_later(daemon, cleanup):
    control = daemon.status()["pids"]["control"]
    os.kill(control, signal.SIGSTOP)
    with connect(daemon, cleanup) as client:
        client.sendall(b'{"version": 1, "command": "serve", "on": false}\n')
    os.kill(control, signal.SIGCONT)
    assert not daemon.json("serve", "on")["changed"]
    assert daemon.json("status")["serve"]
