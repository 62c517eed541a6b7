# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role plans for a host, and what it refuses there."""

import json
import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.collect import collect
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.saved import collect as saved_settings
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ipoib.ports import ports_of

from tests.support.ipoib import EVERYTHING, MANAGERS, Machine, parse, written

IB0 = {"name": "ib0", "address": "10.1.0.7/16"}
NFS = "10.1.0.1:/home /home nfs4 rw,proto=rdma,addr=10.1.0.1 0 0"


def link(plan, name="ib0"):
    return plan["change"]["records"][name]


@pytest.fixture
def converged(tmp_path):
    machine = Machine(tmp_path, rails=2)
    machine.addresses("ib0", IB0["address"])
    machine.save(machine.plan([IB0]))
    return machine


def test_a_host_with_nothing_listed_is_left_alone(tmp_path):
    assert Machine(tmp_path, manager=None).plan([]) == {"steps": [], "refusals": ""}


def test_a_converged_host_has_no_steps_even_with_a_floating_address(converged):
    converged.addresses("ib0", "10.1.0.200/16")
    assert converged.plan([IB0])["steps"] == []


@pytest.mark.parametrize("manager", MANAGERS)
def test_files_are_written_once_and_all_removed(tmp_path, manager):
    machine = Machine(tmp_path, manager, rails=4)
    options = {"ib_activate": False, "ipoib_backend": MANAGERS[manager][0]}
    entries = [{key: value for key, value in each.items() if key != "pci"} for each in EVERYTHING]
    first = machine.plan(entries, **options)
    assert json.loads(json.dumps(first)) == first
    assert first["change"]["touch"] == []
    machine.save(first)
    assert machine.plan(entries, **options)["steps"] == []
    assert written(machine.plan([], **options)) == dict.fromkeys(written(first))


@pytest.mark.parametrize("manager", [each for each in MANAGERS if "netplan" not in each])
def test_the_doctor_reads_back_what_was_written(tmp_path, manager):
    machine = Machine(tmp_path, manager)
    machine.save(machine.plan([IB0 | {"mode": "connected", "mtu": 60000}], ipoib_backend=MANAGERS[manager][0]))
    (found,) = saved_settings(machine.host())["ib0"]
    assert (found["mode"], found["mtu"], found["addresses"]) == ("connected", 60000, [IB0["address"]])


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_backend_is_detected(tmp_path, manager):
    system = {"family": "redhat", "distribution": "rocky", "major": 8}
    plan = Machine(tmp_path, manager, system=system).plan([IB0])
    assert (plan["backend"], plan["change"]["driver"]) == (MANAGERS[manager][0], manager.removeprefix("ifcfg-"))


@pytest.mark.parametrize(
    ("family", "distribution", "major", "backend"),
    [
        ("redhat", "centos", 7, "ifcfg"),
        ("redhat", "rhel", 9, "networkmanager"),
        ("suse", "sles", 15, "wicked"),
        ("suse", "sles", 16, "networkmanager"),
        ("debian", "ubuntu", 24, "netplan"),
        ("debian", "debian", None, "networkd"),
    ],
)
def test_an_image_gets_the_backend_of_its_distribution(tmp_path, family, distribution, major, backend):
    machine = Machine(tmp_path, None, 0, {"family": family, "distribution": distribution, "major": major})
    plan = machine.plan([IB0], ib_activate=False)
    assert (plan["backend"], plan["refusals"]) == (backend, "")


def test_a_backend_that_does_not_run_is_refused(tmp_path):
    refusal = Machine(tmp_path).plan([IB0], ipoib_backend="NetworkManager")["refusals"]
    assert "networkmanager does not run the network on this host. Choose networkd" in refusal


def test_a_missing_interface_is_refused_once_the_driver_is_loaded(tmp_path):
    machine = Machine(tmp_path)
    assert not machine.plan(["ib1"], final=False)["refusals"]
    assert (
        "it has ib0 (adapter mlx5_0 port 1, guid 0x0002c90300001001, pci 0000:3b:00.0)"
        in machine.plan(["ib1"])["refusals"]
    )


def test_an_ethernet_interface_is_never_taken(tmp_path):
    machine = Machine(tmp_path)
    machine.netdev("eth0")
    machine.netdev("bond0")
    assert "not an InfiniBand interface" in machine.plan(["eth0"], final=False)["refusals"]
    assert "has that name" in machine.plan([{"name": "bond0", "members": ["ib0"]}])["refusals"]


@pytest.mark.parametrize(
    ("live", "keys", "mode", "mtu"),
    [
        ({}, {}, "datagram", None),
        ({"mtu": 1500}, {}, "datagram", 1500),
        ({"mode": "connected", "mtu": 60000}, {}, "connected", 60000),
        ({"mode": "connected", "mtu": 2044}, {"mtu": 65520}, "connected", 65520),
        ({"mode": "connected", "mtu": 65520}, {"mode": "datagram"}, "datagram", None),
        ({}, {"mode": "connected"}, "connected", 65520),
    ],
)
def test_mode_and_mtu_left_out_stay(tmp_path, live, keys, mode, mtu):
    found = link(Machine(tmp_path, **live).plan([IB0 | keys]))
    assert (found["mode"], found["mtu"]) == (mode, mtu)


def test_a_link_that_is_down_keeps_what_its_old_file_says(tmp_path):
    machine = Machine(tmp_path, "network-scripts", flags="0x1002")
    machine.write("/etc/sysconfig/network-scripts/ifcfg-ib0", "DEVICE=ib0\r\nCONNECTED_MODE='Yes'\r\nMTU=32000 # jumbo")
    found = link(machine.plan([IB0]))
    assert (found["mode"], found["mtu"]) == ("connected", 32000)


@pytest.mark.parametrize("rails", [0, 1])
def test_mtu_65520_with_the_mode_left_at_datagram_is_refused_in_the_preflight(tmp_path, rails):
    refusal = Machine(tmp_path, rails=rails).plan([IB0 | {"mtu": "65520"}], final=False)["refusals"]
    assert "ipoib_interfaces[0].mtu is 65520: ib0 is in datagram mode" in refusal


@pytest.mark.parametrize("entry", [IB0, {"name": "ib0.8010"}, {"name": "bond0", "members": ["ib0"]}])
def test_connected_mode_is_refused_where_the_driver_lacks_it(tmp_path, entry):
    machine = Machine(tmp_path, connected_capable=False)
    refusal = machine.plan([entry | {"mode": "connected"}])["refusals"]
    assert "the driver of ib0 has no connected mode" in refusal
    assert "ipoib_enhanced" not in refusal
    machine.write("/sys/module/ib_ipoib/parameters/ipoib_enhanced", "1")
    assert "ipoib_enhanced=0" in machine.plan([entry | {"mode": "connected"}])["refusals"]


@pytest.mark.parametrize(
    ("select", "rule"),
    [
        ({"guid": "0x0002c90300001002"}, 'ATTR{address}=="?*00:02:c9:03:00:00:10:02", NAME="rail0"'),
        ({"pci": "3b:00.0", "port": 2}, 'KERNELS=="0000:3b:00.0", ATTR{dev_port}=="1", NAME="rail0"'),
        ({"adapter": "mlx5_0", "port": 2}, 'KERNELS=="0000:3b:00.0", ATTR{dev_port}=="1", NAME="rail0"'),
    ],
)
def test_a_selected_port_gets_its_name(tmp_path, select, rule):
    machine = Machine(tmp_path)
    machine.adapters[0].port().interface("ibp59s0d1")
    entries = [{"name": "rail0", **select}, {"name": "rail0.8010"}]
    plan = machine.plan(entries)
    assert (plan["refusals"], plan["change"]["renames"]) == ("", {"ibp59s0d1": "rail0"})
    assert rule in written(plan)["/etc/udev/rules.d/81-ibstack-ipoib.rules"]
    items = parse(entries)[0]["ipoib"]["interfaces"]
    assert [ports_of(each, items, machine.facts()) for each in items] == [[("mlx5_0", 2)]] * 2


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ([{"name": "rail0", "adapter": "mlx5_0"}], "the adapter has several ports"),
        ([{"name": "rail0", "guid": 7}], "no such interface"),
        ([{"name": "ib0", "adapter": "mlx5_0", "port": 2}], "another interface of this host has that name"),
        (["ib1", {"name": "rail0", "adapter": "mlx5_0", "port": 2}], "List each port once"),
    ],
)
def test_a_bad_selection_is_refused(tmp_path, entries, words):
    machine = Machine(tmp_path)
    machine.adapters[0].port().interface("ib1")
    assert words in machine.plan(entries)["refusals"]


def test_only_rails_in_one_subnet_are_routed_by_source_and_a_new_rail_renumbers_none(tmp_path):
    machine = Machine(tmp_path, rails=4)
    entries = [IB0, {"name": "ib2", "address": "10.1.2.7/16"}, {"name": "ib3", "address": "10.3.0.7/16"}]
    plan = machine.plan(entries)
    tables = [link(plan, name)["rules"][0]["table"] for name in ("ib0", "ib2")]
    assert len(set(tables)) == 2
    assert link(plan)["routes"] == [{"to": "10.1.0.0/16", "via": None, "metric": 100, "table": tables[0]}]
    assert link(plan)["sysctl"]["arp_ignore"] == "1"
    assert (link(plan, "ib3")["rules"], link(plan, "ib3")["sysctl"]) == ([], {})
    more = machine.plan([{"name": "ib1", "address": "10.1.1.7/16"}, *entries])
    assert [link(more, name) for name in ("ib0", "ib2")] == [link(plan, name) for name in ("ib0", "ib2")]


@pytest.mark.parametrize(
    ("entries", "restarts"),
    [
        ([IB0 | {"mtu": 4092}], False),
        ([IB0 | {"routes": ["10.9.0.0/16"], "address6": "fd00::7/64"}], False),
        ([IB0, "ib1", "ib0.8010"], False),
        ([IB0 | {"mode": "connected"}], True),
        ([IB0 | {"address": "10.1.0.8/16"}], True),
        ([IB0 | {"name": "bond0", "members": ["ib0"]}], True),
        ([], True),
    ],
)
def test_only_a_restart_under_a_mount_needs_consent(converged, entries, restarts):
    converged.write("/proc/mounts", NFS)
    plan = converged.plan(entries)
    assert plan["change"]["restart"] == ["ib0"] * restarts
    assert ("ipoib_allow_restart is false: ib0 must go down" in plan["refusals"]) == restarts
    assert not converged.plan(entries, ipoib_allow_restart="yes")["refusals"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"/proc/mounts": NFS}, "the mount /home"),
        ({"/proc/mounts": "10.7.0.1@o2ib1:/fs /scratch lustre rw 0 0"}, "the mount /scratch"),
        ({"/proc/77/comm": "slurmstepd", "/proc/77/cmdline": "slurmstepd: [12.batch]"}, "a job (slurmstepd)"),
        ({"/var/spool/pbs/mom_priv/jobs/12.head.JB": ""}, "a job (PBS)"),
        ({"/proc/net/tcp": "head\n0: 0700010A:9C40 0900010A:9C41 01"}, "connections with 10.1.0.9"),
        ({"/proc/net/tcp": "head\n0: 0700010A:0016 0900010A:9C41 01"}, None),
        ({"/proc/mounts": "192.0.2.1:/home /home nfs4 rw,addr=192.0.2.1 0 0"}, None),
        ({"/proc/77/comm": "slurmstepd", "/proc/77/cmdline": "/usr/sbin/slurmstepd\0infinity"}, None),
    ],
)
def test_what_counts_as_use(converged, files, words):
    for path, text in files.items():
        converged.write(path, text)
    refusal = converged.plan([IB0 | {"mode": "connected"}])["refusals"]
    assert words in refusal if words else not refusal


def test_a_mount_on_somebody_elses_child_protects_the_parent(converged):
    converged.ports[0].interface("storage", ["10.5.0.7/16"], pkey="0x8005", parent="ib0")
    converged.write("/proc/mounts", NFS.replace("10.1.", "10.5."))
    assert "storage must go down" in converged.plan([IB0 | {"mode": "connected"}])["refusals"]


@pytest.mark.parametrize(
    ("entries", "refused"),
    [([], True), ([IB0 | {"address": "10.1.0.8/16"}], True), ([IB0 | {"mode": "connected"}], False)],
)
def test_ansibles_own_address_is_never_taken_away(converged, entries, refused):
    plan = converged.plan(entries, seen={"session": {"server": "10.1.0.7"}}, ipoib_allow_restart=True)
    assert ("Ansible is connected to that address" in plan["refusals"]) == refused


def test_a_parent_with_settings_of_its_own_must_be_listed(tmp_path):
    machine = Machine(tmp_path)
    assert not machine.plan(["ib0.8010"])["refusals"]
    machine.addresses("ib0", "10.1.0.7/16")
    assert "List it too" in machine.plan(["ib0.8010"])["refusals"]


def test_a_change_written_while_inactive_is_still_applied_later(converged):
    moved = [IB0 | {"address": "10.1.0.8/16"}]
    state = converged.path("/var/lib/ibstack/ipoib/state.json")
    applied = json.loads(state.read_text())["applied"]
    converged.save(converged.plan(moved, ib_activate=False))
    state.write_text(json.dumps(json.loads(state.read_text()) | {"applied": applied}))
    assert converged.plan(moved)["steps"] == ["configure ib0 (it lacks the address 10.1.0.8/16, 10.1.0.7/16 must go)"]


def test_every_captured_port_can_be_selected_by_guid(shared_data, tmp_path):
    seen = 0
    for archive in shared_data.glob("sysfs/*.tar.gz"):
        root = tmp_path / archive.name
        root.mkdir()
        subprocess.run(["tar", "-xf", archive, "-C", root], check=True)
        facts = collect(Host(str(root)), None)
        for device in facts["devices"]:
            for port in (each for each in device["ports"] if each["kind"] == "infiniband" and each["guid"]):
                items = parse([{"name": "rail0", "guid": port["guid"]}])[0]["ipoib"]["interfaces"]
                ((name, number),) = ports_of(items[0], items, facts)
                (found,) = [
                    p for d in facts["devices"] for p in d["ports"] if (d["name"], p["number"]) == (name, number)
                ]
                assert found["guid"] == port["guid"]
                seen += 1
    assert seen


def test_under_ifupdown_networkd_gets_the_lease_unless_that_would_wake_other_files(tmp_path):
    machine = Machine(tmp_path, "ifupdown")
    files = written(machine.plan([{"name": "ib0", "dhcp": True}]))
    assert "iface ib0 inet manual" in files["/etc/network/interfaces.d/ibstack-ipoib"]
    assert "DHCP=ipv4" in files["/etc/systemd/network/05-ibstack-ib0.network"]
    machine.write("/etc/systemd/network/eth0.network", "[Match]\nName=eth0")
    assert (
        "would also apply /etc/systemd/network/eth0.network"
        in machine.plan([{"name": "ib0", "dhcp": True}])["refusals"]
    )


def test_an_interface_of_an_nvswitch_bridge_is_refused(tmp_path):
    machine = Machine(tmp_path, rails=0)
    machine.nvswitch_bridge()[0].interface("ib0")
    machine.adapter().port().interface("ib4")
    assert "manages NVLink switches" in machine.plan([IB0])["refusals"]
    assert machine.plan([IB0 | {"name": "ib4"}])["refusals"] == ""
