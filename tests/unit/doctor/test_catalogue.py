# SPDX-License-Identifier: GPL-3.0-or-later
"""The rules, their tests and their documentation name the same findings."""

import re
from pathlib import Path

from tests.support.sysfs import Tree
from tools import findings

HERE = Path(__file__).parent
DOCS = findings.PAGE.parent
NODE_KINDS = findings.engine.kinds(findings.diagnosis.RULES)


def test_the_list_of_findings_is_current():
    assert findings.PAGE.read_text() == findings.page(), "run `make reference`"


def test_ids_are_unique_and_explain_only_what_exists():
    ids = [kind.id for kind in findings.kinds()]
    assert len(ids) == len(set(ids))
    assert {name for kind in NODE_KINDS for name in kind.explains} <= {*ids, *findings.LAYERS}


def test_every_node_finding_is_named_in_a_test_of_the_rules():
    words = set(re.findall(r"[a-z-]+", "".join(path.read_text() for path in HERE.glob("test_rules_*.py"))))
    assert [kind.id for kind in NODE_KINDS if kind.id not in words] == []


def test_every_key_of_the_facts_is_documented(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port().interface("ib0")
    tree.coprocessor()
    tree.write("/etc/sysconfig/network/ifcfg-ib0", "MTU=2044")
    facts = tree.facts()
    device, adapter, interface = facts["devices"][0], facts["adapters"][0], facts["interfaces"][0]
    records = [facts, device, device["ports"][0], adapter, adapter["hops"][0], interface, interface["saved"][0]]
    records += [facts["coprocessors"][0], facts["device_nodes"][0], facts["services"]]
    documented = set(re.findall(r"`(\w+)(?:\[\])?`", (DOCS / "facts.md").read_text()))
    assert {key for record in records for key in record} - documented == set()
