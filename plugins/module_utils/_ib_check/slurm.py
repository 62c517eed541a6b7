# SPDX-License-Identifier: GPL-3.0-or-later
"""Be Slurm's HealthCheckProgram. A drain is this command's if its reason starts with PREFIX; any other stays."""

import os
import re
from typing import Callable, Optional, Sequence

from .._findings.finding import ERROR
from .._system.commands import must
from .._system.host import Host
from .types import Report, having

PREFIX = "ibstack-check: "
LONGEST_REASON = 250
# Two calls and the check itself must fit in the 60 s that slurmd allows.
CALL_SECONDS = 12
OUT_OF_SERVICE = r"\b(DRAIN|DOWN|FAIL)"
ROLLOUT = "/var/lib/ibstack/ib_rollout/state.json"


def reason(report: Report) -> Optional[str]:
    """Without the evidence, which differs between runs and hosts: `sinfo -R` then has one line for one fault."""
    errors = having(report, ERROR)
    if report["hung"]:
        text = f"the adapter does not answer: {report['hung']}"
    elif errors:
        more = f" and {len(errors) - 1} more" if errors[1:] else ""
        text = f"{errors[0]['id']}: {errors[0]['subject']}{more}: {errors[0]['cause']}"
    else:
        return None
    # scontrol strips a double quote at the end.
    return (PREFIX + " ".join(re.sub(r"[^ -~]", " ", text).replace('"', "'").split()))[:LONGEST_REASON].rstrip()


def act(report: Report, directory: str, host: Host, call: Callable[[Sequence[str], float], str] = must) -> None:
    """Any other failure to check changes nothing: it proves no health, and may have hit every node at once."""
    wanted = reason(report)
    if report["unchecked"] and not wanted:
        return
    scontrol = os.path.join(directory, "scontrol")
    name = os.environ.get("SLURMD_NODENAME") or os.uname().nodename.partition(".")[0]
    shown = call([scontrol, "--all", "show", "node", name], CALL_SECONDS)
    state = "".join(re.findall(r"^\s+State=(\S+)", shown, re.M)[:1])
    why = "".join(re.findall(r"^\s+Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?\s*$", shown, re.M)[:1])
    if re.search(OUT_OF_SERVICE, state) and not why.startswith(PREFIX):
        return
    update = [scontrol, "update", "NodeName=" + name]
    if wanted and not ("DRAIN" in state and why == wanted):
        call([*update, "State=DRAIN", "Reason=" + wanted], CALL_SECONDS)
    elif not wanted and "DRAIN" in state and "REBOOT" not in state and not _is_in_a_rollout(host):
        # RESUME would also bring back a node that has gone DOWN since.
        call([*update, "State=UNDRAIN"], CALL_SECONDS)


def _is_in_a_rollout(host: Host) -> bool:
    """upgrade.yml relies on a drain that it finds, and does not make it its own."""
    import json

    return bool(json.loads(host.read(ROLLOUT) or "{}").get("unfinished"))
