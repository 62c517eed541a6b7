# SPDX-License-Identifier: GPL-3.0-or-later
"""Files that others wrote for our interfaces."""

import contextlib
import json
import os
from pathlib import Path

import pytest
import yaml
from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib import confirm, files
from ansible_collections.ibstack.infiniband.plugins.module_utils._system import transaction
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ipoib.readers.ifupdown import cut as cut_ifupdown
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ipoib.readers.netplan import cut as cut_netplan
from hypothesis import given
from hypothesis import strategies as st

from tests.support.ipoib import Machine, written

IB0 = {"name": "ib0", "address": "10.1.0.7/16"}
HARDWARE = "80:00:02:08:FE:80:00:00:00:00:00:00:00:02:C9:03:00:00:10:01"
SCRIPTS = "/etc/sysconfig/network-scripts/"
PROFILES = "/etc/NetworkManager/system-connections/"


def removed(plan):
    return sorted(path for path, content in written(plan).items() if content is None)


@pytest.mark.parametrize(
    ("manager", "theirs", "bystanders"),
    [
        (
            "network-scripts",
            {
                SCRIPTS + "ifcfg-fabric": '\ufeffDEVICE="ib0"\r\nONBOOT=no',
                SCRIPTS + "route-fabric": "10.9.0.0/16 dev ib0",
            },
            {
                SCRIPTS + "ifcfg-ib0.bak": "DEVICE=ib0",
                SCRIPTS + "ifcfg-ib0:1": "DEVICE=ib0:1",
                SCRIPTS + "ifcfg-ib1": "",
            },
        ),
        (
            "networkmanager",
            {SCRIPTS + "ifcfg-ib0": "TYPE=InfiniBand", PROFILES + "Fabric 1": f"[infiniband]\nmac-address={HARDWARE}"},
            {
                PROFILES + "child": f"[infiniband]\nmac-address={HARDWARE}\np-key=32784",
                PROFILES + "eth0": "[connection]",
            },
        ),
        (
            "networkd",
            {"/etc/systemd/network/01.network": "[Match]\nName = ib0", "/etc/systemd/network/01.network.d/a.conf": ""},
            {
                "/etc/systemd/network/50.network": "[Match]\nName=ib*",
                "/etc/systemd/network/51.network": "[Match]\nName=ib0 ib1",
            },
        ),
        ("wicked", {"/etc/sysconfig/network/ifroute-ib0": ""}, {"/etc/sysconfig/network/ifcfg-ib0": "STARTMODE=auto"}),
    ],
)
def test_only_the_definitions_of_our_interface_go(tmp_path, manager, theirs, bystanders):
    machine = Machine(tmp_path, manager, rails=2)
    for path, text in (theirs | bystanders).items():
        machine.write(path, text)
    plan = machine.plan([IB0])
    assert removed(plan) == sorted(theirs)
    assert "ib0 is taken over from" in plan["notices"][0]


def test_a_name_that_the_old_file_tied_to_a_port_stays_tied(tmp_path):
    machine = Machine(tmp_path, "network-scripts")
    machine.write(SCRIPTS + "ifcfg-ib0", f"DEVICE=ib0\nHWADDR={HARDWARE}")
    machine.addresses("ib0", IB0["address"])
    plan = machine.plan([IB0])
    assert '"?*00:02:c9:03:00:00:10:01", NAME="ib0"' in written(plan)["/etc/udev/rules.d/81-ibstack-ipoib.rules"]
    machine.save(plan)
    assert machine.plan([IB0])["steps"] == []


def test_a_shared_file_keeps_every_other_byte(tmp_path):
    machine = Machine(tmp_path, "ifupdown")
    rest = b"# caf\xe9 {{ x }}\r\niface eth0 inet dhcp\r\n"
    machine.write("/etc/network/interfaces", b"auto ib0 eth0\niface ib0 inet static\n up a \\\n iface b\n" + rest)
    machine.save(machine.plan([IB0]))
    include = b"\nsource /etc/network/interfaces.d/ibstack-ipoib\n"
    assert machine.path("/etc/network/interfaces").read_bytes() == b"auto eth0\n" + rest + include
    assert not [step for step in machine.plan([IB0])["steps"] if step.startswith("write")]


STANZAS = st.lists(st.sampled_from(["eth0", "ib0", "ib0.8010", "ib00"]), max_size=5)


@given(STANZAS, st.sampled_from(["\n", "\r\n"]))
def test_cutting_a_stanza_equals_never_having_written_it(names, end):
    def text(listed):
        return "".join(f"auto {name}{end}iface {name} inet static{end}\taddress 10.0.0.1/8{end}" for name in listed)

    assert cut_ifupdown(text(names), ["ib0"]) == text(name for name in names if name != "ib0")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "network:\n  ethernets:\n    'ib0':\n      addresses:\n      - 10.1.0.7/16\n\n"
            "      mtu: 2044\n    # why\n    eth0: {}\n",
            "network:\n  ethernets:\n    # why\n    eth0: {}\n",
        ),
        ("# top\r\nnetwork:\r\n  ethernets:\r\n    ib0: {}\r\n  version: 2", "# top\r\nnetwork:\r\n  version: 2"),
        (
            "network: {ethernets: {ib0: {}, eth0: {dhcp4: yes}}}",
            "network: {ethernets: {eth0: {dhcp4: yes}}}",
        ),
        ("network:\n  ethernets:\n    ib0: {}\n", "network:\n  version: 2\n"),
    ],
)
def test_a_netplan_entry_is_cut_out(before, after):
    assert cut_netplan(before, "ethernets", "ib0") == after


def test_a_netplan_entry_is_found_by_its_match(tmp_path):
    machine = Machine(tmp_path, "netplan-networkd")
    entries = {"fabric": {"match": {"macaddress": HARDWARE}, "set-name": "ib0"}, "all": {"match": {"name": "en*"}}}
    machine.write("/etc/netplan/50.yaml", yaml.safe_dump({"network": {"ethernets": entries}}))
    plan = machine.plan([IB0])
    assert list(yaml.safe_load(written(plan)["/etc/netplan/50.yaml"])["network"]["ethernets"]) == ["all"]
    assert plan["change"]["retired_ids"] == ["fabric"]
    assert plan["change"]["records"]["ib0"]["match"] == {"guid": "0x0002c90300001001"}


def test_changes_are_backed_up_and_undone(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "state_path", lambda *parts: str(tmp_path / "backups"))
    plain, target, link, new = (tmp_path / name for name in ("plain", "target", "link", "new"))
    plain.write_bytes(b"old \xff")
    plain.chmod(0o640)
    target.write_text("linked")
    link.symlink_to("target")
    wishes = [(plain, "ours"), (link, None), (new, "ours")]
    changes = [files.Change({"path": str(path), "content": content, "mode": "0600"}) for path, content in wishes]
    directory = files.back_up(changes)
    for change in changes:
        change.make()
    assert (plain.read_text(), link.is_symlink(), target.exists()) == ("ours", False, True)
    assert Path(directory + str(plain)).read_bytes() == b"old \xff"
    assert json.loads(Path(directory, "backup.json").read_text()) == {"format": 1, "files": [str(plain), str(link)]}
    for change in changes:
        change.undo()
    assert (plain.read_bytes(), plain.stat().st_mode & 0o777) == (b"old \xff", 0o640)
    assert (link.readlink().name, new.exists()) == ("target", False)


def test_a_shared_file_that_changed_since_the_plan_is_not_overwritten(tmp_path):
    (tmp_path / "interfaces").write_text("edited meanwhile")
    with pytest.raises(Failure, match="changed during this run"):
        files.Change({"path": str(tmp_path / "interfaces"), "content": "new", "expect": "as observed"})


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_change_is_undone_unless_it_is_confirmed(tmp_path, monkeypatch, confirmed):
    monkeypatch.setattr(confirm, "DIRECTORY", str(tmp_path))
    monkeypatch.setattr(confirm, "host_lock", contextlib.nullcontext)
    reader, writer = os.pipe()
    token = confirm.arm(lambda: os.write(writer, b"undone"), 30 if confirmed else 0)
    os.close(writer)
    assert not confirmed or confirm.claim(token)
    with open(reader, "rb") as watcher:
        assert watcher.read() == (b"" if confirmed else b"undone")
    assert not confirm.claim(token)
