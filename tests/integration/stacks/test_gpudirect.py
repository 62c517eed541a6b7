# SPDX-License-Identifier: GPL-3.0-or-later
"""The role against the real DKMS and UCX. The GPU driver and the vendor's stack are stand-ins."""

import pytest

from tests.standins import nvidia, packages
from tests.standins.platforms import platform
from tests.support.containers import Cluster, image
from tests.support.stacks import variables

pytestmark = pytest.mark.long

GROUPS = {"ib_gpu": ["gpu1"]}
MODULES = "/etc/modules-load.d/ibstack-gpudirect.conf"
STACK = "24.10-1.1.4.0"


def test_ucx_takes_the_block_and_the_sites_settings():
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

        cluster.playbook("site.yml", ["--skip-tags=ofed"])
        assert node.read("/etc/ucx/ucx.conf") == theirs and not node.exists("/etc/nccl.conf")
        assert node.run("stat -c %a /etc/ucx/ucx.conf").stdout == "664\n"


def test_the_driver_is_rebuilt_after_the_stack_and_the_return_to_inbox_leaves_dmabuf(tmp_path):
    kernel = platform("el9").kernel
    wanted = variables("el9", "mlnx_ofed", STACK, ofed_build_cache=str(tmp_path / "builds"))
    options = {"groups": GROUPS, "variables": wanted}
    packages.write_tree(tmp_path / "source", nvidia.dkms_source(kernel, f"mellanox-{STACK}"))
    with Cluster({"gpu1": "el9"}) as cluster:
        node = cluster["gpu1"]

        def imports():
            return node.run(f"modprobe --dump-modversions $(modinfo -k {kernel} -n nvidia-peermem)").stdout

        node.run(f"dnf install -y dkms kernel-devel && mkdir {nvidia.SOURCE}")
        for file in (tmp_path / "source").iterdir():
            node.put(file, f"{nvidia.SOURCE}/{file.name}")
        node.run(f"dkms install -m nvidia -v {nvidia.VERSION} -k {kernel}")
        node.write(nvidia.FAIL, "")
        failed = cluster.playbook("site.yml", check=False, **options)
        assert failed.rc and "Could not rebuild the GPU driver" in " ".join(failed.output.split()), failed.output
        assert nvidia.PEER not in imports()

        node.run(["rm", nvidia.FAIL])
        run = cluster.playbook("site.yml", **options)
        assert f"GPU driver {nvidia.VERSION} for {kernel} built for another RDMA core -> built" in run.output
        assert nvidia.PEER in imports() and node.read(MODULES).endswith("\nnvidia-peermem\n")
        assert node.run(f"dkms status -m nvidia -k {kernel}").stdout.endswith(": installed\n")
        assert not cluster.playbook("site.yml", **options).changed

        cluster.playbook("playbooks/uninstall.yml", **options)
        assert not node.exists(MODULES)
