# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_guard under a real systemd. A second container is the peer; tests/lab has the reboots of a real kernel."""

import json
import time

import pytest

from tests.support.containers import Cluster

DIRECTORY = "/var/lib/ibstack/guard"
TIMEOUT = 5
CUT = "ip link set eth0 down"
FIX = "ip link set eth0 up"


@pytest.fixture(scope="module")
def peer():
    with Cluster({"peer": "debian12"}) as cluster:
        yield cluster["peer"]


@pytest.fixture
def cluster():
    with Cluster({"node": "debian12"}) as started:
        yield started


def guard(cluster, *tasks, **options):
    tasks = [{"ibstack.infiniband.ib_guard": task, "ignore_errors": len(tasks) > 1} for task in tasks]
    return cluster.playbook([{"hosts": "all", "gather_facts": False, "tasks": tasks}], **options)


def armed(peer, **more):
    return {"state": "armed", "restore": ["/root/restore", "a b"], "timeout": TIMEOUT, "peers": [peer.address], **more}


def arm(cluster, peer, restore, **more):
    """The restore command logs its runs, and so does a systemctl that only pretends to reboot."""
    node = cluster["node"]
    node.write("/root/restore", f'#!/bin/sh\necho "$1" >>/root/restores\n{restore}\n', 0o755)
    fake = '#!/bin/sh\ncase "$*" in *reboot) echo >>/root/reboots ;; *) exec /bin/systemctl "$@" ;; esac\n'
    node.write("/usr/local/bin/systemctl", fake, 0o755)
    guard(cluster, armed(peer, **more))
    return node


def decision(node):
    node.run(
        f"for try in $(seq 120); do systemctl is-active -q ibstack-guard || ! test -e {DIRECTORY}/last.json || exit 0;"
        "sleep 0.5; done; journalctl -u ibstack-guard; exit 1"
    )
    return json.loads(node.read(f"{DIRECTORY}/last.json"))


def count(node, name):
    return len(node.run(f"cat /root/{name}", check=False).stdout.splitlines())


def is_gone(node):
    return not node.run(
        f"ls {DIRECTORY}/armed.json /etc/systemd/system/*/ibstack* /etc/systemd/system/ibstack*", False
    ).stdout


def test_a_dead_path_is_restored_once_but_not_while_an_install_holds_the_lock(cluster, peer):
    timeout = 3 * TIMEOUT  # The lock must be taken before the guard has seen the path work for this long.
    node = arm(cluster, peer, FIX, reboot=True, timeout=timeout)
    node.run(["flock", "/run/ibstack.lock", "sh", "-c", f"{CUT}; sleep {timeout + 3}; ! test -e /root/restores"])
    last = decision(node)
    assert (last["outcome"], last["format"]) == ("restored", 1)
    assert "has no link" in last["detail"]
    assert node.read("/root/restores") == "a b\n"
    assert count(node, "reboots") == 0
    assert is_gone(node)


@pytest.mark.long
def test_a_working_path_stands_it_down_until_the_next_boot(cluster, peer):
    address = cluster["node"].address
    node = arm(cluster, peer, "exit 1")
    assert decision(node)["outcome"] == "stood-down"
    node.run(CUT)
    time.sleep(TIMEOUT + 3)
    assert not is_gone(node)
    node.run(f"rm {DIRECTORY}/last.json")
    node.restart()
    node.run(f"ip address replace {address}/16 dev eth0")
    assert decision(node)["outcome"] == "stood-down"
    assert count(node, "restores") == 0
    assert is_gone(node)


@pytest.mark.long
@pytest.mark.parametrize(
    ("restore", "reboot", "outcome", "reboots"),
    [
        ("exit 3", True, "restored-rebooted", 1),
        ("exit 3", False, "restored-reboot-due", 0),
        (f"{FIX}; exit 3", True, "restored-reboot-due", 0),
        ("echo disk full; exit 1", True, "restore-failed", 0),
    ],
)
def test_it_reboots_only_with_consent_and_need_and_never_tries_again(cluster, peer, restore, reboot, outcome, reboots):
    node = arm(cluster, peer, restore, reboot=reboot)
    node.run(CUT)
    last = decision(node)
    assert last["outcome"] == outcome
    assert ("disk full" in last["detail"]) == (outcome == "restore-failed")
    assert (count(node, "restores"), count(node, "reboots")) == (1, reboots)
    assert is_gone(node)


@pytest.mark.long
def test_silence_counts_as_dead_though_the_link_is_up(cluster, peer):
    node = arm(cluster, peer, "ip neighbour flush dev eth0 nud all")
    node.run(f"ip neighbour replace {peer.address} lladdr 02:00:00:00:00:99 dev eth0 nud permanent")
    last = decision(node)
    assert last["outcome"] == "restored"
    assert f"no answer from {peer.address}" in last["detail"]


@pytest.mark.long
def test_a_peer_that_drops_pings_still_counts_by_arp(cluster):
    with Cluster({"quiet": "debian12"}, options=["--sysctl=net.ipv4.icmp_echo_ignore_all=1"]) as other:
        node = arm(cluster, other["quiet"], "exit 1")
        assert json.loads(node.read(f"{DIRECTORY}/armed.json"))["paths"][0]["peers"] == [other["quiet"].address]
        assert decision(node)["outcome"] == "stood-down"


@pytest.mark.long
def test_an_interrupted_restore_is_resumed_once(cluster, peer):
    node = arm(cluster, peer, "sleep 600")
    node.run(CUT)
    for runs in (1, 2):
        node.run(f"timeout 60 sh -c 'until [ $(cat /root/restores | wc -l) = {runs} ]; do sleep 0.5; done' 2>/dev/null")
        node.restart()
    node.run(f"timeout 30 sh -c 'while [ -e {DIRECTORY}/armed.json ]; do sleep 0.5; done'")
    assert "interrupted twice" in decision(node)["detail"]
    assert count(node, "restores") == 2


def test_bad_input_and_check_mode_leave_nothing_and_disarming_is_idempotent(cluster, peer):
    node = cluster["node"]
    node.write("/root/restore", "#!/bin/sh\n", 0o755)
    bad = [armed(peer, restore=["restore"]), armed(peer, timeout=0), armed(peer, peers=["gateway"])]
    output = guard(cluster, *bad).output
    for message in ("full path of a program", "Give at least 5 seconds", "is not an IP address"):
        assert message in " ".join(output.split())
    assert guard(cluster, armed(peer), args=["--check"]).changed == 1
    assert is_gone(node)
    run = guard(cluster, armed(peer, timeout=300), {"state": "disarmed"}, {"state": "disarmed"})
    assert (run.changed, run.recap["node"]["ignored"]) == (2, 0)
    assert is_gone(node)
    assert node.run("systemctl is-active ibstack-guard", check=False).returncode != 0


@pytest.mark.long
def test_pings_are_answered_over_ipv4_and_ipv6(cluster, peer):
    """Fixed neighbour entries take ARP out of it, as for a peer behind a router."""
    node, mac = cluster["node"], peer.read("/sys/class/net/eth0/address").strip()
    node.write("/root/restore", "#!/bin/sh\n", 0o755)
    peer.run("ip address replace fd00:7::1/64 dev eth0 nodad")
    node.run("ip address add fd00:7::2/64 dev eth0 nodad")
    for address in (peer.address, "fd00:7::1"):
        node.run(f"ip neighbour replace {address} lladdr {mac} dev eth0 nud permanent")
    guard(cluster, armed(peer, timeout=300, address=" FD00:7:0::2", peers=[peer.address, "fd00:7::1"]))
    assert json.loads(node.read(f"{DIRECTORY}/armed.json"))["paths"] == [
        {"address": node.address, "peers": [peer.address]},
        {"address": "fd00:7::2", "peers": ["fd00:7::1"]},
    ]
