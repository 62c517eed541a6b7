# SPDX-License-Identifier: GPL-3.0-or-later
"""The planner of the role ofed: input, decisions and refusals."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import catalog, state
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ofed import planner
from hypothesis import given
from hypothesis import strategies as st

from tests.support.plans import commands, views

KERNEL, NEXT = "5.14.0-427.el9.x86_64", "5.14.0-503.el9.x86_64"
SUM = "sha256:" + "ab" * 32
EL9 = {"family": "redhat", "distribution": "rocky", "version": "9.4", "major": 9, "architecture": "x86_64"}
UBUNTU = {**EL9, "family": "debian", "distribution": "ubuntu", "version": "22.04", "major": 22}
SAFE = {"at_risk": False, "interfaces": ["eno1"], "devices": [], "holders": []}
BOOT_FILE = "# Written by ibstack.infiniband (ofed_storage). Changes here are overwritten.\n"
BOOT_FILE += "ib_umad\nib_uverbs\nrdma_ucm\nib_ipoib\n"


def mlnx(version="5.8-5.1.1.2", label="rhel9.4-x86_64", **more):
    source = f"/srv/MLNX_OFED_LINUX-{version}-{label}.tgz"
    return {"ofed_stack": "mlnx_ofed", "ofed_source": source, "ofed_checksum": SUM, **more}


def card(device_id, driver=None):
    return {"address": "0000:03:00.0", "vendor": "0x15b3", "device_id": device_id, "driver": driver}


def kernel(origin="inbox", release=KERNEL, modules=(*catalog.MODULES, "mlx5_ib")):
    return {"release": release, "present": True, "origin": origin, "modules": {m: {"dummy": False} for m in modules}}


def read(variables):
    found = settings_of(Inputs("cn1", variables, {"ib_nodes": ["cn1"]}))
    return found["settings"], [line for lines in found["refusals"].values() for line in lines]


def record(variables, **more):
    want = read(variables)[0]["ofed"]
    kept = {key: want[key] for key in ("stack", "version", "identity", "selection")}
    return {**kept, "method": "prebuilt", "packages": {"libibverbs": ["58mlnx1"]}, **more}


def plan(variables, has=(), version=None, system=EL9, stored=None, not_loaded=(), packages=None, **facts):
    settings, refusals = read(variables)
    assert refusals == []
    running = facts.pop("kernel", kernel("mellanox" if has else "inbox"))
    installed = {"kinds": list(has), "version": version, "doca_version": version, "mpss": None, "packages": {}}
    stack = {"installed": {**installed, **facts.pop("installed", {})}, "kernel": running}
    stack["next_kernel"] = facts.pop("next_kernel", running)
    context = Context(
        "cn1",
        settings,
        facts={"stack": stack, "adapters": [], "management": SAFE, **facts},
        system={**system, "kernel": KERNEL},
        packages=dict.fromkeys(catalog.inbox_packages(system["family"], []) if packages is None else packages, ("1",)),
        files={catalog.MODULES_FILE: {"content": BOOT_FILE, "mode": "0644"}},
        probe={"state": {**state.EMPTY, **(stored or {})}, "not_loaded": not_loaded, "kernel": None},
    )
    found = planner.plan(context)
    return {**found, **views(found), "commands": commands(found), "refused": " ".join(context.refusals)}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"ofed_stack": "mofed"}, "Write one of auto, inbox"),
        (mlnx(ofed_stack="auto"), "installs no vendor media"),
        (mlnx(ofed_stack="doca"), "Set ofed_stack: mlnx_ofed"),
        (mlnx(ofed_checksum=None), "ofed_checksum is not set"),
        (mlnx(ofed_checksum="md5:abc"), "not a SHA-256"),
        (mlnx(ofed_version="24.10"), "Make the two agree"),
        (mlnx(ofed_version=24.10), "Put it in quotes"),
        (mlnx(ofed_repository="https://me:secret@mirror/x"), '"https://mirror/x": ofed_source is set too'),
        (mlnx(ofed_installer_arguments="--with-knem --force"), "Use ofed_remove_bystanders"),
        (mlnx(ofed_installer_arguments=["--force-fw-update"]), "Use ofed_update_firmware"),
        (mlnx(ofed_storage=["lustre"]), "nfs, srp, iser, nvme"),
        (mlnx(ofed_signing_key="/root/mok.key"), "ofed_signing_certificate is not set"),
        (mlnx(ofed_keep_packages=["a;b"]), "not a package name"),
        ({"ofed_stack": "doca", "ofed_kernel_modules": "dkms"}, "leaves a choice"),
        (mlnx(ofed_profile="roce"), "basic, hpc, all"),
        ({"ofed_stack": "doca", "ofed_repository": "https://mirror/x"}, "ofed_version is not set"),
        ({"ofed_stack": "doca", "ofed_repository": "https://mirror/x", "ofed_version": "2.9.1"}, "needs a key"),
        ({"ofed_stack": "doca", "ofed_repository": "https://mirror/x", "ofed_version": "latest"}, "not a fixed"),
        ({"ofed_stack": "ofed", "ofed_repository": "https://mirror/x"}, "OFED has no repository"),
    ],
)
def test_bad_input(variables, words):
    assert words in " ".join(read(variables)[1])


def test_values_as_people_type_them():
    clean = mlnx(ofed_storage=["nfs", "srp"], ofed_allow_switch=True, ofed_remove_bystanders=True)
    typed = mlnx(ofed_stack=" MLNX-OFED ", ofed_storage="SRP, nfs", ofed_allow_switch="yes", ofed_timeout="7200")
    typed.update(ofed_checksum="AB" * 32 + "  MLNX_OFED.tgz\r\n", ofed_remove_bystanders="Yes")
    assert read(typed) == read(clean)


JUNK = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
NAMES = [
    "source",
    "checksum",
    "repository",
    "version",
    "profile",
    "gpg_keys",
    "storage",
    "installer_arguments",
    "remove_bystanders",
]


@given(
    st.sampled_from(["mlnx_ofed", "doca", "inbox"]), st.dictionaries(st.sampled_from(NAMES), JUNK | st.just("http://["))
)
def test_any_input_is_read_or_refused(stack, junk):
    settings, _refusals = read({"ofed_stack": stack, **{f"ofed_{name}": value for name, value in junk.items()}})
    assert settings["ofed"]["identity"].isalnum()


def test_a_converged_host_has_no_steps():
    assert plan({})["steps"] == []
    assert plan({}, ["doca"], "2.9.1", packages=[])["steps"] == []
    assert plan(mlnx(), ["mlnx_ofed"], "5.8-5.1.1", packages=[])["steps"] == []
    iso = mlnx(ofed_source="/srv/MLNX_OFED_LINUX-5.8-5.1.1.2-rhel9.4-x86_64.iso", ofed_checksum="cd" * 32)
    assert plan(iso, ["mlnx_ofed"], stored={"installed": record(mlnx())})["steps"] == []


@pytest.mark.parametrize(("system", "name"), [(EL9, "kernel-modules-"), (UBUNTU, "linux-modules-extra-")])
def test_inbox_brings_the_drivers_of_both_kernels(system, name):
    bare = {"kernel": kernel(modules=()), "next_kernel": kernel(release=NEXT, modules=())}
    found = plan({}, system=system, packages=[], not_loaded=["mlx5_ib", "ib_ipoib"], adapters=[card("0x101b")], **bare)
    assert found["packages"][-2:] == [name + KERNEL, name + NEXT]
    assert "opensm" not in found["packages"]
    assert (found["commands"], found["refused"]) == ([["modprobe", "--all", "mlx5_ib", "ib_ipoib"]], "")


def test_a_kernel_without_drivers_is_refused_unless_nothing_is_to_be_loaded():
    debian = {"system": {**UBUNTU, "distribution": "debian"}, "kernel": kernel(modules=()), "not_loaded": ["ib_ipoib"]}
    assert "has no module ib_ipoib" in plan({}, **debian)["refused"]
    assert plan({"ib_activate": False}, **debian)["steps"] == []


def test_a_card_that_is_given_to_a_guest_gets_no_driver():
    assert plan({}, adapters=[card("0x101b", "vfio-pci")], not_loaded=["mlx5_ib"])["steps"] == []


@pytest.mark.parametrize(
    ("variables", "has"),
    [
        ({"ofed_stack": "inbox"}, ["mlnx_ofed"]),
        (mlnx("24.10-1.1.4.0"), ["mlnx_ofed"]),
        (mlnx(), ["doca"]),
        (mlnx(), ["mlnx_ofed", "ofed"]),
    ],
)
def test_replacing_a_vendor_stack_needs_consent(variables, has):
    assert "ofed_allow_switch: true" in plan(variables, has, "5.8-5.1.1.2")["refused"]
    allowed = plan({**variables, "ofed_allow_switch": True}, has, "5.8-5.1.1.2")
    assert (allowed["change"], allowed["refused"]) == ("install", "")


CONNECTED = {"ipoib_interfaces": [{"name": "ib0", "mode": "Connected"}]}
DOCA = {"ofed_stack": "doca", "ofed_checksum": SUM}
DOCA_210 = {**DOCA, "ofed_source": "doca-host-2.10.0-093000_25.01_rhel94.x86_64.rpm"}


@pytest.mark.parametrize(
    ("variables", "facts", "words"),
    [
        (mlnx(label="rhel9.2-x86_64"), {}, "Wrong distribution"),
        (mlnx(label="rhel9.2-x86_64", ofed_check_distribution=False), {}, None),
        (mlnx(label="rhel9.4-aarch64"), {}, "Wrong architecture"),
        (mlnx("5.1-0.6.6.0"), {"adapters": [card("0x1003")]}, "no driver for the ConnectX-3 at 0000:03:00.0"),
        (mlnx("4.9-7.1.0.0"), {"adapters": [card("0x1003")]}, None),
        (DOCA_210, {"adapters": [card("0x1013")]}, "ConnectX-4"),
        (DOCA_210, {"adapters": [card("0x1015")]}, None),
        (mlnx("23.07-0.5.0.0", **CONNECTED), {}, "no connected mode"),
        (mlnx("23.04-1.1.3.0", **CONNECTED), {}, None),
        ({**DOCA_210, **CONNECTED}, {}, "no connected mode"),
        ({"ofed_stack": "mlnx_ofed"}, {}, "ofed_source is not set"),
        ({**DOCA, "ofed_stack": "ofed", "ofed_source": "OFED-4.8-2.tgz"}, {"system": UBUNTU}, "RHEL and SUSE"),
    ],
)
def test_refusals_before_any_change(variables, facts, words):
    refused = plan(variables, **facts)["refused"]
    assert words in refused if words else refused == ""


def test_docas_profile_for_ufm_can_be_chosen():
    assert plan({**DOCA_210, "ofed_profile": "ufm"})["options"]["profile"] == "ufm"


def test_a_new_kernel():
    coming = {"next_kernel": kernel(release=NEXT)}
    assert plan({}, ["mlnx_ofed"], stored={"installed": record(mlnx(), method="dkms")}, **coming)["change"] == "extend"
    built = {"stored": {"installed": record(mlnx())}, **coming}
    waiting = plan(mlnx(), ["mlnx_ofed"], **built)
    assert waiting["steps"] == []
    assert f"kernel {NEXT} has no modules" in waiting["notices"][0]
    assert plan(mlnx(ofed_allow_switch=True), ["mlnx_ofed"], **built)["change"] == "install"
    assert plan(mlnx(), ["mlnx_ofed"], stored=built["stored"], kernel=kernel())["change"] == "install"


@pytest.mark.parametrize(("packages", "change"), [([], "install"), (["ofed-driver-3.10"], None)])
def test_only_the_core_of_mpss_stands_in_for_missing_modules(packages, change):
    host = {"stored": {"installed": record(mlnx())}, "kernel": kernel(), "installed": {"mpss": "3.8.6"}}
    assert plan(mlnx(), ["mlnx_ofed"], packages=packages, **host)["change"] == change


def test_a_swapped_library_is_noticed():
    swapped = {"installed": {"packages": {"libibverbs": {"version": "57.0"}}}, "stored": {"installed": record(mlnx())}}
    assert "libibverbs" in plan(mlnx(), ["mlnx_ofed"], **swapped)["notices"][0]


def test_remains_of_an_old_ofed_go_but_those_of_mpss_stay():
    stored = {"installed": record(mlnx())}
    assert plan(mlnx(), ["mlnx_ofed", "ofed"], stored=stored, packages=["kernel-ib", "dapl"])["steps"] == [
        "remove dapl, kernel-ib"
    ]
    assert plan(mlnx(), ["mlnx_ofed"], stored=stored, packages=["dapl", "ofed-driver-3.10"])["steps"] == []


def test_a_stack_that_waits_is_loaded_once_nothing_holds_it():
    stored = {"installed": record(mlnx()), "reboot": {"reasons": ["a job"], "may_reload": True}}
    job = {"kind": "process", "name": "a.out", "detail": "", "job": "7", "service": False}
    held = {"stored": stored, "management": {**SAFE, "holders": [job]}}
    waiting = plan(mlnx(), ["mlnx_ofed"], **held)
    assert (waiting["steps"], waiting["reboot"]) == ([], ["a job"])
    assert plan(mlnx(ib_reboot=True), ["mlnx_ofed"], **held)["steps"] == ["reboot"]
    assert plan(mlnx(ib_reboot=True, ib_activate=False), ["mlnx_ofed"], **held)["steps"] == []
    assert plan(mlnx(), ["mlnx_ofed"], stored=stored, management={**SAFE, "at_risk": True})["steps"] == []
    assert plan(mlnx(), ["mlnx_ofed"], stored=stored)["change"] == "reload"


def test_an_interrupted_change_is_finished_or_rolled_back():
    stored = {"pending": {"identity": "x", "change": "install", "names": []}}
    finished = plan(mlnx(), ["mlnx_ofed"], "5.8-5.1.1.2", stored=stored)
    assert (finished["change"], finished["refused"]) == ("install", "")
    assert plan({}, ["mlnx_ofed"], stored=stored)["change"] == "restore"
    stored["pending"]["change"] = "extend"
    assert plan(mlnx(), ["mlnx_ofed"], "5.8-5.1.1.2", stored=stored)["change"] == "extend"


def test_a_stack_that_the_host_took_back_is_not_tried_again():
    stored = {"rolled_back": record(mlnx())["identity"]}
    assert "ofed_retry" in plan(mlnx(), stored=stored)["refused"]
    assert plan(mlnx(ofed_retry=True), stored=stored)["refused"] == ""
    assert plan(mlnx("5.8-6.0.4.2"), stored=stored)["refused"] == ""
