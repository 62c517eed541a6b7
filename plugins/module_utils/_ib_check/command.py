# SPDX-License-Identifier: GPL-3.0-or-later
"""ibstack-check. All that it imports is paid for on every run, so what only an option needs is imported there."""

import os
import re
import sys
import time
from typing import Dict, List, NamedTuple, Optional

from .._findings.finding import ERROR
from .._system.errors import Failure, explain
from .._system.host import Host
from . import deadline, memory
from .formats import FORMATS
from .types import FORMAT, Report, Settings, Verdict, having

HEALTHY, FAULTY, UNCHECKED = 0, 1, 2
HARDWARE = ("/sys/class/", "/sys/bus/", "/sys/devices/")
OPTIONS = ["format=", "output=", "root=", "baseline=", "timeout=", "ask-manager", "no-expectations", "slurm", "help"]
USAGE = """\
usage: ibstack-check [OPTION]...
Check this host's InfiniBand by the doctor's node rules.

  --format text|json|prometheus
  --output FILE      replace FILE with the report, in one step
  --root DIR         check a capture or an unpacked sosreport, not this host
  --no-expectations  expect one port, whatever the inventory said of this host
  --baseline NAME    compare counters with the last run under this name
  --ask-manager      send one query a port, to prove that a subnet manager lives
  --timeout SECONDS  give up after this long
  --slurm            drain this node on an error, and lift that drain when it passes

Exit status: 0 no error, 1 an error, 2 it could not check.
"""


class Options(NamedTuple):
    format: str
    output: Optional[str]
    root: Optional[str]
    baseline: str
    slurm: bool
    settings: Settings


def main(settings: Settings, arguments: List[str]) -> int:
    try:
        given = _given(arguments)
        if "--help" in given or "-h" in given:
            _say(USAGE, None)
            return HEALTHY
        options = _options(given, settings)
        report = check(options)
        try:
            _say(FORMATS[options.format](report, options.settings), options.output)
        finally:
            if options.slurm:
                from . import slurm

                slurm.act(report, settings["slurm_path"], Host())
    except Exception as error:
        sys.stderr.write(f"ibstack-check: {explain(error)}\n")
        return UNCHECKED
    return UNCHECKED if report["unchecked"] else FAULTY if having(report, ERROR) else HEALTHY


def _given(arguments: List[str]) -> Dict[str, str]:
    if not arguments:
        return {}
    import getopt

    try:
        pairs, rest = getopt.gnu_getopt(arguments, "h", OPTIONS)
    except getopt.GetoptError as error:
        raise Failure(f"{error}. See --help.") from None
    if rest:
        raise Failure(f"{rest[0]!r} is not an option. Name a capture with --root, or see --help.")
    return dict(pairs)


def _options(given: Dict[str, str], usual: Settings) -> Options:
    def value(name: str, default: str, pattern: str, remedy: str) -> str:
        if name in given and not re.fullmatch(pattern, given[name]):
            raise Failure(f"{name} is {given[name]!r}. {remedy}.")
        return given.get(name, default)

    root, slurm = given.get("--root"), "--slurm" in given
    if root is not None and not os.path.exists(root):
        raise Failure(f"--root is {root!r}, which does not exist. Give a capture, or the directory that sys/ is in.")
    root = None if root is None or os.path.realpath(root) == "/" else os.path.realpath(root)
    if root and (slurm or "--ask-manager" in given):
        raise Failure("--slurm and --ask-manager are about this host. Leave them out with --root.")
    seconds = value("--timeout", str(usual["timeout"]), r"(?=.*[1-9])[0-9]{1,4}(\.[0-9]+)?", "Give seconds, such as 20")
    settings: Settings = {
        **usual,
        "expect": None if "--no-expectations" in given else usual["expect"],
        "ask_manager": not root and (usual["ask_manager"] or "--ask-manager" in given),
        "timeout": float(seconds),
    }
    return Options(
        value("--format", "text", "|".join(FORMATS), f"Write one of {', '.join(FORMATS)}"),
        value("--output", "", ".+", "Give the path of a file") or None,
        root,
        value(
            "--baseline", "slurm" if slurm else "command", "[A-Za-z0-9_]{1,40}", "Use up to 40 letters, digits and _"
        ),
        slurm,
        settings,
    )


def check(options: Options) -> Report:
    turn = deadline.Turn(None if options.root else "lock")
    found = Verdict(findings=[], ports_expected=None, ports_active=None, rate_expected_gbps=None, since=None)
    unchecked = hung = None
    try:
        found = deadline.within(options.settings["timeout"], turn, lambda: _examine(options, turn))
    except deadline.Late as late:
        hung = late.place if late.stuck and late.place.startswith(HARDWARE) and not options.root else None
        unchecked = f"{late}. " + ("Read dmesg. A failed adapter needs a power cycle." if hung else "Try --timeout.")
    except Failure as failure:
        unchecked = str(failure)
    return {**found, "format": FORMAT, "time": round(time.time(), 3), "unchecked": unchecked, "hung": hung}


def _examine(options: Options, turn: deadline.Turn) -> Verdict:
    """Imported after the fork, which would otherwise copy each page that the rules touch."""
    from .verdict import examine

    return examine(options.settings, options.root, options.baseline, turn.note)


def _say(text: str, output: Optional[str]) -> None:
    content = text.encode("utf-8", "replace")
    if output and (os.path.isfile(output) or not os.path.exists(output)):
        memory.replace(os.path.realpath(output), content)
    elif output:
        raise Failure(f"--output is {output!r}, which is no regular file. Name one, or leave the option out.")
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
