# SPDX-License-Identifier: GPL-3.0-or-later
"""Drain and resume a Slurm node. A drain is ours if its reason starts with PREFIX; any other is left as it is."""

import os
import re
import time
from typing import Callable, List, Optional, Sequence

from .._typing import TypedDict
from .commands import NOT_FOUND, Result, run
from .errors import Failure
from .host import Host

PREFIX = "ibstack: "
CANARY = " (canary)"
LONGEST_REASON = 250
OUT_OF_SERVICE = {"DRAIN", "DRAINED", "DRAINING", "DOWN", "FAIL", "FAILING"}
IN_USE = {"ALLOCATED", "MIXED", "COMPLETING", "DRAINING"}
NO_CONTROLLER = re.compile(r"Unable to contact slurm controller|timed out|no answer in|standby mode|Zero Bytes")
PAUSE = 3


class Node(TypedDict, total=False):
    """Empty for a host that Slurm does not know. `ours` and `theirs` say whose drain it is under."""

    name: str
    state: str
    reason: str
    ours: bool
    canary: bool
    theirs: bool
    drained: bool
    in_use: bool
    has_registered: bool
    controller: bool


class SlurmError(Failure):
    """The message says what to do."""


def parse_nodes(text: str) -> List[Node]:
    """The output of `scontrol show node`. Other lines hold free text, so a key counts only at the start of one."""
    nodes: List[Node] = []
    for block in re.split(r"^NodeName=", text, flags=re.M)[1:]:
        state = re.search(r"^\s+State=(\S+)", block, re.M)
        reason = re.search(r"^\s+Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?\s*$", block, re.M)
        flags = set(re.findall(r"[A-Z_]+", state.group(1))) if state else set()
        why = reason.group(1) if reason else ""
        out = bool(flags & OUT_OF_SERVICE)
        nodes.append(
            {
                "name": block.split()[0],
                "state": state.group(1) if state else "",
                "reason": why,
                "ours": out and why.startswith(PREFIX),
                "canary": out and why.startswith(PREFIX) and CANARY in why,
                "theirs": out and not why.startswith(PREFIX),
                "drained": any(flag.startswith(("DRAIN", "FAIL")) for flag in flags),
                "in_use": bool(flags & IN_USE),
                "has_registered": bool(re.search(r"\bSlurmdStartTime=(?!None|Unknown)", block)),
            }
        )
    return nodes


def our_reason(text: str, canary: bool = False) -> str:
    """One line, with no double quote: scontrol would strip one at the end."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).replace('"', "'").split())
    mark = CANARY if canary else ""
    return (PREFIX + (line or "no reason"))[: LONGEST_REASON - len(mark)].rstrip() + mark


def forget_login_settings() -> None:
    """They could hide jobs or change the output."""
    for variable in [name for name in os.environ if name.startswith(("SQUEUE_", "SCONTROL_"))]:
        del os.environ[variable]


class Slurm:
    """`timeout` is how long slurmctld may stay silent, as when it restarts."""

    def __init__(self, path: str, timeout: float, host: Host, runner: Callable[..., Result] = run) -> None:
        self._path, self._timeout, self._host, self._runner = path, timeout, host, runner

    def _call(self, program: str, *arguments: str) -> Result:
        deadline = time.monotonic() + self._timeout
        while True:
            result = self._runner([os.path.join(self._path, program), *arguments], 120)
            if result.rc == NOT_FOUND:
                raise SlurmError(
                    f"{os.path.join(self._path, program)} was not found, so nothing can drain this host. Set "
                    "ib_rollout_slurm_path to its directory, or ib_rollout_scheduler to hooks or none."
                )
            if not (result.rc and NO_CONTROLLER.search(result.out + result.err)) or time.monotonic() >= deadline:
                return result
            time.sleep(PAUSE)

    def _must(self, program: str, *arguments: str) -> str:
        result = self._call(program, *arguments)
        if result.rc:
            said = (result.err + result.out).strip()
            raise SlurmError(f"Slurm refused `{program} {' '.join(arguments)}`: {said}")
        return result.out

    def find(self, names: Sequence[str]) -> Optional[Node]:
        """The first of these that Slurm knows. None for a host that runs no jobs, such as a login node."""
        for name in names:
            result = self._call("scontrol", "--all", "show", "node", name)
            found = parse_nodes(result.out)
            if found:
                return found[0]
            if "not found" not in result.out + result.err:
                raise SlurmError(f"Slurm does not answer for {name}: {(result.err + result.out).strip()}")
        if self._host.runs("slurmd"):
            raise SlurmError(
                f"slurmd runs here, but Slurm has no node {' or '.join(names)}. Set ib_rollout_slurm_node."
            )
        return None

    def node(self, name: str) -> Node:
        found = self.find([name])
        if not found:
            raise SlurmError(f"Slurm no longer has the node {name}.")
        return found

    def known(self, names: Sequence[str]) -> List[Node]:
        """All of these that Slurm knows."""
        nodes, wanted = parse_nodes(self._must("scontrol", "--all", "show", "nodes")), set(names)
        return [node for node in nodes if node["name"] in wanted]

    def drain(self, name: str, reason: str, canary: bool = False) -> bool:
        """A node that is DOWN can return by itself, so it is drained too, under the reason that it has."""
        node = self.node(name)
        wanted = node["reason"] if node["theirs"] and node["reason"] else our_reason(reason, canary)
        if node["drained"] and (node["theirs"] or node["reason"] == wanted):
            return False
        self._must("scontrol", "update", "NodeName=" + name, "State=DRAIN", "Reason=" + wanted)
        return True

    def busy(self, name: str) -> str:
        """What still uses a drained node; empty when nothing does."""
        node = self.node(name)
        if not node["drained"]:
            raise SlurmError(f"Somebody resumed {name} in the middle of its upgrade. Run again.")
        return self.work(node)

    def work(self, node: Node) -> str:
        """What uses a node; empty when nothing does."""
        # A suspended job leaves the node IDLE, and is lost in a reboot all the same.
        jobs = self._must("squeue", "--all", "--noheader", "--nodelist", node["name"], "--format", "%i").split()
        if jobs:
            return "job " + ", ".join(jobs[:10])
        return "state " + node["state"] if node["in_use"] else ""

    def wait(self, name: str, seconds: float) -> str:
        deadline = time.monotonic() + seconds
        while True:
            busy, left = self.busy(name), deadline - time.monotonic()
            if not busy or left <= 0:
                return busy
            time.sleep(min(10, left))

    def _serves(self) -> bool:
        """`scontrol ping` succeeds while any controller answers, so the line on this host decides if there is one."""
        if not self._host.runs("slurmctld"):
            return False
        said = self._call("scontrol", "ping").out
        short = (self._host.value("/proc/sys/kernel/hostname") or "").partition(".")[0]
        own = [state for name, state in re.findall(r" at (\S+) is (\w+)", said) if name.partition(".")[0] == short]
        return "UP" in (own or re.findall(r"\w+", said))

    def wait_for_controller(self) -> None:
        deadline = time.monotonic() + self._timeout
        while not self._serves():
            if time.monotonic() >= deadline:
                raise SlurmError("slurmctld does not answer here after the change. See `systemctl status slurmctld`.")
            time.sleep(PAUSE)

    def resume(self, name: str) -> bool:
        node = self.node(name)
        if not node["ours"]:
            return False
        deadline = time.monotonic() + self._timeout
        while node["has_registered"] and not self._host.runs("slurmd"):
            if time.monotonic() >= deadline:
                raise SlurmError("slurmd does not run after the change. See `systemctl status slurmd`.")
            time.sleep(PAUSE)
        if not self.node(name)["ours"]:
            return False
        # For a node that has yet to register, Slurm lifts the drain and still reports an error. The state decides.
        answer = self._call("scontrol", "update", "NodeName=" + name, "State=RESUME")
        if self.node(name)["ours"]:
            raise SlurmError(f"Slurm keeps {name} out of service after State=RESUME. {answer.err.strip()}")
        return True
