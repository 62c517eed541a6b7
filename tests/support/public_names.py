# SPDX-License-Identifier: GPL-3.0-or-later
"""The names and defaults that a checkout offers its users. For a release: python -m tests.support.public_names DIR."""

import ast
import json
import re
import sys
from pathlib import Path

import yaml


def _options(file):
    values = [node.value for node in ast.parse(file.read_text()).body if isinstance(node, ast.Assign)]
    options = yaml.safe_load(ast.literal_eval(values[0])).get("options") or {}
    return {name: option.get("default") for name, option in options.items()}


def of(root):
    routing = yaml.safe_load((root / "meta/runtime.yml").read_text()).get("plugin_routing", {})
    tasks = "".join(file.read_text() for file in root.glob("roles/*/tasks/*.yml"))
    found = {
        "roles": [path.name for path in root.glob("roles/*")],
        "playbooks": [path.stem for path in root.glob("playbooks/[a-z]*.yml")],
        "tags": list(set(re.findall(r"tags: \[(\w+)\]", tasks))),
        "findings": re.findall(r"^\| `([\w-]+)` \|", (root / "docs/findings.md").read_text(), re.M),
    }
    for kind in ("modules", "action", "filter", "lookup"):
        found[kind] = [*(path.stem for path in root.glob(f"plugins/{kind}/[a-z]*.py")), *routing.get(kind, ())]
    documented = re.findall(r"^### ibstack\.infiniband\.(\w+)", (root / "docs/reference.md").read_text(), re.M)
    files = [file for name in documented for file in root.glob(f"plugins/[mf]*/{name}.py")]
    return {
        "names": {kind: sorted(names) for kind, names in found.items()},
        "defaults": {
            **{file.parts[-3]: yaml.safe_load(file.read_text()) for file in root.glob("roles/*/defaults/main.yml")},
            **{f"{file.parent.name}/{file.stem}": _options(file) for file in files},
        },
    }


if __name__ == "__main__":
    print(json.dumps(of(Path(sys.argv[1])), indent=1, sort_keys=True))
