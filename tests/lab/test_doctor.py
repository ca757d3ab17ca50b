"""The lab is broken in the ways that users break theirs, and doctor names each."""

import json
import shlex

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.lab import open_lab
from halbach_lab.network import Layout
from live import Balancer, check_transfers, echo_once

DEVICE = "0000:fe:1f.7"


def doctor(host, *arguments, under=()):
    """Returns what is not ok, by check."""
    result = host.run(*under, "halbach", "doctor", "--json", *arguments, status=None)
    answer, found = json.loads(result.stdout), {}
    assert result.returncode == bool(answer["problems"])
    for finding in answer["findings"]:
        if finding["level"] != "ok":
            found.setdefault(finding["check"], []).append(finding)
    return found


def problems(found):
    return {check: [each for each in findings if each["level"] == "problem"] for check, findings in found.items()
            if any(each["level"] == "problem" for each in findings)}


def of_file(balancer, under=(), **node):
    configuration = {**balancer.configuration, "node": {**balancer.node, **node}}
    return doctor(balancer.host, "-c", balancer.lab.write_configuration(balancer.host, configuration), under=under)


def mend(host, finding, **blanks):
    host.run(*(blanks.get(word, word) for word in shlex.split(finding["command"])))


@pytest.fixture(scope="module")
def idle(root):
    with open_lab(Layout(backends=1, backends_behind_router=True)) as lab:
        yield Balancer(lab)


def test_a_sound_file_has_no_problem_and_nothing_is_changed(idle):
    def state():
        return [idle.host.run(*line.split()).stdout for line in ("ip -d address", "ip route", "ethtool -k eth0")]

    before = state()
    assert not problems(found := of_file(idle)) and not {"port", "next_hops", "mtu", "privileges"} & set(found)
    assert state() == before and [path.name for path in idle.host.folder.iterdir()] == ["halbach.yaml"]
    text = idle.host.run("halbach", "doctor", "-c", idle.host.folder / "halbach.yaml").stdout
    # 1500, less 20 of IPv4, 8 of UDP, 4 of GUE, and 4 + 3 * 4 for its hops.
    assert "leaves 1452" in text and "0 problems" in text


def test_with_no_balancer_it_says_so(idle):
    [finding] = problems(doctor(idle.host))["balancer"]
    assert finding["command"] == "halbach doctor -c FILE"


def test_the_wrong_interface(idle):
    [finding] = problems(of_file(idle, ports=["eth7"]))["port"]
    assert "eth7" in finding["message"] and "eth0" in finding["message"]
    idle.host.ip("link add eth1 type veth peer name other")
    found = problems(of_file(idle, ports=["eth1"]))
    assert found["port"][0]["command"] == "ip link set dev eth1 up"
    assert "leaves by eth0, which is not in node.ports" in found["next_hops"][0]["message"]
    idle.host.ip("link delete eth1")


def test_no_route_to_a_backend(idle):
    router = idle.lab.router.address[4]
    idle.host.ip("route delete default")
    [finding] = problems(of_file(idle))["next_hops"]
    assert f"no route to the backend {idle.lab.backends[0].address[4]}" in finding["message"]
    mend(idle.host, finding, ROUTER=router)
    assert not problems(of_file(idle))


def test_the_balancers_mtu_is_too_small(idle):
    idle.host.ip("link set eth0 mtu 1300")
    [finding] = problems(of_file(idle))["mtu"]
    assert "IPv6 needs 1280" in finding["message"]
    mend(idle.host, finding)
    assert "mtu" not in of_file(idle)


def test_cores_and_privileges(idle):
    assert "1000" in problems(of_file(idle, cores=1000))["cores"][0]["message"]
    found = problems(of_file(idle, under=["setpriv", "--bounding-set=-net_raw,-ipc_lock"]))
    assert "needs CAP_NET_RAW, CAP_IPC_LOCK;" in found["privileges"][0]["message"]


def pretending(driver, script=":"):
    """A machine with one NIC and no hugepages. Each command of a host has a mount namespace of its own."""
    return "sh", "-ec", f"""mount -t tmpfs pretence /sys/bus; mount -t tmpfs pretence /sys/kernel/mm
        mkdir -p /sys/bus/pci/devices/{DEVICE}; cd /sys/bus/pci/devices/{DEVICE}; ln -s ../{driver} driver
        {script}; exec "$@" """, "-"


def test_a_pci_port_with_the_wrong_driver_no_iommu_and_no_hugepages(idle):
    found = problems(of_file(idle, pretending("ixgbe"), ports=[DEVICE]))
    assert found["port"][0]["command"] == f"modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci {DEVICE}"
    assert "intel_iommu=on" in found["iommu"][0]["command"]
    assert found["hugepages"][0]["command"].startswith("sysctl vm.nr_hugepages=")


def test_a_pci_port_in_a_shared_group_on_another_numa_node(idle):
    found = of_file(idle, pretending("vfio-pci", """echo 63 >numa_node; echo 500-503 >local_cpulist
        mkdir -p iommu_group/devices/0000:fe:1f.6; ln -s ../ahci iommu_group/devices/0000:fe:1f.6/driver"""),
                    ports=[DEVICE])
    assert "port" not in found
    assert "0000:fe:1f.6, which ahci drives" in found["iommu"][0]["message"]
    assert "from 500-503" in found["numa"][0]["message"]


def test_each_broken_backend_is_named_with_its_cause(make_served_lab):
    lab = make_served_lab(backends=4)
    balancer = Balancer(lab).start()
    found = doctor(balancer.host)
    assert not problems(found) and "tunnels" not in found and "traffic" in found
    echo_once(lab)

    _, silent, addressless, narrow = lab.backends
    silent.run("halbach-backend", "down")
    addressless.ip(f"address delete {lab.service[4]}/32 dev lo")
    narrow.ip("link set eth0 mtu 1400")
    found = doctor(balancer.host)
    assert list(problems(found)) == ["tunnels"] and not {"traffic", "offloads"} & set(found)
    said = {host.name: [each for each in found["tunnels"] if each["message"].startswith(host.name)]
            for host in lab.backends}
    assert [len(findings) for findings in said.values()] == [0, 1, 1, 2]
    assert "not unwrapping" in said[silent.name][0]["message"]
    assert f"at {lab.service[4]}: it unwraps the tunnel, but that service address is missing" in \
        said[addressless.name][0]["message"]
    assert "--gue-port 6080" in said[silent.name][0]["command"]
    assert "an MTU on the way is below 1500" in said[narrow.name][0]["message"]

    for host in silent, addressless, narrow:
        mend(host, said[host.name][0], DEVICE="eth0")
    assert "tunnels" not in doctor(balancer.host, "web")


def test_offloads_that_are_on_do_no_harm_but_are_named(make_served_lab):
    lab = make_served_lab(backends=1, offloads=True, virtual_device=True)
    balancer = Balancer(lab).start()
    wait_for(lambda: balancer.json("backends")["web"]["backend-1"]["state"] == "up", "the backend")
    check_transfers(lab, 4, 100_000)
    [finding] = doctor(balancer.host)["offloads"]
    assert finding["level"] == "warning" and finding["command"] == "ethtool -K DEVICE tx off"

    balancer.host.run("ethtool", "-K", "eth0", "gro", "on")
    [finding] = problems(doctor(balancer.host))["offloads"]
    mend(balancer.host, finding)
    assert not problems(doctor(balancer.host))
