# SPDX-License-Identifier: GPL-3.0-or-later
"""Write the files of a report, and the snapshot, on the controller."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...module_utils._system.files import write_atomic
from .._fabric import files
from .._fabric.fleet import Fleet
from .._fabric.model import FabricError
from .document import Report

CABLING = "cabling.csv"
# With one of these, a part of the fabric may be missing from what was read.
_PARTIAL = ("fabric-incomplete", "fabric-isolated")


def texts(report: Report) -> dict[str, str]:
    # site.yml and adopt.yml need only `write`, and Ansible compiles each imported file anew on every run.
    from .._fabric import slurm
    from . import page

    found = {"report.json": json.dumps(report) + "\n", "report.html": page.render(report)}
    if report["fabric"]:
        found["node-name-map"] = slurm.node_name_map(report["fabric"])
        # A fabric with no switch, or with no named host, has no topology.
        with suppress(FabricError):
            tree, flaws = slurm.tree(report["fabric"]), slurm.warnings(report["fabric"], report["findings"])
            found["topology.conf"] = slurm.topology_conf(tree, flaws)
            found["topology.yaml"] = slurm.topology_yaml(tree, flaws)
    return found


def write_reports(report: Report, directory: Path) -> list[str]:
    return _write_all(texts(report), directory)


def write_cabling(fleet: Fleet, directory: Path) -> list[str]:
    """Today's cabling, unless that would replace the plan."""
    from .._fabric.cabling import export

    if not fleet.subnets or (directory / CABLING).resolve() in {Path(plan).resolve() for plan in fleet.plan_files}:
        return []
    return _write_all({CABLING: export.as_csv(fleet.wiring)}, directory)


def _write_all(made: dict[str, str], directory: Path) -> list[str]:
    try:
        for name, text in made.items():
            write(directory / name, text)
    except OSError as error:
        raise FabricError(
            f"ib_fabric_report_dir is {str(directory)!r}: {error.strerror}. Name a directory that you can write to, "
            "or set it to '' for no files."
        ) from None
    return [str(directory / name) for name in made]


def write_snapshot(report: Report, path: Path, complete: bool) -> str:
    """The snapshot that it replaces is kept beside it."""
    if not report["fabric"] or not complete or any(finding["id"] in _PARTIAL for finding in report["findings"]):
        raise FabricError(
            f"The snapshot {path} was not saved, because the fabric was not read in full. "
            "Fix host-missing and the findings whose id starts with fabric-, and run again."
        )
    try:
        if path.exists():
            shutil.copy2(path, path.with_name(path.name + ".previous"))
        write(path, files.snapshot_text(report["fabric"], report["time"]))
    except OSError as error:
        raise FabricError(
            f"ib_fabric_snapshot is {str(path)!r}: {error.strerror}. Name a file you can write."
        ) from None
    return str(path)


def write(path: Path, text: str) -> None:
    """With the mode that the user's umask gives."""
    umask = os.umask(0o077)
    os.umask(umask)
    write_atomic(str(path), text.encode("utf-8", "replace"), 0o666 & ~umask)
