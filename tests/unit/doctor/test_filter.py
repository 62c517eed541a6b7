# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_diagnose as a playbook calls it, and the engine's promises."""

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.ibstack.infiniband.plugins.filter.ib_diagnose import ib_diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.engine import first_causes
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.finding import Kind
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sysfs import NO_CABLE, Tree

EMPTY = {"format": 1, "devices": []}


def test_it_takes_the_facts_or_what_holds_them(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port(**NO_CABLE)
    facts = tree.facts()
    (finding,) = ib_diagnose(facts)
    assert list(finding) == ["id", "severity", "layer", "subject", "evidence", "cause", "fix"]
    assert ib_diagnose({"infiniband": facts}) == ib_diagnose({"ansible_facts": {"infiniband": facts}}) == [finding]


def test_it_compares_two_looks(tmp_path):
    tree = Tree(tmp_path)
    port = tree.adapter().port()
    earlier = tree.facts()
    tree.write(f"{port.directory}/counters/port_rcv_errors", 7)
    assert ib_diagnose(tree.facts()) == []
    assert ib_diagnose(tree.facts(), earlier=earlier, seconds="600")[0]["evidence"] == "port_rcv_errors +7 in 600 s"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((None,), "holds no InfiniBand facts"),
        (({"distribution": "Debian"},), "holds no InfiniBand facts"),
        ((EMPTY | {"format": 2},), "has format 2"),
        ((EMPTY, {"rate": 100}), "Write 'rate_gbps'"),
        ((EMPTY, None, EMPTY), "seconds is None"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(AnsibleFilterError, match=words):
        ib_diagnose(*arguments)


@given(st.lists(st.sets(st.sampled_from("abcde")), min_size=1, max_size=5))
def test_whatever_the_rules_explain_a_broken_host_keeps_a_finding(explained):
    found = [
        Kind(id, "link", "error", "", "", "", tuple(ids)).found("", "")
        for id, ids in zip("abcde", explained, strict=False)
    ]
    kept = first_causes(found)
    assert kept
    assert all(any(other.explains(each) for other in found) for each in found if each not in kept)
