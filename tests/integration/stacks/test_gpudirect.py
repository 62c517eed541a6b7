# SPDX-License-Identifier: GPL-3.0-or-later
"""The role against the real DKMS and UCX. The GPU driver and the vendor's stack are stand-ins."""

import os

import pytest
import yaml

from tests.standins import drivers, nvidia, packages
from tests.standins.platforms import platform
from tests.support import gpus
from tests.support.containers import Cluster, image
from tests.support.simulated_hosts import make_live
from tests.support.stacks import variables
from tests.support.sysfs import Tree

pytestmark = pytest.mark.long

GROUPS = {"ib_gpu": ["gpu1"]}
MODULES = "/etc/modules-load.d/ibstack-gpudirect.conf"
STACK = "24.10-1.1.4.0"


def install_driver(node, kernel, directory):
    packages.write_tree(directory, nvidia.dkms_source(kernel, f"mellanox-{STACK}"))
    node.run(f"dnf install -y dkms kernel-devel-{kernel} && mkdir {nvidia.SOURCE}")
    for file in directory.iterdir():
        node.put(file, f"{nvidia.SOURCE}/{file.name}")
    node.run(f"dkms install -m nvidia -v {nvidia.VERSION} -k {kernel}")


def test_ucx_takes_the_block_and_the_sites_settings(tmp_path):
    theirs = "[Other machines]\nUCX_TLS = rc,sm\n"
    options = {"groups": GROUPS, "variables": {"gpudirect_rails": "mlx5_1 mlx5_10", "gpudirect_partition": "0x8010"}}
    with Cluster({"gpu1": image("debian12", install="ucx-utils")}) as cluster:
        node = cluster["gpu1"]
        node.write("/etc/ucx/ucx.conf", theirs, 0o664)
        dry = cluster.playbook("site.yml", ["--check", "--diff", "--tags=gpudirect"], **options).output
        assert "+NCCL_IB_HCA==mlx5_1:1,mlx5_10:1" in dry and "gpu1 /etc/ucx/ucx.conf UCX_IB_PKEY" in dry
        assert not node.exists("/etc/nccl.conf")

        assert cluster.role("gpudirect", **options).changed
        in_force = set(node.run("ucx_info -c").stdout.split())
        assert {"UCX_NET_DEVICES=mlx5_1:1,mlx5_10:1", "UCX_TLS=rc,sm"} <= in_force
        assert "UCX_RC_VERBS_PKEY=0x10" in in_force
        assert not cluster.role("gpudirect", **options).changed

        cluster.playbook("playbooks/adopt.yml", ["-e", f"ib_adopt_dir={tmp_path}"])
        assert yaml.safe_load((tmp_path / "hosts.yml").read_text())["ib_gpu"] == {
            "hosts": {"gpu1": None},
            "vars": {"gpudirect_rails": ["mlx5_1:1", "mlx5_10:1"], "gpudirect_partition": "0x10"},
        }

        cluster.playbook("site.yml", ["--skip-tags=ofed"])
        assert node.read("/etc/ucx/ucx.conf") == theirs and not node.exists("/etc/nccl.conf")
        assert node.run("stat -c %a /etc/ucx/ucx.conf").stdout == "664\n"


def test_the_driver_is_rebuilt_after_each_change_of_stack(tmp_path):
    """The stand-in's inbox core has the peer-memory interface too, as a patched kernel does."""
    kernel = platform("el9").kernel
    wanted = variables("el9", "mlnx_ofed", STACK, ofed_build_cache=str(tmp_path / "builds"))
    options = {"groups": GROUPS, "variables": wanted}
    with Cluster({"gpu1": "el9"}) as cluster:
        node = cluster["gpu1"]

        def built_for(abi):
            imports = node.run(f"modprobe --dump-modversions $(modinfo -k {kernel} -n nvidia-peermem)").stdout
            return f"{drivers.crcs(abi, 'ib_uverbs')[nvidia.PEER]:#010x}" in imports

        install_driver(node, kernel, tmp_path / "source")
        node.write(nvidia.FAIL, "")
        failed = cluster.playbook("site.yml", check=False, **options)
        assert failed.rc and "Could not rebuild the GPU driver" in " ".join(failed.output.split()), failed.output
        assert built_for("inbox")

        node.run(["rm", nvidia.FAIL])
        run = cluster.playbook("site.yml", **options)
        assert f"GPU driver {nvidia.VERSION} for {kernel} built for another RDMA core -> built" in run.output
        assert built_for(f"mellanox-{STACK}") and node.read(MODULES).endswith("\nnvidia-peermem\n")
        assert node.run(f"dkms status -m nvidia -k {kernel}").stdout.endswith(": installed\n")
        assert not cluster.playbook("site.yml", **options).changed

        said = " ".join(cluster.playbook("playbooks/uninstall.yml", **options).output.split())
        assert "Only DMA-BUF works" in said and "left in /usr/src/ofa_kernel" in said and not node.exists(MODULES)
        node.run("rm -r /usr/src/ofa_kernel")
        cluster.role("gpudirect", **options)
        assert built_for("inbox") and node.exists(MODULES)


def test_a_rollout_rebuilds_and_loads_the_module_before_the_host_resumes(tmp_path):
    hooks = {event: tmp_path / f"{event}.yml" for event in ("drain", "wait", "resume")}
    for event, file in hooks.items():
        file.write_text(f"- ansible.builtin.shell: echo {event} $(ls /host/sys/module | grep peermem) >>/events\n")
    wanted = variables("el9", "mlnx_ofed", STACK, ib_kernel=None, ofed_build_cache=tmp_path / "builds")
    wanted.update(ib_rollout_scheduler="hooks", ib_rollout_hooks=hooks)
    tree = Tree(tmp_path / "host")
    gpus.gpu(tree, 0)
    tree.files("/sys/module/nvidia", {"version": nvidia.VERSION})
    with Cluster({"gpu1": "el9"}) as cluster:
        node = cluster["gpu1"]
        live = {"gpu1": make_live(node, tree.root, 1)}
        install_driver(node, os.uname().release, tmp_path / "source")
        run = cluster.playbook("playbooks/upgrade.yml", groups=GROUPS, variables=wanted, host_variables=live)
        assert node.read("/events").splitlines() == ["drain", "wait", "resume nvidia_peermem"], run.output
        imports = node.run("modprobe --dump-modversions $(modinfo -n nvidia-peermem)").stdout
        assert f"{drivers.crcs(f'mellanox-{STACK}', 'ib_uverbs')[nvidia.PEER]:#010x}" in imports
        assert "NCCL_IB_HCA==mlx5_0:1" in node.read("/etc/nccl.conf")
