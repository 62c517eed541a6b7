"""The roles opensm and ufm with no VM: real systemd, opensm and tools in a container, attached to ibsim."""

import glob
import re
import shutil
from pathlib import Path

import pytest

from tests.support.containers import Cluster, image
from tests.support.ibsim import port_guid, star

pytestmark = pytest.mark.long

UNIT = f"opensm@{port_guid(1)}"
PRELOAD = "LD_PRELOAD=/opt/sim/libumad2sim.so"
SETUP = f"""
set -e
systemctl stop opensm
cp -a /sys/class/net /run/net
mount -t tmpfs none /sys/class
cp -a /run/net /sys/class/net
mkdir -p /sys/class/infiniband_mad /dev/infiniband /etc/systemd/system/opensm@.service.d
touch /sys/class/infiniband_mad/abi_version /dev/infiniband/issm0
for tool in saquery sminfo smpquery ibstat; do
    mv /usr/sbin/$tool /opt/sim/
    printf '#!/bin/sh\\ncd /opt/sim; {PRELOAD} exec ./%s "$@"\\n' $tool >/usr/sbin/$tool
    chmod +x /usr/sbin/$tool
done
printf '[Service]\\nEnvironment={PRELOAD}\\nWorkingDirectory=/opt/sim\\n' \\
    >/etc/systemd/system/opensm@.service.d/sim.conf
systemctl daemon-reload
systemd-run --unit sim /opt/sim/ibsim -s -n /opt/sim/net
systemd-run --unit sysfs python3 /opt/sim/sysfs.py {port_guid(1)}
"""


@pytest.fixture
def cluster():
    """One host, which is the adapter n1 of a fabric of three."""
    with Cluster({"sm": image("debian12", install="opensm")}) as started:
        node = started["sm"]
        node.put(shutil.which("ibsim"), "/opt/sim/ibsim")
        node.put(glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")[0], "/opt/sim/libumad2sim.so")
        node.put(Path(__file__).parents[2] / "standins/ibsim_sysfs.py", "/opt/sim/sysfs.py")
        node.write("/opt/sim/net", star(3))
        node.run(SETUP)
        wait_for_state(node, "INIT")
        yield started


def wait_for_state(node, state):
    node.run(f"timeout 60 sh -c 'until grep -s {state} /sys/class/infiniband/*/ports/1/state; do sleep 0.5; done'")


def play(cluster, managers=("sm",), check=True, **variables):
    run = cluster.role(
        "opensm", groups={"ib_subnet_managers": managers}, variables={"ib_activate": True, **variables}, check=check
    )
    assert (run.rc == 0) == check, run.output
    return " ".join(run.output.split())


def test_no_manager_then_an_unknown_one(cluster):
    node = cluster["sm"]
    assert "Add one or two hosts to the group ib_subnet_managers" in play(cluster, [], False, opensm_timeout=1)

    attach = f"--setenv {PRELOAD} --setenv SIM_HOST=n2 --working-directory /opt/sim"
    node.run(f"systemd-run --unit stranger {attach} opensm --priority 8")
    wait_for_state(node, "ACTIVE")
    assert f"does not know: master {port_guid(2)} (n2)" in play(cluster, check=False)
    assert not node.exists("/etc/opensm/opensm.conf")

    play(cluster, opensm_other_manager="standby")
    assert "priority 0 state 2 SMINFO_STANDBY" in node.run("sminfo -D 0").stdout
    assert "priority 8 state 3 SMINFO_MASTER" in node.run("sminfo").stdout


def test_takeover_reload_fallback_rollback_and_the_last_manager(cluster):
    node = cluster["sm"]

    def pid():
        return node.run(f"systemctl show --value -p MainPID {UNIT}").stdout

    node.run(f"echo PORTS={port_guid(1)} >/etc/default/opensm && systemctl start opensm")
    wait_for_state(node, "ACTIVE")
    wanted = {
        "opensm_keys": {"sa_key": "0x1badc0ffee15600d"},
        "ib_partitions": [],
        "opensm_routing_engine": "torus-2QoS",
    }
    inherited = pid()
    assert "opensm_allow_restart is false" in play(cluster, check=False, **wanted)
    assert pid() == inherited
    wanted |= {"opensm_allow_restart": True, "opensm_priority": 14}
    assert "torus-2QoS does not fit this fabric, and opensm uses minhop" in play(cluster, **wanted)
    assert "priority 14 state 3" in node.run("sminfo").stdout

    before = pid()
    wanted["ib_partitions"] = [{"name": "a", "pkey": 16, "members": ["sm=limited"]}]
    play(cluster, **wanted)
    assert (pid(), "0x0010" in node.run("smpquery -D pkeys 0").stdout) == (before, True)

    files = node.run("cat /etc/opensm/*").stdout
    bad = {"opensm_routing_engine": "torus-2QoS,no_fallback", "opensm_timeout": 4}
    assert "It runs with its previous files again" in play(cluster, check=False, **wanted | bad)
    assert node.run("cat /etc/opensm/*").stdout == files
    assert "1badc0ffee" not in node.run("journalctl --no-pager; cat /var/log/opensm*").stdout

    assert "is the last on its subnet, and was left running" in play(cluster, [], False, opensm_timeout=1)
    assert pid() != "0\n"


def test_a_manager_that_waits_to_restart_is_seen_by_a_stack_change_and_stops_with_its_unit(cluster):
    node = cluster["sm"]
    play(cluster)
    failing = "[Service]\nExecStart=\nExecStart=/bin/true\nRestartSec=300\n"  # as opensm without its port
    node.write(f"/etc/systemd/system/{UNIT}.service.d/failing.conf", failing)
    node.run(f"systemctl daemon-reload && systemctl restart {UNIT}")
    node.run(f"timeout 20 sh -c 'until systemctl show -p SubState {UNIT} | grep auto-restart; do sleep 0.2; done'")
    node.put(Path(__file__).parents[3] / "plugins/module_utils", "/opt/utils")
    look = "from utils._system.host import Host; from utils._stack import live; "
    look += "print(live.snapshot(Host())['services'])"
    assert UNIT in node.run(f'cd /opt && python3 -c "{look}"').stdout
    play(cluster, [])
    assert node.run(f"systemctl is-active {UNIT}", check=False).stdout == "inactive\n"


def test_ufm_is_installed_and_started(cluster, tmp_path):
    """UFM is a stand-in, and its ib0 a veth that /sys/class shows as IPoIB."""
    node = cluster["sm"]
    address = ":".join(re.findall("..", "00000048fe80000000000000" + port_guid(1)[2:]))
    node.put("/usr/bin/openssl", "/usr/bin/openssl")
    node.write("/usr/lib/ssl/openssl.cnf", "[req]\ndistinguished_name = name\n[name]\n")
    node.run(f"""
        set -e
        mkdir -p /etc/sudoers.d /etc/systemd/system/ufm-enterprise.service.d /sys/class/net/ib0
        cp /etc/systemd/system/opensm@.service.d/sim.conf /etc/systemd/system/ufm-enterprise.service.d/
        ip link add ib0 type veth && ip address add 10.254.254.7/24 dev ib0 && ip link set ib0 up
        cd /sys/class/net/ib0
        ip -o link show ib0 | cut -d: -f1 >ifindex; echo 32 >type; echo 0x1003 >flags; echo {address} >address
    """)
    media = Path(__file__).parents[2] / "standins/ufm_media"
    (tmp_path / "site.lic").write_text("A made-up licence.\n")
    variables = {
        "ib_activate": True,
        "ufm_source": shutil.make_archive(str(tmp_path / "ufm"), "gztar", media.parent, media.name),
        "ufm_license": str(tmp_path / "site.lic"),
        "ufm_config": {"Telemetry": {"history_enabled": True}},
        "ufm_ignore_checks": ["system", "stack", "disk", "basics"],
        "ufm_timeout": 60,
    }
    run = {"groups": {"ib_ufm": ["sm"]}, "variables": variables}
    # Starting UFM pulls in network-online.target, and that Debian's opensm, unless the role opensm has disarmed it.
    roles = ["ibstack.infiniband.opensm", "ibstack.infiniband.ufm"]
    both = [{"hosts": "all", "gather_facts": False, "roles": roles}]
    assert f"UFM's web interface is at https://{node.address}/ufm_web/" in cluster.playbook(both, **run).output
    assert "priority 15 state 3" in node.run("sminfo").stdout
    assert node.read("/opt/ufm/conf/gv.cfg") == (media / "gv.cfg").read_text().replace("= false", "= true")
    assert node.run("systemctl is-enabled ufm-enterprise").stdout == "enabled\n"
    assert cluster.role("ufm", **run).changed == 0
