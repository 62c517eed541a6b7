"""The real slurmctld loads the topology.conf that we write, and says what it understood."""

import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from ansible_collections.ibstack.infiniband.plugins.filter.ib_fabric import ib_fabric
from ansible_collections.ibstack.infiniband.plugins.filter.slurm_topology import slurm_topology
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import files

from tests.support.fabrics import fat_tree
from tests.support.ibsim import PATH, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def daemon(argv, directory):
    with open(directory / f"{argv[0]}.out", "wb") as log:
        env = {"PATH": PATH, "SLURM_CONF": str(directory / "slurm.conf")}
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def load(topology, hosts):
    """What `scontrol show topology` prints, or None if slurmctld ends; and its log. All on loopback."""
    # munged needs a short path for its socket.
    directory = Path(tempfile.mkdtemp(prefix="slurm-"))
    # Slurm does not contact a FUTURE node.
    nodes = "".join(f"NodeName={h} NodeAddr=127.0.0.1 Port={20000 + n} State=FUTURE\n" for n, h in enumerate(hosts))
    (directory / "topology.conf").write_text(topology)
    (directory / "key").write_bytes(os.urandom(64))
    (directory / "slurm.conf").write_text(
        f"ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={free_port()}\nSlurmdTimeout=0\n"
        f"SlurmUser={pwd.getpwuid(os.getuid()).pw_name}\nAuthInfo=socket={directory}/munge\nStateSaveLocation={directory}\n"
        f"SlurmctldPidFile={directory}/pid\nCommunicationParameters=NoCtldInAddrAny\nMailProg=/bin/true\nMpiDefault=none\n"
        f"SelectType=select/cons_tres\nTopologyPlugin=topology/tree\n{nodes}PartitionName=all Nodes=ALL\n"
    )
    munged = ["munged", "-F", "-f", f"--socket={directory}/munge", f"--key-file={directory}/key"]
    munged += [f"--pid-file={directory}/munge.pid", f"--seed-file={directory}/seed"]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        stack.enter_context(daemon(munged, directory))
        wait_for("munged", (directory / "munge").exists)
        controller = stack.enter_context(daemon(["slurmctld", "-D", "-c", "-i"], directory))
        log = directory / "slurmctld.out"
        wait_for("slurmctld", lambda: controller.poll() is not None or "Running as primary" in log.read_text())
        if controller.poll() is not None:
            return None, log.read_text()
        env = {"PATH": PATH, "SLURM_CONF": str(directory / "slurm.conf")}
        shown = subprocess.run(["scontrol", "show", "topology"], env=env, capture_output=True, text=True, check=True)
        return shown.stdout, log.read_text()


def accepted(fabric):
    """Slurm has every host on a switch, and one switch above all of them."""
    topology = slurm_topology(fabric)
    shown, log = load(topology, sorted({node["host"] for node in fabric["adapters"] if node["host"]}))
    assert shown, log
    assert not re.search(r"lack access|no switch can reach|Invalid hostnames|multiple leaf|fatal", log), log
    assert re.findall(r"^SwitchName=(\S+)", shown, re.M) == re.findall(r"^SwitchName=(\S+)", topology, re.M)
    return shown


def test_a_fabric_with_hostile_descriptions():
    plan = fat_tree(leaves=4)
    plan["leaf1"].description = "rack 1 # Nodes=ALL \\"
    plan["leaf2"].description = plan["leaf3"].description = "Quantum Mellanox Technologies"
    plan["leaf4"].description = "sw[1-9],x 123456789012345678901234"
    plan["cn002"].description = "cn002 Switches=leaf1"
    assert re.search(r"SwitchName=spine1 Level=1 .*Nodes=cn\[001-016\]", accepted(ib_fabric(plan.text())))


def test_slurmctld_does_refuse_a_bad_file():
    shown, log = load("SwitchName=top Switches=nowhere\nSwitchName=leaf Nodes=cn1\n", ["cn1"])
    assert shown is None
    assert "invalid child" in log


@pytest.mark.parametrize("name", ["fdr10-qdr-8sw.txt", "hdr-400sw.txt.gz", "p-avakas.txt.gz", "p-plafrim2-subnet0.txt"])
def test_captured_fabrics(shared_data, name):
    accepted(files.read(shared_data / "fabric" / f"ibnetdiscover-{name}")["fabric"])
