# SPDX-License-Identifier: GPL-3.0-or-later
"""The lnet role's variables and plans."""

import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._lnet import probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._lnet import mounts, planner
from hypothesis import given
from hypothesis import strategies as st

from tests.support.plans import views

UNIT = {"exists": True, "enabled": "enabled", "active": "active", "needs_reload": False}
FITS = {"path": "/x/ko2iblnd.ko", "problems": [], "rebuild": "Rebuild Lustre."}
WAITER = "/etc/systemd/system/{}.d/ibstack-ready.conf"


def rail(name, address=None, **more):
    return {"name": name, "address": address, "address6": None, "dhcp": False, "master": None, "implied": False} | more


RAILS = [rail("ib0", "10.254.0.7/16"), rail("ib1", "10.254.1.7/16"), rail("ib2", "10.9.0.7/24"), rail("ib3")]


def settings(variables):
    inputs = Inputs("cn1", variables, {"ib_nodes": ["cn1"]})
    return {"ib_common": inputs.common, "lnet": planner.settings(inputs)}, inputs.refusals


def plan(variables, rails=RAILS, files=None, unit=UNIT, final=True, plans=None, **seen):
    parsed, refusals = settings(variables)
    assert refusals == []
    parsed["ipoib"] = {"interfaces": rails}
    context = Context(
        "cn1",
        parsed,
        facts={"interfaces": [{"name": "ibp1"}]},
        system={"systemd": True, "kernel": "6.1"},
        files={
            path: {"content": text, "mode": "0755" if path == planner.PROGRAM else "0644"}
            for path, text in (files or {}).items()
        },
        units=dict.fromkeys(planner.request(parsed).units, unit),
        probe={"installed": True, "driver": FITS, "networks": {}, "mounted": False, "down": [], "hangs": False} | seen,
        final=final,
        plans=plans or {},
    )
    found = planner.plan(context)
    found |= views(found)
    files = {each["path"]: each["content"] for each in found["write"]}
    return found | {"refusals": context.refusals, "files": files, "run": [each["argv"] for each in found["commands"]]}


def test_a_host_that_asks_for_nothing_gets_nothing():
    assert plan({})["steps"] == []


@pytest.mark.parametrize(
    "typed",
    [
        "o2ib",
        " O2IB0 ",
        ["o2ib(ib0, ib1)"],
        '"o2ib0(ib0,ib1)"',
        {"interfaces": "ib0 ib1"},
        [{"name": "o2ib00", "interfaces": ["ib0", "ib1"]}],
    ],
)
def test_every_spelling_gives_the_rails_of_the_first_subnet(typed):
    found = plan({"lnet_networks": typed})
    assert 'options lnet networks="o2ib(ib0,ib1)"\n' in found["files"][planner.MODPROBE]
    assert "ib-ready 300 ib0=ipv4 ib1=ipv4\n" in found["files"][planner.READY]


def test_a_router():
    variables = {
        "lnet_networks": "o2ib1(ib2), tcp0(eth0)",
        "lnet_options": {"forwarding": "enabled", "routes": "o2ib2 10.9.0.1@o2ib1"},
        "lnet_o2ib_options": {"peer_credits": "32", "dev_failover": True},
    }
    found = plan(variables)
    assert found["files"][planner.MODPROBE].splitlines()[1:] == [
        'options lnet networks="o2ib1(ib2),tcp(eth0)"',
        "options lnet forwarding=enabled",
        'options lnet routes="o2ib2 10.9.0.1@o2ib1"',
        "options ko2iblnd dev_failover=1",
        "options ko2iblnd peer_credits=32",
    ]
    assert "ib-ready 300 ib2=ipv4\n" in found["files"][planner.READY]


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("lnet_networks", "o2id(ib0)", "not an LNet network"),
        ("lnet_networks", "o2ib(ib0", "not a list of LNet networks"),
        ("lnet_networks", "o2ib(ib0;reboot)", "not a plain name"),
        ("lnet_networks", "o2ib(ib0),o2ib0(ib1)", "twice"),
        ("lnet_networks", "o2ib,o2ib1(ib1)", "names no interface"),
        ("lnet_networks", "tcp(eth0)", "no o2ib network"),
        ("lnet_networks", [{"interface": "ib0"}], "Write 'interfaces'"),
        ("lnet_networks", True, "YAML did not read it as text"),
        ("lnet_options", {"ip2nets": "x"}, "lnet_networks"),
        ("lnet_options", {"routes": "a\ninstall lnet x"}, "line break"),
        ("lnet_ready_services", ["opensm"], "cannot wait"),
        ("lnet_ready_services", ["home.mount"], "lnet_ready_mounts"),
        ("lnet_ready_mounts", ["home"], "absolute path"),
        ("lnet_ready_mounts", ["//"], "before it has a network"),
        ("lnet_ready_timeout", "5m", "whole number"),
    ],
)
def test_bad_input(variable, value, reason):
    (refusal,) = settings({variable: value})[1]
    assert variable in refusal
    assert reason in refusal


@pytest.mark.parametrize(
    ("networks", "more", "reason"),
    [
        ("o2ib(ib3)", {}, "needs an IPv4 address"),
        ("o2ib(ib9)", {}, "no such IPoIB interface"),
        ("o2ib", {"rails": [rail("ib0")]}, "none in ipoib_interfaces has an IPv4 address"),
        ("o2ib", {"installed": False}, "Lustre is not installed"),
        ("o2ib", {"driver": None}, "has no module ko2iblnd"),
        ("o2ib", {"driver": FITS | {"problems": ["disagrees"]}}, "Rebuild Lustre"),
        ("o2ib", {"files": {"/etc/modprobe.d/lustre.conf": "options lnet \\\n networks=tcp0(eth0)"}}, "already sets"),
        ("o2ib", {"files": {"/etc/lnet.conf": "net:\r\n  - net type: tcp"}}, "defines networks too"),
    ],
)
def test_refusals_that_need_the_host(networks, more, reason):
    (refusal,) = plan({"lnet_networks": networks}, **more)["refusals"]
    assert reason in refusal


def test_what_is_not_refused():
    same = {"/etc/modprobe.d/lustre.conf": '# options lnet ip2nets=x\noptions lnet networks="o2ib0(ib0)"'}
    assert plan({"lnet_networks": "o2ib(ib0)"}, files=same)["refusals"] == []
    assert plan({"lnet_networks": "o2ib(ibp1)"})["refusals"] == []
    assert plan({"lnet_networks": "o2ib(ib9)"}, final=False, installed=False)["refusals"] == []
    assert plan({"lnet_networks": "o2ib", "lnet_packages": "lustre-client"}, installed=False)["refusals"] == []


def test_lnet_starts_after_the_wait_and_then_the_host_is_converged():
    variables = {"lnet_networks": "o2ib(ib0)", "lnet_ready_timeout": 0}
    first = plan(variables, unit=UNIT | {"enabled": "disabled"})
    assert first["run"] == [
        ["systemctl", "daemon-reload"],
        ["systemctl", "enable", "lnet.service"],
        [planner.PROGRAM, "120", "ib0=ipv4"],
        ["lustre_rmmod"],
        ["systemctl", "restart", "lnet.service"],
    ]
    assert plan(variables, files=first["files"], networks={"o2ib": ["ib0"]})["steps"] == []


def test_nothing_live_is_touched_in_an_image():
    found = plan({"lnet_networks": "o2ib", "ib_activate": False}, unit=UNIT | {"enabled": "disabled"})
    assert found["run"] == [["systemctl", "--root=/", "enable", "lnet.service"]]


@pytest.mark.parametrize(
    ("allow", "mounted", "restarts"), [("no", False, False), ("yes", True, False), ("yes", False, True)]
)
def test_a_running_lnet_needs_consent_and_no_mount(allow, mounted, restarts):
    found = plan({"lnet_networks": "o2ib", "lnet_allow_restart": allow}, networks={"tcp": ["eth0"]}, mounted=mounted)
    assert (["lustre_rmmod"] in found["run"], bool(found["reboot"])) == (restarts, not restarts)


@pytest.mark.parametrize(
    ("allow", "seen", "unloads"), [(True, "mounted", False), (False, "hangs", False), (True, "hangs", True)]
)
def test_an_lnet_that_shows_no_network_may_still_be_in_use(allow, seen, unloads):
    found = plan({"lnet_networks": "o2ib", "lnet_allow_restart": allow}, **{seen: True})
    assert (["lustre_rmmod"] in found["run"], bool(found["reboot"])) == (unloads, not unloads)


@pytest.mark.parametrize(
    ("allow", "mounted", "verb"), [(False, False, "start"), (True, True, "start"), (True, False, "restart")]
)
def test_a_failed_unit_is_not_converged_though_its_networks_are_up(allow, mounted, verb):
    variables = {"lnet_networks": "o2ib(ib0)", "lnet_allow_restart": allow}
    found = plan(variables, unit=UNIT | {"active": "failed"}, networks={"o2ib": ["ib0"]}, mounted=mounted)
    assert found["run"][-1] == ["systemctl", verb, "lnet.service"]
    assert (["lustre_rmmod"] in found["run"]) is (verb == "restart")


@pytest.mark.parametrize(
    ("networks", "running", "down", "waits"),
    [
        ("o2ib", {"o2ib": ["ib0", "ib1"]}, ["ib0", "ib1"], True),
        ("o2ib", {"o2ib": ["ib0", "ib1"]}, ["ib0"], False),
        ("o2ib(ib0),tcp(eth0)", {"o2ib": ["ib0"], "tcp": ["eth0"]}, ["ib0", "eth0"], False),
    ],
)
def test_interfaces_that_lnet_has_marked_down(networks, running, down, waits):
    variables = {"lnet_networks": networks}
    found = plan(variables, files=plan(variables)["files"], networks=running, down=down)
    assert [argv[0] for argv in found["run"]] == [planner.PROGRAM] * waits
    assert "has marked ib0" in found["notices"][0]


def test_a_name_that_the_host_lacks_gets_a_notice():
    variables = {"lnet_ready_services": "slurm, job@", "lnet_ready_mounts": "/scrach /home"}
    found = plan(variables, files={"/etc/fstab": "a:/home /home nfs"}, unit=UNIT | {"exists": False})
    assert [notice.split()[2] for notice in found["notices"]] == ["slurm.service,", "/scrach,"]
    assert plan(variables)["notices"] == []


def test_lnet_is_not_started_on_a_stack_that_waits_for_a_reboot():
    found = plan({"lnet_networks": "o2ib"}, plans={"ofed": {"reboot": ["new stack"]}})
    assert (found["run"], len(found["reboot"])) == ([["systemctl", "daemon-reload"]], 1)


def test_readiness_without_lustre():
    bonded = [rail("ib0", master="bond0"), rail("ib1", master="bond0"), rail("bond0", address6="fd00::7/64")]
    found = plan({"lnet_ready_services": "slurmd", "lnet_ready_mounts": "/home/, /my data"}, rails=bonded)
    waiters = [WAITER.format(unit) for unit in ("slurmd.service", "home.mount", r"my\x20data.mount")]
    assert list(found["files"]) == [planner.PROGRAM, planner.READY, *waiters]
    assert "ib-ready 300 bond0=ipv6\n" in found["files"][planner.READY]
    assert "ib0=link" in plan({"lnet_ready_services": "slurmd"}, rails=[rail("ib0")])["files"][planner.READY]


def test_mounts_in_fstab():
    fstab = "a@o2ib:/x /lustre lustre _netdev 0 0\na@o2ib:/y /early lustre defaults\n/dev/sdb /srp xfs defaults\n"
    found = plan({"lnet_networks": "o2ib", "lnet_ready_mounts": ["/srp"]}, files={"/etc/fstab": fstab})
    assert "After=lnet.service" in found["files"][WAITER.format("lustre.mount")]
    assert WAITER.format("early.mount") not in found["files"]
    assert "/early" in found["notices"][0]
    assert "would break the boot" in found["refusals"][0]


def test_only_our_files_go_and_the_unit_last():
    ours = plan({"lnet_networks": "o2ib", "lnet_ready_services": ["slurmd"]})["files"]
    found = plan({}, files=ours | {"/etc/modprobe.d/other.conf": "", "/etc/systemd/system/a.service.d/own.conf": ""})
    assert (set(found["remove"]), found["remove"][-2:]) == (set(ours), [planner.READY, planner.PROGRAM])
    kept = plan({}, files=ours | {"/etc/fstab": "a:/b /b nfs x-systemd.requires=ib-ready.service"})
    assert planner.READY not in kept["remove"]


@given(st.lists(st.lists(st.text("a.-_ é\\:%", min_size=1, max_size=5), min_size=1, max_size=3), max_size=4))
def test_mount_units_are_named_as_systemd_names_them(paths):
    points = ["/" + "/".join(parts) for parts in paths if not {".", ".."} & set(parts)] or ["/a"]
    names = subprocess.check_output(["systemd-escape", "--path", "--suffix=mount", *points], text=True)
    assert [mounts.unit(point) for point in points] == names.split()


def test_reading_lnetctl():
    shown = """net:
    - net type: lo
      local NI(s):
        - nid: 0@lo
          status: up
-     net type: o2ib1
      local NI(s):
      -     nid: 10.9.0.7@o2ib1
            interfaces:
                  0: ib0
        - nid: 10.9.0.8@o2ib1
          status: down
          interfaces:
              0: ib1.8010
"""
    assert probe.networks(shown) == {"o2ib1": ["ib0", "ib1.8010"]}
    assert probe.down(shown) == ["ib1.8010"]
