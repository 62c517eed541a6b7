# SPDX-License-Identifier: GPL-3.0-or-later
"""Look at a whole subnet from one port. Every query reads only: no counter is cleared."""

import re
import time
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Set, Tuple

from .._facts.error_counters import SYSFS_NAMES
from .._subnet.managers import Manager, command, manager_at
from .._subnet.managers import managers as listed_managers
from .._system.commands import NOT_FOUND, Result, run
from .._typing import NotRequired, TypedDict

if TYPE_CHECKING:
    from .abilities import PortAbility

ERROR_ROW = re.compile(r"^\s+GUID (0x[0-9a-f]+) port (\d+): (.*)$", re.M)
PORT_GUID = re.compile(r"\]\(([0-9a-f]+)\)|^switchguid=0x([0-9a-f]+)", re.M)
NODES_CHECKED = re.compile(r"^## Summary: (\d+) nodes checked", re.M)
NO_ANSWER = re.compile(r"query failed on (.*), Lid (\d+)")
NODE = re.compile(r"^(?:Switch|Ca|Rt)\s", re.M)
MOST_NAMED = 3
# A scan of the counters asks the nodes one by one, and gets the whole timeout for each so many.
NODES_A_TIMEOUT = 2000


class Place(TypedDict):
    device: str
    port: int
    guid: NotRequired[Optional[str]]


class Known(TypedDict):
    guid: str
    lid: Optional[int]


class Row(TypedDict):
    guid: str
    port: int
    counters: Dict[str, int]


class Errors(TypedDict):
    seconds: float
    before: List[Row]
    after: List[Row]


class Survey(Place, total=False):
    """With a `failure` it has nothing else. `problems` says why `managers` or `errors` is None."""

    failure: str
    text: str
    managers: Optional[List[Manager]]
    errors: Optional[Errors]
    problems: Dict[str, str]
    firmware: Dict[str, str]
    abilities: List["PortAbility"]


# One run of ibqueryerrors. It lists only the ports that have errors. `silent` names the nodes that did not answer.
class Scan(NamedTuple):
    started: float
    rows: List[Row]
    nodes: int
    silent: Set[str]


def survey(ports: List[Place], managers: List[Known], interval: float, timeout: float) -> List[Survey]:
    """One record for each subnet that the ports are on, or for each port that could not be used."""
    records = []
    seen: Set[int] = set()
    waiting: List[Tuple[Survey, Scan]] = []
    for port in ports:
        if port["guid"] and int(port["guid"], 16) in seen:
            continue
        record: Survey = {"device": port["device"], "port": port["port"]}
        records.append(record)
        # A site's own name map would hide the descriptions, which name the hosts.
        found = _tool("ibnetdiscover", record, ["--node-name-map", "/dev/null"], timeout)
        if found.rc != 0:
            record["failure"] = _complaint("ibnetdiscover", found)
            continue
        here = {int(one or other, 16) for one, other in PORT_GUID.findall(found.out)}
        seen |= here
        # It exits 0 when nodes did not answer, and names the paths to them on stderr.
        unanswered = "".join(line + "\n" for line in found.err.splitlines() if "DR path" in line)
        record["text"], record["errors"], record["problems"] = unanswered + found.out, None, {}
        record["managers"] = _ask_managers(record, [one for one in managers if int(one["guid"], 16) in here])
        # Counters are asked for by LID, which needs a master.
        if any(manager["state"] == "master" for manager in record["managers"] or ()):
            first = _scan(record, timeout)
            # Where nothing has ever counted an error there is nothing to wait for.
            if first and (first.rows or first.silent):
                waiting.append((record, first))
            elif first:
                record["errors"] = {"seconds": 0, "before": [], "after": []}
            if NODE.search(found.out):
                _ask_nodes(record, timeout)
    for record, first in waiting:
        record["errors"] = _watch(record, first, interval, timeout)
    return records


def _ask_nodes(record: Survey, timeout: float) -> None:
    """It fills the wait for the second scan. The imports are late, since site.yml loads this file for its types."""
    from . import abilities, switch_firmware

    record["firmware"] = switch_firmware.read(record["device"], record["port"], record["text"])
    record["abilities"] = abilities.read(record["device"], record["port"], timeout)


def _watch(record: Survey, first: Scan, interval: float, timeout: float) -> Optional[Errors]:
    """A port that a scan does not list has no errors, or was missed. Where that is in doubt, a third scan decides."""
    second = _scan(record, timeout, first.started + interval)
    if second is None:
        return None
    scans = [first, second]
    missed = bool(first.silent) or first.nodes < second.nodes
    before = _by_port(second) if missed else {}
    before.update(_by_port(first))
    if len(before) > len(first.rows) or first.silent != second.silent:
        scans += filter(None, [_scan(record, timeout, second.started + interval)])
    after = {port: row for scan in scans[1:] for port, row in _by_port(scan).items() if not missed or port in before}
    unread = sorted(node for node in first.silent | second.silent if sum(node not in s.silent for s in scans) < 2)
    if unread:
        more = f" and {len(unread) - MOST_NAMED} more" if len(unread) > MOST_NAMED else ""
        record["problems"]["counters"] = f"no answer from {', '.join(unread[:MOST_NAMED])}{more}"
    seconds = round(scans[-1].started - first.started, 1)
    return {"seconds": seconds, "before": list(before.values()), "after": list(after.values())}


def _by_port(scan: Scan) -> Dict[Tuple[str, int], Row]:
    return {(row["guid"], row["port"]): row for row in scan.rows}


def _tool(program: str, record: Survey, arguments: List[str], timeout: float) -> Result:
    return run([*command(program, record["device"], record["port"]), *arguments], timeout)


def _complaint(program: str, result: Result) -> str:
    if result.rc == NOT_FOUND:
        return f"{program} is not installed (package infiniband-diags)"
    lines = (result.out[-2000:] + "\n" + result.err).strip().splitlines()
    return f"{program} ended with status {result.rc}: " + re.sub(r"\[\d+\] ", "", "".join(lines[-1:]))


def _ask_managers(record: Survey, known: List[Known]) -> Optional[List[Manager]]:
    """The master's list lags, and lacks a rival with another key. So each candidate is asked itself."""
    listed = listed_managers(record["device"], record["port"])
    if listed is None:
        record["problems"]["managers"] = "saquery and sminfo cannot open the port"
        return None
    answers = {one["guid"]: one for one in listed[:1] if one["state"] == "master"}
    places = [(one["guid"], one["lid"]) for one in known] + [(one["guid"], one["lid"]) for one in listed]
    lids = {lid for guid, lid in places if lid and guid not in answers}
    for lid in sorted(lids):
        answer = manager_at(record["device"], record["port"], lid)
        if answer:
            answers.setdefault(answer["guid"], answer)
    return list(answers.values())


def _scan(record: Survey, timeout: float, not_before: float = 0.0) -> Optional[Scan]:
    time.sleep(max(0.0, not_before - time.monotonic()))
    started = time.monotonic()
    # A site's thresholds would hide a count that is still low.
    arguments = ["--threshold-file", "/dev/null", "--node-name-map", "/dev/null"]
    timeout *= max(1.0, len(NODE.findall(record["text"])) / NODES_A_TIMEOUT)
    # Without --skip-sl it first asks the manager for the path to every port, which times out on a large fabric.
    answer = _tool("ibqueryerrors", record, [*arguments, "--skip-sl"], timeout)
    if "unrecognized option" in answer.err:
        answer = _tool("ibqueryerrors", record, arguments, timeout)
    # It exits 0 when it could not ask anything. Only the summary proves a scan.
    summary = NODES_CHECKED.search(answer.out)
    if not summary:
        record["problems"]["counters"] = _complaint("ibqueryerrors", answer)
        return None
    # An aggregation node has no cable.
    silent = {f'"{n[0]}" (LID {n[1]})' for n in NO_ANSWER.findall(answer.err) if "Aggregation Node" not in n[0]}
    return Scan(started, parse_errors(answer.out), int(summary.group(1)), silent)


def parse_errors(text: str) -> List[Row]:
    rows: List[Row] = []
    for guid, port, rest in ERROR_ROW.findall(text):
        counters = {name: int(value) for name, value in re.findall(r"\[(\w+) == (\d+)", rest) if name in SYSFS_NAMES}
        if counters:
            rows.append({"guid": f"0x{int(guid, 16):016x}", "port": int(port), "counters": counters})
    return rows
