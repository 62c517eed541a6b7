# SPDX-License-Identifier: GPL-3.0-or-later
"""The driver scenarios on real media: make test-all MEDIA=<files or directories> IMAGE=<their distribution's image>."""

import os
from pathlib import Path

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import releases

from tests.standins.media import checksum
from tests.support.containers import Cluster
from tests.support.stacks import packages

pytestmark = pytest.mark.long

PROVE = {"ansible.builtin.import_role": {"name": "ibstack.infiniband.ofed", "tasks_from": "prove"}}


def stack_of(path):
    return next((stack for stack in releases.FILE_NAMES if releases.from_file_name(stack, path.name)["version"]), None)


def given():
    """A path that holds no media is a case too, and fails."""
    found = []
    for path in map(Path, os.environ.get("IBSTACK_MEDIA", "").split()):
        inside = [file for file in sorted(path.glob("*")) if file.is_file() and stack_of(file)]
        found += inside or [path]
    return found or [pytest.param(None, marks=pytest.mark.skip("MEDIA names no vendor media"), id="none")]


@pytest.mark.parametrize("source", given(), ids=lambda path: path.name)
def test_check_install_roll_back_and_return_to_inbox(source, tmp_path):
    stack = stack_of(source)
    assert source.is_file(), f"MEDIA has {source}, which is neither a file nor a directory with vendor media"
    assert stack, f"MEDIA has {source}, whose name tells no stack. Give it the vendor's name"
    with Cluster({"node": os.environ.get("IBSTACK_MEDIA_IMAGE", "debian12")}) as cluster:
        node = cluster["node"]

        def shell(text):
            return node.run(text).stdout

        def run(wanted, *args):
            return cluster.role("ofed", variables=wanted, args=list(args))

        kernel = shell("ls /lib/modules/*/modules.dep 2>/dev/null | cut -d/ -f4 | sort -V | tail -1").strip()
        assert kernel, "IMAGE has no kernel. Install its distribution's kernel package in it"

        def core_is_the_vendors():
            return f"{kernel}/kernel/" not in shell(f"modinfo -k {kernel} -n ib_core")

        inbox = {"ofed_stack": "inbox", "ib_kernel": kernel, "ofed_allow_switch": True, "ofed_remove_bystanders": True}
        vendor = {**inbox, "ofed_stack": stack, "ofed_source": str(source.resolve()), "ofed_checksum": checksum(source)}
        vendor.update(ofed_build_cache=str(tmp_path), ofed_retry=True)
        run(inbox)
        before = packages(shell)
        assert run(vendor, "--check").changed
        assert packages(shell) == before

        run(vendor)
        assert core_is_the_vendors()
        cluster.playbook([{"hosts": "all", "gather_facts": False, "tasks": [PROVE]}], variables=vendor)
        assert run(vendor).changed == 0

        shell("/var/lib/ibstack/ofed/restore --force")
        assert not core_is_the_vendors()
        # The build tools may have upgraded other packages.
        assert {line.split()[0] for line in before} <= {line.split()[0] for line in packages(shell)}
        assert run(inbox).changed == 0

        # If modules were built, the host now takes them from the cache, as all hosts but one do.
        run(vendor)
        assert core_is_the_vendors()
        run(inbox)
        assert not core_is_the_vendors()
        assert not node.exists("/usr/bin/ofed_info")
