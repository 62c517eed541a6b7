# SPDX-License-Identifier: GPL-3.0-or-later
"""The rules that keep the code easy to change: the direction of imports, the registry, and types that bite."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ansible_collections.ibstack.infiniband.plugins.module_utils._registry import ROLES

ROOT = Path(__file__).resolve().parents[3]
PLUGINS = ROOT / "plugins"
OWN = {f"_{role}" for role in ROLES}
# A package imports only from its own floor and those below. The roles' packages are on top.
HOST_FLOORS = [
    {"_typing"},
    {"_system"},
    {"_facts", "_kmod", "_pkg", "_subnet"},
    {"_findings", "_guard", "_fabric", "_stack", "_ufm_api"},
]
FAULTS = [
    ("module_utils/_facts/devices.py", '"node_guid":', '"node_giud":'),
    ("module_utils/_findings/rules/use_memlock.py", "limit // 1024", "limit.strip()"),
    ("plugin_utils/_ofed/planner.py", '"cache":', '"cahce":'),
    ("plugin_utils/_ufm/planner.py", '"timeout": own["timeout"]', '"timeout": own["source"]'),
    ("module_utils/_ofed/trial.py", 'record["rolled_back"] and', 'record["roled_back"] and'),
    ("module_utils/_ib_rollout/state.py", '"unfinished": True', '"unfinished": "yes"'),
]


def imports():
    """The importing file, its package and the imported one, each as (floor, package)."""
    for file in PLUGINS.glob("*_utils/*/**/*.py"):
        parts = file.relative_to(PLUGINS).parts
        for node in ast.walk(ast.parse(file.read_text())):
            for name in node.names if isinstance(node, ast.ImportFrom) and node.level else ():
                target = (*parts[: -node.level], *filter(None, (node.module or "").split(".")), name.name)
                yield file, parts[:2], target[:2]


def test_nothing_shared_and_no_other_role_imports_a_roles_package():
    assert [(file, to) for file, own, to in imports() if to[1] in OWN and to[1] != own[1]] == []


def test_imports_on_the_host_point_down():
    floor = {name: number for number, names in enumerate(HOST_FLOORS) for name in names}
    host = [(file, own[1], to) for file, own, to in imports() if own[0] == "module_utils"]
    assert [(file, to) for file, _own, to in host if to[0] != "module_utils"] == []
    assert [(file, to) for file, own, to in host if floor.get(to[1], 9) > floor.get(own, 9)] == []


def test_a_role_includes_no_role_but_the_common_one():
    for role in set(ROLES) - {"ib_rollout"}:
        text = "".join(file.read_text() for file in ROOT.glob(f"roles/{role}/tasks/*.yml"))
        assert set(re.findall(r"name: ibstack\.infiniband\.(\w+)", text)) == {"ib_common"}, role


def test_the_registry_has_every_planner_and_site_yml_names_none():
    assert {file.parent.name for file in PLUGINS.glob("plugin_utils/*/planner.py")} == OWN
    assert [role for role in ROLES if role in (ROOT / "playbooks/site.yml").read_text().replace("|ufm|", "")] == []


def test_mypy_finds_a_misspelt_key_and_a_wrong_type_in_facts_plans_and_state(tmp_path):
    shutil.copytree(PLUGINS, tmp_path / "plugins")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name, right, wrong in FAULTS:
        file = tmp_path / "plugins" / name
        assert right in file.read_text(), name
        file.write_text(file.read_text().replace(right, wrong, 1))
    said = subprocess.run([sys.executable, "-m", "mypy", "plugins"], cwd=tmp_path, capture_output=True, text=True)
    assert set(re.findall(r"^plugins/(\S+?):\d+: error", said.stdout, re.M)) == {name for name, *_ in FAULTS}
