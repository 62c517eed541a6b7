"""Write docs/reference.md and the roles' READMEs from the roles' argument specs and the plugins' own documentation."""

from __future__ import annotations

import ast
import json
import re
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
HEAD = """# Reference

`make reference` writes this page from each role's `meta/argument_specs.yml` and each plugin's documentation.
`ansible-doc` shows the same. In `site.yml`, a role's tag is its name. `ib_serial`, a number of hosts or a share such as
`10%`, makes [batches](large-clusters.md) in `site.yml` and `uninstall.yml`.
"""
# A role that is not here has a guide of its own name.
GUIDES = {
    "ib_accept": "accept",
    "gpudirect": "gpu",
    "ib_adapter": "adapters",
    "ib_adopt": "adopt",
    "ib_capture": "capture",
    "ib_check": "monitoring",
    "ib_common": "quick-start",
    "ib_fabric": "fabric",
    "ib_health": "doctor",
    "ib_rollout": "upgrade",
    "mpss": "xeon-phi",
    "ofed": "driver-stacks",
    "opensm": "subnet-managers",
    "rdma_tuning": "tuning",
    "ufm_partitions": "ufm-api",
}


def prose(description: str | list[str]) -> str:
    text = " ".join([description] if isinstance(description, str) else description)
    return re.sub(r"\b(?:C|V|O|M|P|RV)\(([^)]*)\)", r"`\1`", " ".join(text.split()))


def table(heading: str, options: dict[str, Any]) -> list[str]:
    if not options:
        return []
    rows = [f"| {heading} | Default | Meaning |", "|---|---|---|"]
    for name, option in options.items():
        default = "required" if option.get("required") else ""
        if option.get("default") is not None:
            value = option["default"]
            default = f"`{value if isinstance(value, str) and value else json.dumps(value)}`"
        cells = (f"`{name}`", default, prose(option["description"]))
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return [*rows, ""]


def role_specs() -> dict[str, Any]:
    files = sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
    return {file.parts[-3]: yaml.safe_load(file.read_text())["argument_specs"]["main"] for file in files}


def plugin_docs(kind: str) -> dict[str, Any]:
    """From a file's DOCUMENTATION, or the YAML file beside it. The roles' own modules are left out."""
    docs = {}
    for file in sorted(ROOT.glob(f"plugins/{kind}/*")):
        if file.suffix == ".yml":
            docs[file.stem] = yaml.safe_load(file.read_text())["DOCUMENTATION"]
        elif file.suffix == ".py":
            for node in ast.parse(file.read_text()).body:
                if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "DOCUMENTATION":
                    docs[file.stem] = yaml.safe_load(ast.literal_eval(node.value))
    return {name: doc for name, doc in docs.items() if not name.startswith("_")}


def page() -> str:
    lines = [HEAD, "## Roles\n"]
    for role, spec in role_specs().items():
        summary = prose(spec.get("description", spec["short_description"]))
        lines += [f"### {role}\n", summary + "\n", *table("Variable", spec.get("options", {}))]
    for kind, title in (("modules", "Modules"), ("filter", "Filters")):
        lines.append(f"## {title}\n")
        for name, doc in plugin_docs(kind).items():
            lines += [f"### ibstack.infiniband.{name}\n", prose(doc["description"]) + "\n"]
            lines += table("Option", doc.get("options", {}))
    return "\n".join(lines).rstrip() + "\n"


def readmes() -> dict[Path, str]:
    pages = {}
    for role, spec in role_specs().items():
        summary = prose(spec.get("description", spec["short_description"]))
        guide = f"See the [guide](../../docs/{GUIDES.get(role, role)}.md)."
        lines = [f"# {role}\n", f"{summary} {guide}\n", *table("Variable", spec.get("options", {}))]
        pages[ROOT / "roles" / role / "README.md"] = "\n".join([*lines, "`make reference` writes this page.\n"])
    return pages


if __name__ == "__main__":
    for file, text in {PAGE: page(), **readmes()}.items():
        file.write_text(text)
