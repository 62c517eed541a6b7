# SPDX-License-Identifier: GPL-3.0-or-later
"""What a release offered and stored keeps working. The released code wrote all of released/, so never edit that."""

import json
from pathlib import Path

import pytest
from ansible_collections.ibstack.infiniband.plugins.filter.ib_diagnose import ib_diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._guard import timer
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_rollout import state as rollout
from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib import files as ipoib
from ansible_collections.ibstack.infiniband.plugins.module_utils._mpss import rollback as mpss_rollback
from ansible_collections.ibstack.infiniband.plugins.module_utils._mpss import state as mpss
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import rollback as ofed_rollback
from ansible_collections.ibstack.infiniband.plugins.module_utils._opensm import configuration
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg.copies import Copies
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import state as ofed
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.state import StateError, Stored
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.transaction import Backup
from ansible_collections.ibstack.infiniband.plugins.module_utils._ufm import product
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, files
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Subnet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document

from tests.support import public_names
from tests.support.sysfs import Tree

RELEASED = Path(__file__).parent / "released"
MANIFEST = Stored("/var/lib/ibstack/ofed/way-back/manifest.json", Copies)
READERS = {
    "guard/armed.json": [timer.ARMED.read],
    "ib_rollout/state.json": [rollout.STATE.read],
    "ipoib/backup.json": [Stored("/var/lib/ibstack/ipoib/backup.json", Backup).read],
    "ipoib/state.json": [ipoib.STATE.read],
    "mpss/state.json": [mpss.read],
    "mpss/way-back/manifest.json": [mpss_rollback.NOTES.read],
    "ofed/state.json": [ofed.read],
    "ofed/way-back/manifest.json": [ofed_rollback.notes().read, MANIFEST.read],
    "opensm/state.json": [configuration.RECORD.read],
    "ufm/state.json": [product.STATE.read],
}


def released(name):
    return json.loads((RELEASED / name).read_text())


def lost(old, new, place=""):
    """Where `new` lacks something of `old`, or has another value. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key, NotImplemented), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for pair in zip(old, new, strict=True) for each in lost(*pair, f"{place}[]")]
    return [] if old == new else [place]


def test_a_loss_is_seen():
    assert lost({"a": [{"b": 1, "c": None}], "d": [1]}, {"a": [{"b": 2}], "d": [], "e": 0}) == [
        ".a[].b",
        ".a[].c",
        ".d",
    ]


def test_the_names_and_defaults():
    old, new = released("names.json"), public_names.of(RELEASED.parents[3])
    assert [
        (kind, name) for kind, names in old["names"].items() for name in names if name not in new["names"][kind]
    ] == []
    assert lost(old["defaults"], new["defaults"]) == []


def test_every_stored_file_has_a_reader():
    assert {str(path.relative_to(RELEASED / "state")) for path in RELEASED.glob("state/**/*.json")} == set(READERS)


@pytest.mark.parametrize("name", READERS)
def test_state_opens_whole_and_a_later_format_is_refused(tmp_path, name):
    old, file = released(f"state/{name}"), tmp_path / "var/lib/ibstack" / name
    file.parent.mkdir(parents=True)
    for read in READERS[name]:
        file.write_text(json.dumps(old))
        assert lost(old, read(Host(str(tmp_path)))) == []
        file.write_text(json.dumps(old | {"format": 99}))
        with pytest.raises(StateError, match="has format 99"):
            read(Host(str(tmp_path)))


@pytest.mark.parametrize("name", ["report.json", "snapshot.json"])
def test_a_saved_fabric_opens_whole_and_compares(name):
    saved, now = files.read(RELEASED / name), files.read(RELEASED / "fabric.txt")["fabric"]
    assert lost(released(name)["fabric"], saved["fabric"]) == lost(saved["fabric"], now) == []
    del now["links"][-1]
    assert "cable-vanished" in [one["id"] for one in engine.diagnose(Fleet(subnets=[Subnet("", now)], snapshot=saved))]


def test_a_report_keeps_its_keys():
    old = released("report.json")
    fleet = Fleet(subnets=[Subnet("fabric.txt", files.read(RELEASED / "fabric.txt")["fabric"])])
    assert lost(old, document.build(fleet, engine.diagnose(fleet), old["time"])) == []


def test_facts_keep_their_keys_and_old_ones_are_judged(tmp_path):
    tree = Tree(tmp_path)
    port = tree.adapter().port(pkeys=("0xffff", "0x8010"))
    port.interface("ib0", ["10.1.0.7/16"]).interface("ib0.8010", pkey="0x8010", parent="ib0")
    tree.adapter("mlx5_1").port(state="2: INIT", lid="0x0", sm_lid="0x0")
    tree.coprocessor()
    old = released("facts.json")
    assert lost(old, tree.facts()) == []
    assert "no-subnet-manager" in [finding["id"] for finding in ib_diagnose(old, {"ports": 2})]
