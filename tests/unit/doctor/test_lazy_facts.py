"""Facts that are read on use are the same facts, for fewer queries of the adapter."""

import tempfile

from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.collect import collect
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.diagnosis import diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.node import Node
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check.reading import Watched
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.sysfs import Tree

KEYS = st.sampled_from(["0xffff", "0x7fff", "0x8010", "0x0010", "0x0000", "0x8000", "N/A"])


@settings(max_examples=25)
@given(st.lists(KEYS, max_size=5), st.sampled_from([0, 65535, "N/A"]))
def test_the_same_facts_and_findings(keys, errors):
    with tempfile.TemporaryDirectory() as directory:
        tree = Tree(directory)
        port = tree.adapter().port(keys, {"symbol_error": errors}, **{"hw_counters/lifespan": 1, "hw_counters/x": 2})
        port.interface("ib0", ["10.1.0.1/16"]).interface("ib0.8010", pkey="0x8010", parent="ib0")
        lazy, whole = collect(Watched(directory, len), None), collect(tree.host(), None)
        assert diagnose(Node(lazy)) == diagnose(Node(whole))
        assert lazy == whole


def test_a_healthy_port_is_asked_for_its_first_key_alone(tmp_path):
    tree, read = Tree(tmp_path), []
    tree.adapter().port(["0xffff", *["0x0000"] * 126]).interface("ib0", ["10.1.0.1/16"])
    assert diagnose(Node(collect(Watched(str(tmp_path), read.append), None))) == []
    assert {path.rpartition("/")[2] for path in read if "/pkeys/" in path} == {"0"}
