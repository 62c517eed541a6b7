# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's plan for made-up hosts, read by the real observation."""

import json
import re
import shutil
import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.observation import observe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import planning, steps
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._gpudirect import adopt, block, planner
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._gpudirect.planner import (
    ACS,
    MODULES,
    NAMES,
    NCCL,
    UCX,
)
from hypothesis import given
from hypothesis import strategies as st

from tests.support import gpus, plans, stack_trees
from tests.support.plans import views
from tests.support.release import python_output
from tests.support.stack_trees import INBOX_CORE, NEWER, RELEASE
from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree

EIGHT = ",".join(f"{name}:1" for name in gpus.RAILS)
PARTITIONS = [{"name": "jobs", "pkey": "0x0010", "members": "ib_gpu"}, {"name": "io", "pkey": 32, "members": "oss"}]


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.fixture
def one(tree):
    """One GPU with its rail."""
    gpus.gpu(tree, 0)
    gpus.card(tree, "mlx5_0", 0).port()
    return tree


def inputs_of(variables, member=True):
    return Inputs("gpu1", variables, {"ib_gpu" if member else "ib_nodes": ["gpu1"]})


def context_of(tree, member=True, systemd=True, **variables):
    inputs = inputs_of(variables, member)
    settings = {"ib_common": inputs.common, "gpudirect": planner.settings(inputs)}
    assert inputs.refusals == []
    seen = json.loads(json.dumps(observe(tree.host(), planning.wish(settings, ["gpudirect"]))))
    probe = seen["probes"].get("gpudirect")
    system = seen["system"] | {"systemd": systemd, "kernel": RELEASE}
    return Context("gpu1", settings, seen["facts"], system, {}, seen["files"], {}, probe and probe | {"setpci": True})


def planned(tree, **options):
    context = context_of(tree, **options)
    return planner.plan(context) | {"refusals": context.refusals}


def applied(tree, **options):
    """Carries out the files of the plan."""
    plan = planned(tree, **options)
    assert plan["refusals"] == []
    for file in views(plan)["write"]:
        tree.write(file["path"], file["content"].encode(), int(file["mode"] or "644", 8))
    for path in views(plan)["remove"]:
        tree.path(path).unlink()
    for service in (ACS, NAMES):
        if f"enable {service.unit.rpartition('/')[2]}" in plan["steps"]:
            tree.link(service.link, service.unit)
    return plan


def commands(plan, *words):
    """Those for systemd only if they are asked for."""
    return [argv for argv in plans.commands(plan, *words) if words or argv[0] != "systemctl"]


def keys(tree, path=NCCL):
    return block.pairs(tree.path(path).read_text())


def rails_of(tree, **options):
    applied(tree, **options)
    return keys(tree, UCX)["UCX_NET_DEVICES"]


def test_a_host_outside_the_group_has_no_step_no_probe_and_no_import(one):
    one.write(NCCL, "NCCL_DEBUG=WARN")
    assert planned(one, member=False, gpudirect_disable_acs=True)["steps"] == []
    assert context_of(one, member=False).probe is None
    package = planner.__package__
    code = f"import sys, {package}.planner; print(*(name for name in sys.modules if '._gpudirect.' in name))"
    assert python_output(code).split() == [f"{package}.planner"]


def test_only_the_compute_rails_are_written_and_once(tree):
    plan = applied(gpus.eight_rails(tree))
    assert (keys(tree), keys(tree, UCX)) == ({"NCCL_IB_HCA": f"={EIGHT}"}, {"UCX_NET_DEVICES": EIGHT})
    assert plan["steps"][0].changes == (steps.Change(NCCL, "NCCL_IB_HCA", None, f"={EIGHT}"),)
    assert planned(tree)["steps"] == []


def test_the_storage_adapter_does_not_replace_a_lost_rail(tree):
    assert rails_of(gpus.eight_rails(tree, without=["mlx5_3"])) == EIGHT.replace("mlx5_3:1,", "")


def test_a_spare_port_and_a_slower_model_are_no_rails_and_a_rail_that_fails_stays_one(one):
    second = gpus.card(one, "mlx5_1", 0, 2).port(rate="100 Gb/sec (2X HDR)")
    gpus.card(one, "mlx5_2", 0, 3).port(**NO_CABLE)
    gpus.card(one, "mlx5_3", 0, 4, board_id="OLDER").port(rate="100 Gb/sec (4X EDR)")
    assert rails_of(one) == "mlx5_0:1,mlx5_1:1"
    for directory in (second.directory, one.adapters[0].ports[0].directory):
        one.files(directory, NO_CABLE)
        assert planned(one)["steps"] == []


def test_rails_without_a_link_yet_are_written(tree):
    assert rails_of(gpus.eight_rails(tree, **NO_CABLE)) == EIGHT


def test_what_was_written_stays_while_the_driver_is_not_loaded(one):
    applied(one, gpudirect_disable_acs=True)
    shutil.rmtree(one.path("/sys/class/infiniband"))
    assert planned(one, gpudirect_disable_acs=True)["steps"] == []


def test_the_boot_follows_new_device_names_and_leaves_the_sites_own(tree):
    """The real program, with the made-up host in front of its paths."""
    data, _planes = tree.multi_plane("mlx5_7", "a_smi")
    tree.pci("0000:0c:00.0", "0x030200", "nvidia", {"0000:00:0b.0": gpus.port()}, vendor="0x10de")
    gpus.gpu(tree, 1)
    gpus.card(tree, "mlx5_0", 1).port()
    tree.write(UCX, "UCX_NET_DEVICES=mlx5_0:1")
    applied(tree)
    for adapter, name in ((data.adapter, "ibp11s0"), (tree.adapters[-1], "ibp36s0")):
        tree.path(adapter.directory).rename(tree.path(adapter.directory).with_name(name))
    program = re.sub(r" (/sys|/etc)/", rf" {tree.root}\1/", tree.path(NAMES.program).read_text())
    arguments = re.findall(r"^  (\S+)", tree.path(NAMES.unit).read_text(), re.M)
    subprocess.run(["sh", "-s", *arguments], input=f"udevadm() {{ :; }}\n{program}", text=True, check=True)
    assert (keys(tree), keys(tree, UCX)) == ({"NCCL_IB_HCA": "=ibp11s0:1,ibp36s0:1"}, {"UCX_NET_DEVICES": "mlx5_0:1"})
    applied(tree, gpudirect_libraries=[])
    assert not any(tree.path(path).exists() for path in NAMES)


def test_named_rails(tree):
    assert rails_of(gpus.eight_rails(tree), gpudirect_rails=" mlx5_1, mlx5_2/1") == "mlx5_1:1,mlx5_2:1"
    assert "the host has no mlx5_1:2. Choose among" in planned(tree, gpudirect_rails="mlx5_1:2")["refusals"][0]


def test_an_image_takes_nothing_from_the_machine_that_builds_it(one):
    image = {"systemd": False, "ib_activate": False, "gpudirect_disable_acs": True}
    assert planned(one, **image)["steps"] == []
    plan = applied(one, **image, gpudirect_rails="mlx5_7", gpudirect_method="peermem", gpudirect_partition="0x8010")
    assert keys(one, UCX) == {"UCX_NET_DEVICES": "mlx5_7:1", "UCX_IB_PKEY": "0x10"}
    assert one.path(MODULES).read_text().endswith("\nnvidia-peermem\n")
    assert (commands(plan), plan["problem"]) == ([], "")


def test_the_sites_settings_stay_and_the_rest_goes_with_the_group(one):
    theirs = {
        NCCL: b"NCCL_DEBUG=WARN\r\nNCCL_IB_HCA=mlx5",
        UCX: b"\xef\xbb\xbf[Grace]\nCPU model=Grace\nUCX_TLS = rc\n",
    }
    for path, data in theirs.items():
        one.write(path, data)
    plan = applied(one)
    assert "keeps the site's NCCL_IB_HCA=mlx5. The role would write NCCL_IB_HCA==mlx5_0:1" in plan["notices"][0]
    assert [(file["path"], file["mode"]) for file in views(plan)["write"] if file["path"] in theirs] == [(UCX, None)]
    applied(one, member=False)
    assert {path: one.path(path).read_bytes() for path in theirs} == theirs


@given(st.text("aB_= #[]\r\n\ufeffé", max_size=40))
def test_any_text_of_the_site_survives_the_block(text):
    assert block.split(block.joined({"KEY": "=a:1"}, text)) == ({"KEY": "=a:1"}, text)


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"# caf\xe9\n", "UTF-8"), (f"{block.BEGIN}\nA=1\n".encode(), "has lost"), (b"# a\n  UCX_TLS=rc\n", "indent")],
)
def test_a_file_that_an_edit_would_harm_is_refused(one, data, words):
    one.write(UCX, data)
    assert words in planned(one)["refusals"][0]


def test_a_list_too_long_for_ucx_is_left_out(tree):
    plan = applied(tree, ib_activate=False, gpudirect_rails=[f"ibp{number}s0f0" for number in range(100, 116)])
    assert "has no room" in plan["notices"][0] and not tree.path(UCX).exists() and keys(tree)


@pytest.mark.parametrize("typed", ["jobs", " Jobs ", "0x8010", "0x10", 16])
def test_nccl_gets_the_index_of_the_partition_and_ucx_its_key(one, typed):
    one.files(one.adapters[0].ports[0].directory + "/pkeys", {1: "0x8020", 2: "0x0010", 3: "0x8010"})
    applied(one, gpudirect_partition=typed, ib_partitions=PARTITIONS)
    assert (keys(one)["NCCL_IB_PKEY"], keys(one, UCX)["UCX_IB_PKEY"]) == ("3", "0x10")
    applied(one)
    assert list(keys(one)) == ["NCCL_IB_HCA"]


def test_a_limited_member_of_the_default_partition_gets_the_one_that_it_is_a_full_member_of(one):
    port = one.adapters[0].ports[0].directory
    one.files(port + "/pkeys", {0: "0x7fff", 1: "0x8010"})
    applied(one)
    assert keys(one)["NCCL_IB_PKEY"] == "1"
    one.files(port, NO_MANAGER)
    assert planned(one)["steps"] == []
    one.files(port, {"state": "4: ACTIVE", "pkeys/2": "0x8020"})
    assert "Set gpudirect_partition" in planned(one)["notices"][0]


@pytest.mark.parametrize(
    ("pkeys", "words"),
    [(("0xffff", "0x0010"), "no full member in mlx5_1:1"), (("0xffff", "0x8020", "0x8010"), "1 on mlx5_0:1, 2 on")],
)
def test_a_partition_that_nccl_cannot_use_is_refused_once_the_managers_have_run(one, pkeys, words):
    one.files(one.adapters[0].ports[0].directory + "/pkeys", {1: "0x8010"})
    gpus.card(one, "mlx5_1", 0, 2).port(pkeys)
    assert words in planned(one, gpudirect_partition=16)["refusals"][0]
    context = context_of(one, gpudirect_partition=16)
    context.final = False
    planner.plan(context)
    assert context.refusals == []


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("gpudirect_method", "gdrcopy"),
        ("gpudirect_disable_acs", "maybe"),
        ("gpudirect_libraries", ["mpi"]),
        ("gpudirect_rails", ["mlx5_0\nNCCL_DEBUG=INFO"]),
        ("gpudirect_partition", "job"),
        ("gpudirect_partition", "io"),
        ("gpudirect_partition", "8010"),
        ("gpudirect_partition", 0),
    ],
)
def test_bad_input(variable, value):
    inputs = inputs_of({variable: value, "ib_partitions": PARTITIONS})
    planner.settings(inputs)
    assert [line.split()[0] for line in inputs.refusals] == [variable]


@pytest.mark.parametrize(("typed", "method"), [(" DMA-BUF", "dmabuf"), ("nvidia_peermem", "peermem"), ("", "auto")])
def test_methods_as_people_type_them(typed, method):
    assert planner.settings(inputs_of({"gpudirect_method": typed}))["method"] == method


def cleared(plan):
    return [argv[1].partition(",")[0] for argv in commands(plan, ACS.program)]


def test_acs_is_cleared_between_each_gpu_and_its_rail_and_nowhere_else(tree):
    assert commands(planned(gpus.eight_rails(tree))) == []
    plan = applied(tree, gpudirect_disable_acs=True)
    assert cleared(plan) == [f"0000:{switch}2:0{port}.0" for switch in range(1, 9) for port in (0, 1)]
    assert ["systemctl", "enable", "ibstack-acs.service"] in commands(plan, "enable")
    assert "0000:12:01.0,0000:14:00.0,0x15b3" in tree.path(ACS.unit).read_text()
    tree.path(ACS.link).unlink()
    offline = planned(tree, gpudirect_disable_acs=True, ib_activate=False)
    assert plans.commands(offline) == [["systemctl", "--root=/", "enable", "ibstack-acs.service"]]


@pytest.mark.parametrize("options", [{}, {"member": False}])
def test_acs_is_put_back_as_it_was(one, options):
    applied(one, gpudirect_disable_acs=True)
    one.write(planner.SAVED + "0000:12:00.0", "005d")
    plan = applied(one, **options)
    assert commands(plan, "setpci") == [["setpci", "-s", "0000:12:00.0", "ECAP_ACS+0x6.w=005d"]]
    assert not one.path(ACS.unit).exists() and not one.path(ACS.program).exists()
    assert commands(planned(one, **options), "setpci"), "a run that was cut off after the files is finished"


def test_acs_stays_where_the_processor_is_on_the_path(tree):
    gpus.gpu(tree, 0)
    gpus.card(tree, "mlx5_0", 1).port()
    plan = planned(tree, gpudirect_disable_acs=True)
    assert commands(plan) == [] and "ACS stays" in plan["notices"][0]


def test_acs_is_refused_under_lockdown_and_beside_a_guest(one):
    one.write("/sys/kernel/security/lockdown", "none [integrity] confidentiality")
    one.pci("0000:14:00.1", driver="vfio-pci", bridges=gpus.slot(0, 1)[1])
    guest, lockdown = planned(one, gpudirect_disable_acs=True)["refusals"]
    assert "a guest has 0000:14:00.1" in guest and "pci=disable_acs_redir=0000:12:00.0;0000:12:01.0" in lockdown


@pytest.mark.parametrize(
    ("stack", "is_open", "method", "outcome"),
    [
        ("vendor", False, "auto", "peermem"),
        ("vendor", True, "auto", "peermem"),
        ("vendor", True, "dmabuf", "dmabuf"),
        ("inbox", True, "auto", "dmabuf"),
        ("inbox", False, "auto", "problem"),
        ("inbox", True, "peermem", "refused"),
        ("vendor", False, "dmabuf", "refused"),
    ],
)
def test_the_choice_of_method(one, stack, is_open, method, outcome):
    gpus.load(getattr(stack_trees, stack)(one, gpus.modules(is_open)), is_open)
    plan = planned(one, gpudirect_method=method)
    assert commands(plan) == [["modprobe", "nvidia_peermem"]] * (outcome == "peermem")
    assert (f"write {MODULES}" in plan["steps"]) == (outcome == "peermem")
    assert (bool(plan["problem"]), bool(plan["refusals"])) == (outcome == "problem", outcome == "refused")


def test_the_return_to_the_inbox_stack_takes_the_module_out_of_the_boot_and_names_the_remedies(one):
    gpus.load(stack_trees.vendor(one, gpus.modules()), more=["nvidia_peermem"])
    applied(one)
    assert planned(one)["steps"] == []
    gpus.load(stack_trees.inbox(one, gpus.modules()))
    plan = planned(one)
    assert plan["steps"] == [f"remove {MODULES}"]
    assert "set ofed_stack to doca" in plan["problem"] and "needs the open GPU driver" in plan["problem"]


def test_a_module_built_before_the_stack_is_rebuilt_and_then_loaded(one):
    gpus.load(stack_trees.vendor(one, gpus.modules(built_for=INBOX_CORE)))
    assert "empty shell. Rebuild the NVIDIA GPU driver for kernel" in planned(one)["problem"]
    gpus.dkms(one)
    order = [argv[1] for argv in commands(planned(one))]
    assert order == ["-rf", "build", "uninstall", "install", "nvidia_peermem"]
    assert commands(planned(one, ib_activate=False), "modprobe") == []


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda tree: gpus.dkms(tree, crc=0x99), "/usr/src/ofa_kernel/default/Module.symvers is not that"),
        (lambda tree: shutil.rmtree(tree.path("/usr/src")), "the stack's headers are not"),
        (lambda tree: shutil.rmtree(tree.path(f"/lib/modules/{RELEASE}/build")), "the headers of kernel"),
        (stack_trees.secure_boot, "enforces signatures"),
    ],
)
def test_a_rebuild_that_cannot_help_is_named_and_not_tried(one, harm, words):
    gpus.load(stack_trees.vendor(one, gpus.modules(built_for=INBOX_CORE)))
    gpus.dkms(one)
    harm(one)
    plan = planned(one)
    assert commands(plan) == [] and words in plan["problem"]


def test_falling_back_to_dmabuf_for_want_of_a_rebuild_is_said(one):
    gpus.load(stack_trees.vendor(one, gpus.modules(True, INBOX_CORE)), True)
    plan = planned(one)
    assert plan["problem"] == "" and plan["notices"][0].startswith("Only DMA-BUF works. nvidia_peermem was built")


def test_a_new_kernel_gets_the_driver_or_is_named(one):
    gpus.load(stack_trees.vendor(one, gpus.modules()), more=["nvidia_peermem"])
    stack_trees.kernel(one, stack_trees.vendor_modules(), NEWER)
    assert f"after the next boot. Kernel {NEWER} has no NVIDIA GPU driver" in planned(one)["notices"][0]
    gpus.dkms(one, NEWER)
    assert commands(planned(one), "build") == [["dkms", "build", "-m", "nvidia", "-v", gpus.VERSION, "-k", NEWER]]


def test_a_kernel_that_has_lost_the_driver_is_a_problem_and_a_host_that_never_had_one_is_not(one):
    plan = planned(stack_trees.vendor(one))
    assert (plan["problem"], plan["notices"][0][:33]) == ("", "No NVIDIA GPU driver is installed")
    stack_trees.kernel(one, gpus.modules(), "6.1.0-8-amd64")
    assert f"Kernel {RELEASE} has no NVIDIA GPU driver" in planned(one)["problem"]


def test_nothing_is_decided_before_a_change_of_stack(one):
    context = context_of(stack_trees.inbox(one, gpus.modules()), gpudirect_method="peermem", gpudirect_libraries=[])
    context.final, context.plans = False, {"ofed": {"steps": [steps.Step("install doca")]}}
    plan = planner.plan(context)
    assert (plan["steps"], context.refusals) == ([], []) and "once the stack is there" in plan["notices"][0]


def test_a_newer_driver_on_disk_waits_for_a_reboot(one):
    gpus.load(stack_trees.vendor(one, gpus.modules()), version="535.161.08")
    plan = planned(one)
    assert commands(plan) == [] and plan["reboot"]


def test_debians_names(one):
    plan = planned(stack_trees.vendor(one, gpus.modules(name="nvidia-current")))
    assert commands(plan) == [["modprobe", "nvidia_current_peermem"]]


def test_the_older_module_stays_where_it_runs(one):
    gpus.load(stack_trees.vendor(one, gpus.modules() | {"extra/nv_peer_mem.ko": {}}), more=["nv_peer_mem"])
    assert commands(applied(one)) == [] and one.path(MODULES).read_text().endswith("\nnv_peer_mem\n")


def test_a_member_with_no_gpu_is_a_problem(tree):
    tree.adapter().port()
    assert "shows no GPU" in planned(tree)["problem"]


def adopted(tree):
    said = adopt.described(context_of(tree, member=False))
    return said.variables["ib_gpu"] if said.groups == ["ib_gpu"] else said.notes


def test_adopting_a_host_that_was_set_up_by_hand_changes_nothing(one):
    assert "no peer-memory path" in adopted(one)[0]
    gpus.load(stack_trees.vendor(one, gpus.modules()), more=["nvidia_peermem"])
    one.write("/etc/modules-load.d/gpu.conf", "nvidia-peermem")
    assert adopted(one) == {"gpudirect_method": "peermem", "gpudirect_libraries": []}
    assert planned(one, **adopted(one))["steps"] == []


@pytest.mark.parametrize("more", [{}, {"gpudirect_libraries": ["nccl"]}, {"gpudirect_rails": ["mlx5_1:1"]}])
def test_adopting_what_the_role_wrote_gives_its_variables_back(one, more):
    one.files(one.adapters[0].ports[0].directory + "/pkeys", {1: "0x8010"})
    gpus.card(one, "mlx5_1", 0, 2).port(("0xffff", "0x8010"))
    applied(one, gpudirect_disable_acs=True, gpudirect_partition=16, **more)
    variables = adopted(one)
    assert more.items() <= variables.items()
    assert [step for step in planned(one, **variables)["steps"] if step.file] == []


def test_links_that_still_train_after_a_reboot_do_not_refuse_the_partition_that_is_written(one):
    port = one.adapters[0].ports[0].directory
    one.files(port + "/pkeys", {1: "0x8010"})
    applied(one, gpudirect_partition=16)
    one.files(port, NO_MANAGER)
    plan = planned(one, gpudirect_partition=16)
    assert (plan["steps"], plan["refusals"]) == ([], [])
    assert "no compute rail is ACTIVE" in planned(one, gpudirect_partition=32)["refusals"][0]


@pytest.mark.parametrize(("ucx", "status"), [({}, 0), ({"UCX_NET_DEVICES": "mlx5_0:1"}, 1)])
def test_a_list_too_long_for_ucx_fails_the_boot_only_if_an_old_one_is_left(one, ucx, status):
    applied(one)
    one.write(UCX, block.joined(ucx, ""))
    program = re.sub(r" (/sys|/etc)/", rf" {one.root}\1/", one.path(NAMES.program).read_text())
    arguments = re.findall(r"^  (\S+)", one.path(NAMES.unit).read_text(), re.M) * 21
    done = subprocess.run(["sh", "-s", *arguments], input=f"udevadm() {{ :; }}\n{program}", text=True, check=False)
    assert (done.returncode, keys(one)["NCCL_IB_HCA"].count(":")) == (status, 21)


def test_site_yml_runs_the_role_for_a_problem_that_no_step_repairs(one):
    """The doctor only warns of a GPU driver that is not loaded, as it may be yet to be installed."""

    def work():
        context = context_of(one)
        seen = vars(context) | {"probes": {"gpudirect": context.probe}}
        return planning.HostPlanner("gpu1", context.settings, seen).preflight(["gpudirect"])

    applied(stack_trees.vendor(one))
    assert work() == ([], [])
    stack_trees.kernel(one, gpus.modules(), "6.1.0-8-amd64")
    assert planned(one)["steps"] == [] and work() == (["gpudirect"], [])
