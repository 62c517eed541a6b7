# SPDX-License-Identifier: GPL-3.0-or-later
"""A capture gives the facts and findings of its host, and gives away nothing else."""

import gzip
import io
import ipaddress
import json
import struct
import tarfile

import pytest
from ansible_collections.ibstack.infiniband.plugins.filter.ib_diagnose import ib_diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts import captured
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.archive import opened
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.collect import collect
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.recording import Recorder
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._capture.anonymize import anonymized
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._capture.archive import pack
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._capture.pseudonyms import Pseudonyms
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sysfs import NO_MANAGER, Tree, pcie, read_facts

NAMES = Pseudonyms("a key")
KEYFILE = """[connection]
interface-name=ib0
[infiniband]
mtu=4092
[ipv4]
address1=10.77.3.9/16,10.77.0.254
[802-1x]
password=hunter2"""
SECRETS = ["hunter2", "MT2412X00042", "DSN01234", "10.77.0.254"]
PRIVATE = ["cn001", "10.77.", "fd12:3456:", "ADKC3280", "0c42a1abcdef", "filer", "genomes", "0000:1041", "00:00:10:41"]


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path / "host")
    tree.nvswitch_bridge()
    tree.socket_direct()[0].interface("ib0", ["10.77.3.9/16", "fd12:3456::9/64"]).interface(
        "ib0.8010", ["10.78.3.9/16"], "0x8010", "ib0"
    )
    tree.multi_plane("mlx5_2", "rail")[0].interface("ib1", ["10.77.4.9/16"])
    tree.virtual_function("mlx5_3", tree.adapters[4], guid=0, state="1: DOWN").interface("ib2", ["10.79.0.1/16"])
    config = bytes(256) + struct.pack("<I", 0x11010003) + b"DSN01234" + bytes(4) + struct.pack("<IHH", 0x1000D, 31, 29)
    switch = {"0000:00:01.0": pcie(), "0000:01:00.0": pcie(), "0000:02:00.0": pcie() | {"config": config}}
    tree.adapter("mlx5_4", tree.pci("0000:03:00.0", bridges=switch)).port(**NO_MANAGER)
    tree.pci("0000:04:00.0", "0x030200", "nvidia", dict(list(switch.items())[:2]), vendor="0x10de")
    tree.files("/sys/class/mic/mic0", {"state": "online", "serialnumber": "ADKC32800318"})
    tree.netdev("enx0c42a1abcdef")
    tree.write("/etc/NetworkManager/system-connections/cn001-ib0.nmconnection", KEYFILE)
    tree.write("/proc/mounts", "filer:/genomes /genomes nfs rw,proto=rdma,addr=10.77.0.2 0 0")
    tree.write("/sos_commands/networking/ip_-4_rule", "100: from 10.77.3.0/24 lookup 1")
    tree.files("/proc/sys/net/ipv4/conf/ib0", {"arp_ignore": 1})
    return tree


def archive_of(root, anonymize, managers=None):
    recorder = Recorder(str(root))
    notes = captured.notes(collect(recorder, None), managers or {})
    capture = json.loads(json.dumps({**recorder.copy(), "notes": notes, "hostname": "cn001.example.org"}))
    path = root.with_name("capture.tar.gz")
    path.write_bytes(pack(anonymized(capture, NAMES) if anonymize else capture))
    return path


def facts_of(path):
    with opened(str(path)) as directory:
        return read_facts(directory)


def said(facts):
    return [(each["severity"], each["id"], each["subject"]) for each in ib_diagnose(facts, {"ports": 3})]


def test_it_gives_the_same_facts_and_holds_no_secret(tree):
    path = archive_of(tree.root, anonymize=False)
    assert facts_of(path) == tree.facts() | {"captured": True}
    text = gzip.decompress(path.read_bytes()).decode("latin-1")
    assert [word for word in SECRETS if word in text] == []
    assert [word for word in PRIVATE if word not in text] == []


@pytest.mark.parametrize("name", ["gpud-h100", "hwloc-mlx4-xeonphi", "procfs-hfi1-mlx4-mlx5"])
def test_public_hosts_come_through(shared_data, tmp_path, name):
    with tarfile.open(shared_data / "sysfs" / f"{name}.tar.gz") as source:
        source.extractall(tmp_path / "host")
    facts = read_facts(tmp_path / "host") | {"captured": True}
    assert facts_of(archive_of(tmp_path / "host", anonymize=False)) == facts
    assert said(facts_of(archive_of(tmp_path / "host", anonymize=True))) == said(facts)


def test_replaced_values_give_the_same_findings(tree):
    path = archive_of(tree.root, anonymize=True)
    text = gzip.decompress(path.read_bytes()).decode("latin-1")
    assert [word for word in SECRETS + PRIVATE if word in text] == []
    facts, before = facts_of(path), tree.facts() | {"captured": True}
    assert said(facts) == said(before)
    assert {"acs-on-gpu-path", "virtual-function-no-guid", "no-subnet-manager"} < {each[1] for each in said(facts)}
    for records, key in (("interfaces", "device"), ("devices", "kind")):
        assert [each[key] for each in facts[records]] == [each[key] for each in before[records]]


def test_a_dead_manager_shows_in_a_capture(tmp_path):
    tree = Tree(tmp_path / "host")
    tree.adapter().port()
    path = archive_of(tree.root, True, {"mlx5_0 port 1": {"answers": False, "reason": None}})
    assert [each["id"] for each in ib_diagnose(facts_of(path))] == ["no-subnet-manager"]


@given(st.ip_addresses(v=4), st.integers(0, 2**20), st.integers(8, 32))
def test_addresses_share_the_networks_that_they_shared(one, difference, length):
    before = [f"{address}/{length}" for address in (one, ipaddress.ip_address(int(one) ^ difference))]
    shared = [
        len({ipaddress.ip_interface(each).network for each in two}) for two in (before, map(NAMES.address, before))
    ]
    assert shared[0] == shared[1]


def test_another_run_gives_other_values():
    assert NAMES.address("10.1.2.3") != Pseudonyms("another key").address("10.1.2.3")


def test_bad_archives_are_explained(tree, tmp_path):
    path = archive_of(tree.root, anonymize=True)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(Failure, match="could not be unpacked"):
        facts_of(path)
    for text, message in (('{"format": 2}', "has format 2"), ("[", "is damaged")):
        tree.write(captured.FILE, text)
        with pytest.raises(Failure, match=message):
            tree.facts()


@pytest.mark.parametrize("name", ["sys/out/file", "../../../../../..{}/file", "{}/file"])
def test_an_archive_writes_nothing_outside_its_directory(tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    link = tarfile.TarInfo("sys/out")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "odd.tar", "w") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo(name.format(outside)), io.BytesIO())
    if name.startswith("sys"):
        with pytest.raises(Failure, match="could not be unpacked"):
            facts_of(tmp_path / "odd.tar")
    else:
        assert facts_of(tmp_path / "odd.tar")["devices"] == []
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "stays"),
    [("cn001ib0", False), ("ib0-10_77_3_9", False), ("genomes", False), ("ib0", True), ("ibstack-ib0", True)],
)
def test_a_network_file_keeps_only_a_name_that_tells_nothing(tmp_path, name, stays):
    tree = Tree(tmp_path / "host")
    tree.adapter().port().interface("ib0")
    tree.write(f"/etc/NetworkManager/system-connections/{name}.nmconnection", KEYFILE)
    (profile,) = facts_of(archive_of(tree.root, anonymize=True))["interfaces"][0]["saved"]
    assert (name in profile["file"]) == stays


def test_only_a_link_local_address_keeps_its_second_byte():
    def second(address):
        return {Pseudonyms(str(key)).address(address).split(".")[1] for key in range(200)}

    assert second("169.254.3.9") == {"254"}
    assert len(second("169.229.3.9")) > 1
    assert "254" not in second("169.229.3.9") | second("169.252.3.9")
