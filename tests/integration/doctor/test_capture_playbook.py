# SPDX-License-Identifier: GPL-3.0-or-later
"""capture.yml under real Ansible, on a container that has a made-up sysfs."""

import gzip
import json

from tests.support.containers import Cluster
from tests.support.simulated_hosts import PYTHON
from tests.support.sysfs import NO_MANAGER, Tree

PLAYBOOK = "playbooks/capture.yml"
PROFILE = "DEVICE=ib0\nMTU=4092\nIPADDR=10.77.3.9\nPREFIX=16\nIEEE_8021X_PASSWORD=hunter2\n"


def judge(cluster, report, root="/", **more):
    """The findings of ib_facts and the filter, as "severity id subject"."""
    findings = "{{ seen | ibstack.infiniband.ib_diagnose({'ports': 2}) | to_json }}"
    tasks = [
        {"ibstack.infiniband.ib_facts": {"root": str(root)}, "register": "seen", **more},
        {"ansible.builtin.copy": {"content": findings, "dest": str(report)}, "delegate_to": "localhost"},
    ]
    hosts = {"secretnode": {"ansible_python_interpreter": "/host/python"}}
    cluster.playbook([{"hosts": "all", "gather_facts": False, "tasks": tasks}], host_variables=hosts)
    return ["{severity} {id} {subject}".format(**each) for each in json.loads(report.read_text())]


def test_a_capture_gives_the_hosts_findings_and_none_of_its_secrets(tmp_path):
    with Cluster({"secretnode": "debian12"}) as cluster:
        node, tree = cluster["secretnode"], Tree(tmp_path / "host")
        # ib0 has the index of a real interface, so that the kernel reports its address.
        node.run("ip link add spare type veth && ip address add 10.77.3.9/16 dev spare")
        index = node.read("/sys/class/net/spare/ifindex").strip()
        port = tree.adapter(node_desc="secretnode mlx5_0").port(pkeys=["0x7fff", "0x8a01"])
        port.interface("ib0", ifindex=index, iflink=index)
        tree.adapter("mlx5_1", node_desc="secretnode mlx5_1").port(**NO_MANAGER)
        tree.nvswitch_bridge()
        tree.write("/python", PYTHON.format(root="/host", python="/usr/bin/python3"), 0o755)
        node.put(tree.root, "/host")
        node.run("mkdir -p /dev/infiniband /etc/sysconfig/network-scripts")
        node.write("/etc/sysconfig/network-scripts/ifcfg-ib0", PROFILE)
        archive = tmp_path / "out/secretnode.tar.gz"

        def capture(*args, **variables):
            hosts = {"secretnode": {"ansible_python_interpreter": "/host/python"}}
            variables = {"ib_capture_dir": str(archive.parent), **variables}
            return cluster.playbook(PLAYBOOK, args, check=False, variables=variables, host_variables=hosts)

        refused = capture(ib_capture_anonymize="perhaps")
        assert (refused.rc, 'secretnode: ib_capture_anonymize is "perhaps"' in refused.output) == (2, True), refused
        assert (capture("--check").rc, archive.exists()) == (0, False)
        done = capture()
        assert (done.rc, done.changed, f"Written: {archive}" in done.output) == (0, 0, True), done.output
        text = gzip.decompress(archive.read_bytes()).decode("latin-1")
        assert [word for word in ("secretnode", "hunter2", "10.77.3.9", node.address, "MT2412X") if word in text] == []

        live = judge(cluster, tmp_path / "live.json")
        copied = judge(cluster, tmp_path / "copy.json", archive, delegate_to="localhost")
        assert {"error no-subnet-manager mlx5_1 port 1", "warning pkey-index-zero ib0"} < set(live)
        # The filter sends nothing. The capture tried to ask, and this host cannot.
        assert sorted(copied) == sorted(each.replace("info manager-not", "warning manager-not") for each in live)

        assert capture(ib_capture_anonymize=False).rc == 0
        text = gzip.decompress(archive.read_bytes()).decode("latin-1")
        assert ["secretnode" in text, "10.77.3.9" in text, "hunter2" in text] == [True, True, False]
