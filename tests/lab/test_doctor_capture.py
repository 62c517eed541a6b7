# SPDX-License-Identifier: GPL-3.0-or-later
"""A capture of a real kernel's sysfs gives the findings that the doctor gave on the node."""

import gzip
import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.filter.ib_diagnose import ib_diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.archive import opened

from tests.support.sysfs import read_facts

INVENTORY = {"ib_nodes": {"hosts": {"node1": None, "node2": None}}}


def said(findings):
    return sorted("{severity} {id} {subject}".format(**each) for each in findings)


@pytest.mark.long
def test_a_capture_gives_the_nodes_findings(lab, tmp_path):
    lab.bring_up()
    node1, node2 = lab["node1"], lab["node2"]
    node1.run("ip link add link ib0 name ib0.8010 type ipoib pkey 0x8010 && ip link set ib0.8010 up")
    node1.run("ip address add 10.16.0.11/16 dev ib0.8010")
    node2.pull_cable()

    options = {"ib_fabric_report_dir": str(tmp_path), "ib_fabric_survey": False, "ib_health_interval": 0}
    done = lab.play("playbooks/doctor.yml", INVENTORY, extra_vars=options, check=False)
    assert (tmp_path / "report.json").exists(), done.output
    reported = [each for each in json.loads((tmp_path / "report.json").read_text())["findings"] if "layer" in each]
    done = lab.play("playbooks/capture.yml", INVENTORY, extra_vars={"ib_capture_dir": str(tmp_path)})
    assert not any(done.changed.values())

    for name, fault in (("node1", "error pkey-missing ib0.8010"), ("node2", "error link-down soft0 port 1")):
        archive = tmp_path / f"{name}.tar.gz"
        with opened(str(archive)) as directory:
            findings = said(ib_diagnose(read_facts(directory)))
        assert fault in findings
        assert findings == said(each for each in reported if name in each["hosts"])
        text = gzip.decompress(archive.read_bytes()).decode("latin-1").replace(":", "")
        assert [word for word in (name, "10.16.0.11", lab[name].guid()[2:]) if word in text] == []
