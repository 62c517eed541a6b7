"""The role opensm on real kernels, with the real opensm and systemd."""

import pytest

PLAY = [{"hosts": "all", "gather_facts": False, "roles": ["ibstack.infiniband.opensm"]}]
SECRET = "0x1badc0ffee15600d"
# A standby takes over after 3 polls of 2 s, not 4 of 10 s.
QUICK = {"sminfo_polling_timeout": 2000, "polling_retry_number": 3}


def inventory(managers=("node1", "node2"), **variables):
    return {
        "ib_nodes": {"hosts": {"node1": None, "node2": None}, "vars": variables},
        "ib_subnet_managers": {"hosts": dict.fromkeys(managers)},
    }


def load_drivers(lab):
    def load(node):
        node.run("modprobe --all ib_umad ib_ipoib")
        node.run(f"ip address add 10.254.0.{node.number}/16 dev ib0 && ip link set ib0 up")

    lab.each(load)


def keys(node):
    return set(node.run("cat /sys/class/infiniband/soft0/ports/1/pkeys/*").stdout.split()) - {"0x0000"}


def pid(node, rail=0):
    return node.run(f"systemctl show --value -p MainPID opensm@{node.guid(rail)}").stdout.strip()


def master(node):
    return int(node.run("sminfo -C soft0 -P 1").stdout.split("guid ")[1].split(",")[0], 16)


def said(play):
    return " ".join(play.output.split())


def test_partitions_reload_restart_and_failover(lab):
    one, two = lab["node1"], lab["node2"]
    load_drivers(lab)
    partitions = [{"name": "private", "pkey": "0x10", "members": ["node2"]}]
    wanted = {"ib_partitions": partitions, "opensm_options": QUICK, "opensm_keys": {"sm_key": SECRET}}

    first = lab.play(PLAY, inventory(**wanted), "--diff")
    assert (one.port()["state"], two.port()["state"], master(two)) == ("ACTIVE", "ACTIVE", int(one.guid(), 16))
    assert (keys(one), keys(two)) == ({"0xffff"}, {"0xffff", "0x8010"})
    assert SECRET[2:] not in first.output + one.run("journalctl --no-pager; cat /var/log/opensm*").stdout
    assert lab.play(PLAY, inventory(**wanted)).changed == {"node1": 0, "node2": 0}

    # A new member takes a reload, and the host outside --limit keeps its key.
    before = pid(one), pid(two)
    partitions[0]["members"].append("node1=limited")
    lab.play(PLAY, inventory(**wanted), "--limit", "node1")
    assert (keys(one), keys(two), pid(one)) == ({"0xffff", "0x0010"}, {"0xffff", "0x8010"}, before[0])

    # A new MTU takes a restart: the standby's first.
    partitions.append({"name": "Default", "mtu": 4096})
    output = lab.play(PLAY, inventory(**wanted)).output
    standbys, _, masters = output.partition("update the standbys")[2].partition("Update the masters")
    assert ("changed: [node2]" in standbys, "changed: [node1]" in standbys) == (True, False)
    assert "changed: [node1]" in masters
    assert pid(one) != before[0]
    assert pid(two) != before[1]
    assert "0x85" in two.run("saquery -g").stdout.partition("ff12:401b:ffff::ffff:ffff")[2].split("pkey")[0]

    one.run(f"systemctl stop opensm@{one.guid()}")
    two.wait_until(f"sminfo | grep 'guid {int(two.guid(), 16):#x},.*SMINFO_MASTER'", 120)
    # With no cached path, this needs an answer from the new master.
    one.run("ip link set ib0 down && ip link set ib0 up")
    assert one.ping(f"10.254.0.{two.number}", size=2016, interface="ib0", wait=60)
    assert "0x8010" in keys(two)


@pytest.mark.long
def test_a_manager_that_could_not_open_its_port_tries_again(lab):
    one = lab["node1"]
    load_drivers(lab)
    lab.play(PLAY, inventory(["node1"]))
    unit = f"opensm@{one.guid()}"
    one.run(f"systemctl stop {unit} && mv /dev/infiniband/umad0 /dev/umad0.away && systemctl start {unit}")
    one.wait_until(f"grep 'Unable to open port' /var/log/opensm.{one.guid()}.log && ! pgrep -x opensm")
    one.run("mv /dev/umad0.away /dev/infiniband/umad0")
    one.wait_until("sminfo | grep SMINFO_MASTER", 40)


@pytest.mark.long
def test_no_manager_then_an_unknown_one_is_left_alone(lab):
    one, two = lab["node1"], lab["node2"]
    lab.bring_up()
    stranger = one.run("systemctl show --value -p MainPID lab-opensm0").stdout

    assert not any(lab.play(PLAY, inventory(managers=[])).changed.values())
    refused = lab.play(PLAY, inventory(managers=["node2"]), check=False)
    assert f"a manager that the inventory does not know: master {one.guid()}" in said(refused)
    assert refused.changed["node2"] == 0
    assert not two.run("pgrep -x opensm", check=False).stdout
    assert one.run("systemctl show --value -p MainPID lab-opensm0").stdout == stranger
    assert master(two) == int(one.guid(), 16)

    lab.play(PLAY, inventory(managers=["node2"], opensm_other_manager="displace"))
    assert master(one) == int(two.guid(), 16)

    one.run("systemctl stop lab-opensm0")
    last = lab.play(PLAY, inventory(managers=[]), check=False)
    assert "is the last on its subnet, and was left running" in said(last)

    two.run("systemctl stop opensm")
    one.pull_cable()
    one.plug_cable()
    one.wait_for_port("INIT")
    lonely = lab.play(PLAY, inventory(managers=[], opensm_timeout=2), "--limit", "node1", check=False)
    assert "Add one or two hosts to the group ib_subnet_managers" in said(lonely)


@pytest.mark.long
def test_two_subnets_a_failed_restart_and_a_move(start_lab):
    lab = start_lab(rails=2)
    one, two = lab["node1"], lab["node2"]
    load_drivers(lab)
    # Debian's package, as a user would have installed it: it starts a manager on every port.
    one.install("opensm")
    one.run("systemctl start opensm")
    two.wait_for_port(rail=1)
    ports = ["ib0", {"port": "ib1", "subnet_prefix": "0xfe80000000000001"}]
    wanted = {"opensm_ports": ports, "opensm_options": QUICK}

    lab.play(PLAY, inventory(["node1"], **wanted, opensm_allow_restart=True))
    assert two.run("cat /sys/class/infiniband/soft1/ports/1/gids/0").stdout.startswith("fe80:0000:0000:0001")
    assert len(one.run("pgrep -x opensm").stdout.split()) == 2

    # One switch is no fat tree, and without a fallback opensm routes nothing.
    before = one.read("/etc/opensm/opensm.conf")
    bad = {"opensm_routing_engine": "ftree,no_fallback", "opensm_timeout": 15}
    failed = lab.play(PLAY, inventory(["node1"], **wanted, **bad), check=False)
    assert "It runs with its previous files again" in said(failed)
    assert one.read("/etc/opensm/opensm.conf") == before

    lab.play(PLAY, inventory(["node2"], **wanted))
    assert master(one) == int(two.guid(), 16)
    assert not one.run("pgrep -x opensm; ls /etc/systemd/system/opensm*", check=False).stdout
