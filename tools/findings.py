"""Write docs/findings.md from what the node rules and the fleet rules declare."""

from __future__ import annotations

from pathlib import Path

from plugins.module_utils._findings import diagnosis, engine
from plugins.module_utils._findings.finding import LAYERS, Kind
from plugins.plugin_utils._accept import blame
from plugins.plugin_utils._fabric import engine as fleet_rules

PAGE = Path(__file__).resolve().parents[1] / "docs" / "findings.md"
TITLES = dict(zip(LAYERS, ("Adapter", "Driver stack", "Link", "IPoIB", "Use"), strict=True))
TITLES["fabric"] = "Across the cluster"
HEAD = """# Findings

Every finding of the [doctor](doctor.md) and of [acceptance](accept.md), from the lowest layer up.
An error fails the run, a warning only an acceptance. The cause and fix
here are the usual ones, and a finding gives more exact ones where it can.
`make reference` writes this page from the rules.
"""


def kinds() -> list[Kind]:
    return engine.kinds([*diagnosis.RULES, *fleet_rules.RULES, blame])


def row(kind: Kind) -> str:
    cells = (f"`{kind.id}`", kind.severity, kind.when, kind.cause, kind.fix)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    lines = [HEAD]
    for layer, title in TITLES.items():
        lines += [f"## {title}\n", "| Id | Severity | When | Cause | Fix |", "|---|---|---|---|---|"]
        lines += [*(row(kind) for kind in kinds() if kind.layer == layer), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
