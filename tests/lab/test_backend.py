"""The commands of halbach-backend: what they change on a machine, what they refuse, and what they put back."""

import shutil
import socket

import pytest

from halbach_lab.hosts import run
from support.configuration import as_people_save
from wrapper import status

UP = ["halbach-backend", "up", "--device=eth0", "--from=192.0.2.0/24"]
ADDRESSES = ["--address=203.0.113.10", "--address=2001:db8:f::10", "--address=203.0.113.64/26",
             "--address=2001:db8:e::/64"]
OTHERS_FILTER = "tc filter add dev {} ingress priority {} protocol all u32 match u32 0 0"


@pytest.fixture
def backend(make_lab):
    return make_lab(backends=1).backends[0]


def state(host):
    """All that `up` could have touched, less the link-local addresses, which the kernel adds in its own time."""
    return host.run("sh", "-c", """
        (ip -oneline address; ip route show table all; ip -6 route show table all) | grep -v -e fe80: -e ff00:
        tc qdisc; sysctl net.ipv4.conf; ethtool -k eth0
        for device in $(ls /sys/class/net); do
            cat /sys/class/net/$device/flags; tc filter show dev $device ingress; tc filter show dev $device egress
        done""").stdout.splitlines()


def add_device(host, name):
    host.ip(f"link add {name} type veth peer name {name}-peer")


def test_status_shows_the_settings_in_canonical_form(backend):
    backend.run(*UP, *ADDRESSES, "--address=2001:DB8:F:0::10/128", "--from=2001:db8:a::/64")
    shown = status(backend)
    assert set(shown.pop("counters").values()) == {0}
    assert "net.ipv4.conf.all.arp_ignore=1" in shown.pop("changed")
    assert shown == {"up": True, "ready": True, "devices": ["eth0"], "from": ["192.0.2.0/24", "2001:db8:a::/64"],
                     "addresses": ["203.0.113.10", "203.0.113.64/26", "2001:db8:e::/64", "2001:db8:f::10"],
                     "gue_ports": [6080], "mss": {"ipv4": 1356, "ipv6": 1336}, "missing": []}
    text = backend.run("halbach-backend", "status").stdout
    assert "203.0.113.10, 203.0.113.64/26" in text and "unknown_sender" in text


def test_before_up_status_fails_and_down_has_nothing_to_do(backend):
    assert status(backend, 1) == {"up": False, "ready": False}
    assert "not up" in backend.run("halbach-backend", "down").stdout


def test_down_undoes_everything_after_several_ups(backend):
    add_device(backend, "eth1")
    backend.run("ethtool", "-K", "eth0", "rx-udp-gro-forwarding", "on")
    backend.sysctl("ipv4.conf.all.arp_announce=1")
    before = state(backend)
    backend.run(*UP, *ADDRESSES)
    backend.run(*UP, "--device=eth1", "--address=203.0.113.11", "--mss=off")
    backend.run(*UP, "--device=eth1", *ADDRESSES)
    assert state(backend) != before
    backend.run("halbach-backend", "down")
    assert state(backend) == before
    assert not status(backend, 1)["up"]


def test_a_repeated_up_undoes_what_it_no_longer_needs(backend):
    add_device(backend, "eth1")
    backend.run(*UP, "--device=eth1", *ADDRESSES)
    backend.run(*UP, "--address=2001:db8:f::11", "--mss=off")
    now = "\n".join(state(backend))
    assert "2001:db8:f::11" in now and now.count("name halbach_unwrap") == 1 and "all.arp_ignore = 0" in now
    for gone in "203.0.113.", "2001:db8:f::10", "2001:db8:e:", "halbach_mss", "clsact ffff: dev eth1", "rp_filter = 2":
        assert gone not in now


def test_down_leaves_what_was_there_before_up(backend):
    backend.ip("address add 203.0.113.10/32 dev lo", "address add 2001:db8:f::10/128 dev lo",
               "route add local 203.0.113.64/26 dev lo")
    backend.sysctl("ipv4.conf.all.arp_ignore=2")
    backend.run("tc", "qdisc", "add", "dev", "eth0", "clsact")
    before = state(backend)
    backend.run(*UP, *ADDRESSES)
    assert "net.ipv4.conf.all.arp_ignore = 2" in state(backend)
    backend.run("halbach-backend", "down")
    assert state(backend) == before


def test_down_leaves_what_others_did_since_up(backend):
    backend.run(*UP, *ADDRESSES)
    backend.sysctl("ipv4.conf.all.arp_ignore=2")
    backend.run(*OTHERS_FILTER.format("eth0", 100).split())
    backend.run("halbach-backend", "down")
    now = "\n".join(state(backend))
    assert "all.arp_ignore = 2" in now and "pref 100 u32" in now and "halbach" not in now


def test_status_names_what_has_gone_missing_and_up_mends_it(backend):
    before = state(backend)
    backend.run(*UP, *ADDRESSES)
    backend.ip("address del 203.0.113.10/32 dev lo")
    backend.run("tc", "qdisc", "del", "dev", "eth0", "clsact")
    assert status(backend, 1)["missing"] == ["the clsact qdisc on eth0", "203.0.113.10 on lo", "the MSS filter on eth0",
                                             "the unwrapping filter on eth0"]
    backend.run(*UP, *ADDRESSES)
    assert status(backend)["ready"]
    backend.run("halbach-backend", "down")
    assert state(backend) == before


def test_down_works_after_the_device_is_gone(backend):
    before = state(backend)
    add_device(backend, "eth1")
    backend.run("halbach-backend", "up", "--device=eth1", "--from=192.0.2.1", *ADDRESSES)
    backend.ip("link del eth1")
    assert "gone" in status(backend, 1)["devices"][0]
    backend.run("halbach-backend", "down")
    assert state(backend) == before


def test_up_brings_lo_up_in_a_fresh_namespace(root):
    script = f"ip link add eth0 type veth && {' '.join(UP + ADDRESSES)} && ip link show lo"
    assert "LOOPBACK,UP" in run("unshare", "--net", "sh", "-c", script).stdout


def test_each_namespace_has_its_own_state(make_lab):
    first, second = make_lab(backends=2).backends
    first.run(*UP, "--address=203.0.113.1")
    second.run(*UP, "--address=203.0.113.2")
    assert status(first)["addresses"] == ["203.0.113.1"]
    first.run("halbach-backend", "down")
    assert status(second)["addresses"] == ["203.0.113.2"]


def test_commands_at_the_same_time_take_turns(backend):
    before = state(backend)
    commands = [backend.start(*UP, f"--address=203.0.113.{number}") for number in range(1, 9)]
    assert [command.wait() for command in commands] == [0] * 8
    assert backend.run("ip", "address").stdout.count("203.0.113.") == 1
    backend.run("halbach-backend", "down")
    assert state(backend) == before


def test_the_backend_does_not_connect_from_a_service_address(backend):
    # This address shares more bits with the destination than the backend's own does, and both are off its device.
    backend.ip(f"address del {backend.address[6]}/64 dev eth0", f"address add {backend.address[6]}/128 dev lo",
               f"address del {backend.address[4]}/25 dev eth0", "route add 198.51.100.0/24 dev eth0",
               "route add 2001:db8:f::/64 dev eth0")
    backend.run(*UP, *ADDRESSES)
    backend.ip(f"address add {backend.address[4]}/32 dev lo")
    for version, destination in (4, "198.51.100.1"), (6, "2001:db8:f::11"):
        with backend.connect(destination, 9, socket.SOCK_DGRAM) as connection:
            assert connection.getsockname()[0] == backend.address[version]


@pytest.mark.parametrize("already_up", [False, True])
@pytest.mark.parametrize("preparation, option, message", [
    ("true", "--device=eht0", "'eht0' is no device here; this machine's Ethernet devices: eth0, "),
    ("ip tuntap add tun0 mode tun", "--device=tun0", "not an Ethernet device"),
    ("tc qdisc add dev eth1 ingress", "--device=eth1", "--mss off"),
    ("true", "--address=192.0.2.0/24", "192.0.2.11 is on one of this machine's links"),
    # These two fail when much has been changed already.
    ("sysctl net.ipv6.conf.lo.disable_ipv6=1", "--address=2001:db8:f::10", "sysctl net.ipv6.conf.lo.disable_ipv6=0"),
    ("tc qdisc add dev eth1 clsact; " + OTHERS_FILTER.format("eth1", 72), "--device=eth1", "priority 72"),
], ids=["no device", "not Ethernet", "ingress qdisc", "own address", "no IPv6", "priority taken"])
def test_a_refused_up_says_why_and_changes_nothing(backend, already_up, preparation, option, message):
    add_device(backend, "eth1")
    backend.run("sh", "-ec", preparation)
    if already_up:
        backend.run(*UP, "--address=203.0.113.10", "--mss=off")
    before = state(backend), status(backend, not already_up)
    [line] = backend.run(*UP, "--address=203.0.113.11", option, status=1).stderr.splitlines()
    assert message in line
    assert (state(backend), status(backend, not already_up)) == before


@pytest.mark.parametrize("command", [UP[1:] + ADDRESSES, ["status"], ["down"]], ids=["up", "status", "down"])
@pytest.mark.parametrize("lacking", ["-all", "-sys_admin"])
def test_without_privileges_the_cure_is_named(backend, command, lacking):
    result = backend.run("setpriv", f"--bounding-set={lacking}", "halbach-backend", *command, status=1)
    assert "sudo" in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_file_says_the_same_as_options(backend, tmp_path):
    backend.run(*UP, *ADDRESSES[:2], "--gue-port=19523", "--gue-port=6080", "--mss=1300")
    expected = status(backend)
    text = ("device: eth0\naddress: [203.0.113.10, '2001:db8:f::10']\n"
            "from:\n  - 192.0.2.0/24\ngue_port: [19523, 6080]\nmss: 1300\n")
    for content in text.encode(), *as_people_save(text).values():
        backend.run("halbach-backend", "down")
        (tmp_path / "backend.yaml").write_bytes(content)
        backend.run("halbach-backend", "up", "-c", tmp_path / "backend.yaml")
        assert status(backend) == expected


def test_the_most_addresses_can_be_replaced_by_as_many_others(backend, tmp_path):
    def up(first, count, exit_status=0):
        addresses = [f"2001:db8:e:{number:x}::/64" for number in range(first, first + count)]
        (tmp_path / "many.yaml").write_text(f"device: eth0\nfrom: 192.0.2.1\naddress: {addresses}\n")
        return backend.run("halbach-backend", "up", "-c", tmp_path / "many.yaml", status=exit_status)

    up(0, 4096)
    up(4096, 4096)
    assert len(status(backend)["addresses"]) == 4096
    assert "the limit is 4096" in up(0, 4097, 1).stderr


# What follows is refused before the machine is looked at. The device exists nowhere, in case it is not.


def refusal(*arguments, status):
    result = run("halbach-backend", *arguments, status=status)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("options, message", [
    ("--address=203.0.113.10", "up needs --from"),
    ("--from=192.0.2.1", "up needs --address"),
    ("--from=192.0.2.1 --address=203.0.113.10/24", "write 203.0.113.10 for one address, or 203.0.113.0/24 for all"),
    ("--from=192.0.2.0/33 --address=203.0.113.10", "from 0 to 32"),
    ("--from=balancer --address=203.0.113.10", "not an IP address"),
    ("--from=192.0.2.1 --address=0.0.0.0/0", "unicast"),
    ("--from=192.0.2.1 --address=ff02::1", "unicast"),
    ("--from=192.0.2.1 --address=203.0.113.10 --mss=10", "auto, off or a number from 536"),
    ("--from=192.0.2.1 --address=203.0.113.10 --gue-port=0", "--gue-port"),
    ("--from=192.0.2.1 --address=203.0.113.10 " + " ".join(f"--gue-port={n}" for n in range(1, 10)), "limit is 8"),
    ("--form 192.0.2.1", "did you mean --from?"),
    ("-c backend.yaml", "not both"),
])
def test_wrong_usage_exits_with_2(options, message):
    assert message in refusal("up", "--device=nowhere", *options.split(), status=2)


def test_all_the_mistakes_of_a_file_come_with_their_places(tmp_path):
    path = tmp_path / "backend.yaml"
    assert "No such file" in refusal("up", "-c", path, status=1)
    path.write_text("device: nowhere\nadress: 203.0.113.10\nfrom: []\nmss: [1300]\ngue_port: [6080, 70000]\n")
    lines = refusal("up", "-c", path, status=1).splitlines()
    assert [line.split(": ")[0] for line in lines] == [f"{path}:{place}" for place in ("2:1", "3:7", "4:6", "5:18")]
    assert "did you mean 'address'?" in lines[0]
    path.write_text("")
    assert "missing the key 'from'" in refusal("up", "-c", path, status=1)


@pytest.mark.parametrize("command", ["up", "status", "down"])
def test_help_has_examples(command):
    assert f"Examples:\n  halbach-backend {command}" in run("halbach-backend", command, "--help").stdout


def test_it_needs_no_dpdk():
    libraries = run("ldd", shutil.which("halbach-backend")).stdout
    assert "libbpf" in libraries and "librte_" not in libraries
