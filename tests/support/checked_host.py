# SPDX-License-Identifier: GPL-3.0-or-later
"""ibstack-check, installed as the role plans it, on a made-up host that passes for a live one.

The tree is the root of a chroot with this machine's /usr, and with mounts and a network of its own.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check import library, probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_check import planner, program

from tests.support.plans import views

NO_UNIT = {"exists": False, "active": "inactive", "enabled": None, "needs_reload": False}
KERNEL = "6.1.0-test"
ENTER = """
mount --bind "$0/usr/local" "$0/.local"
mount --bind /usr "$0/usr"
mount --bind "$0/.local" "$0/usr/local"
mount --bind /dev/null "$0/dev/null"
{more}
exec chroot "$0" env -i PATH=/usr/local/sbin:/usr/bin "$@"
"""


def context(facts, python="/usr/bin/python3", files=None, libraries=None, timer=None, **variables):
    reading = settings_of(Inputs("cn1", {"ib_check_enabled": True, **variables}, {"ib_nodes": ["cn1"]}))
    assert reading["refusals"] == {}
    return Context(
        "cn1",
        reading["settings"],
        facts,
        {"systemd": True},
        files=files or {},
        units={planner.TIMER: NO_UNIT | (timer or {}), planner.SERVICE: NO_UNIT},
        probe={"python": python, "libraries": libraries or {}},
    )


class CheckedHost:
    """`more` is shell text that runs before the chroot, with the tree as $0."""

    def __init__(self, tree, python="/usr/bin/python3", more="", compiled=None, **variables):
        self.tree, self.more = tree, more
        for directory in ("run", "tmp", "proc", ".local", "usr/local/lib", "lib"):
            tree.path(directory).mkdir(parents=True, exist_ok=True)
        for path in ("/bin", "/lib64", *(f"/lib/{each.name}" for each in Path("/usr/lib").glob("*-linux-*"))):
            tree.path(path).symlink_to(f"/usr{path}")
        tree.write("/dev/null", "")
        tree.write("/proc/sys/kernel/osrelease", KERNEL)
        modules = ("ib_core", "ib_umad", "ib_uverbs", "ib_ipoib", "mlx5_ib", "mlx5_core")
        for release in (KERNEL, os.uname().release):
            tree.write(
                f"/lib/modules/{release}/modules.builtin", "\n".join(f"kernel/infiniband/{m}.ko" for m in modules)
            )
            tree.write(f"/lib/modules/{release}/modules.dep", "")
        home = Path(python).resolve().parents[1]
        if home != Path("/usr"):
            tree.path(str(home)).mkdir(parents=True)
            self.more += f'\nmount --bind {home} "$0{home}"'
        for file in views(planner.plan(context(tree.facts(), str(python), **variables)))["write"]:
            tree.write(file["path"], file["content"].encode(), int(file["mode"], 8))
        place = tree.path(f"{probe.LIBRARIES}/{program.release()}")
        if compiled:
            place.parent.mkdir()
            subprocess.run(["cp", "-al", compiled, place], check=True)
        else:
            library.install(str(place), program.sources())

    def argv(self, *words):
        enter = ENTER.format(more=self.more)
        return ["unshare", "--mount", "--net", "sh", "-ec", enter, str(self.tree.root), *map(str, words)]

    def run(self, line=""):
        argv = self.argv(planner.COMMAND, *shlex.split(line))
        return subprocess.run(argv, capture_output=True, text=True, timeout=120, check=False)

    def report(self, line=""):
        done = self.run(f"--format json {line}")
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"status": done.returncode}

    def errors(self, line=""):
        report = self.report(line)
        found = [f"{each['id']} {each['subject']}" for each in report["findings"] if each["severity"] == "error"]
        assert report["status"] == bool(found), report
        return found
