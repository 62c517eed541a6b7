# SPDX-License-Identifier: GPL-3.0-or-later
"""The route of molecule/stacks_switch: each host passes through every switch between its platform's stacks.

`python -m tests.support.stack_walk DIRECTORY` writes the variables of the next leg, one file a host.
"""

import json
import shutil
import sys
from pathlib import Path

from tests.standins import media
from tests.support.stacks import variables

INBOX = ("inbox",)
OLD, NEW = "5.8-5.1.1.2", "24.10-1.1.4.0"


def _with_doca(last_doca):
    return [
        ("mlnx_ofed", OLD, "tgz"),
        ("mlnx_ofed", NEW, "iso"),
        ("doca", "2.9.1", "package"),
        INBOX,
        ("doca", last_doca, "repository"),
        ("mlnx_ofed", NEW, "repository"),
        INBOX,
    ]


def _with_ofed(version):
    return [
        ("mlnx_ofed", "4.9-7.1.0.0", "iso"),
        ("mlnx_ofed", OLD, "repository"),
        ("ofed", version, "tgz"),
        INBOX,
        ("ofed", version, "tgz"),
        ("mlnx_ofed", OLD, "tgz"),
        INBOX,
    ]


ROUTES = {
    "debian12": _with_doca("2.9.1"),
    "el9": _with_doca("3.2.1"),
    "el7": _with_ofed("4.8-2"),
    "sles15": _with_ofed("4.8-2"),
}


def advance(directory):
    directory.mkdir(exist_ok=True)
    counter = directory / "number"
    number = int(counter.read_text()) + 1 if counter.exists() else 0
    counter.write_text(str(number))
    for system, route in ROUTES.items():
        leg = route[number]
        found = variables(system, *leg, ofed_allow_switch=True, ofed_build_cache=str(directory / "builds"))
        if "ofed_repository" in found:
            found["walk_repository"] = shutil.make_archive(
                str(directory / system), "tar", getattr(media, leg[0])(system, leg[1]).repository
            )
        (directory / f"{system}.json").write_text(json.dumps({**found, "walk_version": leg[1] if leg[1:] else None}))


if __name__ == "__main__":
    advance(Path(sys.argv[1]))
