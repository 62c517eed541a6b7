# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the output of ibnetdiscover, plain or -p, as people save it."""

from __future__ import annotations

import re
from typing import Any

from .._core.bulk import without_collector
from . import model, silence
from .model import ADAPTER, ROUTER, SWITCH, End, Fabric, FabricError, Link, Node

MAX_BYTES = 64 * 2**20
# A node description has at most 64 bytes, so a longer line is no record.
_MAX_LINE = 600
# Cables with one end listed that a pasted excerpt of a port list may have.
_EXCERPT_CABLES = 4
_SAVE_AGAIN = "Save it again with `ibnetdiscover > fabric.txt` and copy the whole file."

_TYPES = {"S": SWITCH, "H": ADAPTER, "R": ROUTER, "SW": SWITCH, "CA": ADAPTER, "RT": ROUTER}
_HEX = r"[0-9a-fA-F]{1,16}"
_SPEED = r"([A-Z]DR(?:10)?|\?\?\?)"
_NODE = re.compile(
    rf'(?:Switch|Ca|Rt)\s*(\d+)\s*"([SHR])-({_HEX})"\s*#\s*"(.*)"'
    r"(?:\s*(?:base|enhanced)\s+port\s+0\s+lid\s+(\d+)\s+lmc\s+\d+|\s*\(scp\))?$"
)
_PORT = re.compile(
    rf'\[(\d+)\](?:\[ext \d+\])?\s*(?:\(({_HEX})\))?\s*"([SHR])-({_HEX})"\s*\[(\d+)\](?:\[ext \d+\])?\s*'
    rf'(?:\({_HEX}\))?\s*#\s*(?:lid\s+(\d+)\s+lmc\s+\d+\s*)?"(.*)"\s*lid\s+\d+\s+(\d+x|\?\?){_SPEED}(?:\s[^"]*)?$'
)
_ID = re.compile(rf"(vendid|devid|sysimgguid|switchguid|caguid|rtguid)=0x({_HEX})")
_ORIGIN = re.compile(rf"#\s*Initiated from node ({_HEX}) port")
_ROW_END = rf"(SW|CA|RT)\s+(\d+)\s+(\d+)\s+0x({_HEX})"
_ROW = re.compile(
    rf"{_ROW_END}\s+(\d+x|\?\?)\s+{_SPEED}"
    rf"(?:\s+-\s+{_ROW_END}\s+\(\s+'(.*?)'\s+-\s+'(.*)'\s+\)|\s+'(.*)'|\s+([^-'\s].*))$"
)
_RECORD_START = re.compile(r'\[\d+\]\s*[("]|(?:Switch|Ca|Rt)\s*\d+\s*"|(?:SW|CA|RT)\s+\d+\s+\d+\s+0x')
_IBSIM_NODE = re.compile(r'(?:Switch|Hca)\s*\d+\s*"[^"]*"$')
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\n]{0,256}\x07)|[\x00\ufeff]")
# What a logging terminal, pdsh or a mail reply puts before each line.
_PREFIX = re.compile(r"(?:\[[^\]]*\d\d:\d\d[^\]]*\]|[\d/.T -]*\d\d:\d\d:\d\d[\d.Z]*:?|[\w.-]+:(?=\s)|>+)\s*")

_Place = tuple[str, int]


@without_collector()
def parse(text: str) -> Fabric:
    """Raises FabricError on text that is no ibnetdiscover output, is cut short or is too large."""
    check_size(len(text))
    runs = _Scanner().scan(text)
    # A terminal log may hold several runs: of one subnet the last counts, and other subnets are added.
    kept: list[Fabric] = []
    seen: set[str] = set()
    for run in reversed(runs):
        switches = {guid for guid, node in run.nodes.items() if node["type"] == SWITCH} or set(run.nodes)
        if kept and not seen.isdisjoint(switches):
            continue
        kept.append(run.fabric())
        seen.update(run.nodes)
    return model.merge(reversed(kept))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FabricError(
            f"The text is larger than the limit of {MAX_BYTES >> 20} MiB, which is more than the largest subnet "
            "gives. Pass the output of one ibnetdiscover run, without the rest of the log."
        )


def _guid(digits: str) -> str:
    return "0x" + digits.lower().zfill(16)


def _lid(digits: str | None) -> int | None:
    """0 and 65535 both mean that no subnet manager has given one."""
    lid = int(digits or 0)
    return lid if 0 < lid <= model.MAX_UNICAST_LID else None


def _node(kind: str, guid: str, description: str, ids: dict[str, str], port_count: int | None = None) -> Node:
    node: Node = {
        "type": kind,
        "guid": guid,
        "description": description,
        "port_count": port_count,
        "system_guid": _guid(ids["sysimgguid"]) if "sysimgguid" in ids else None,
        "vendor_id": f"0x{ids['vendid'].lower()}" if "vendid" in ids else None,
        "device_id": f"0x{ids['devid'].lower()}" if "devid" in ids else None,
    }
    if kind == SWITCH:
        node["lid"] = None
    else:
        node["host"], node["ports"] = model.host_of(description), []
    return node


class _Run:
    """The records of one run of the program."""

    def __init__(self, port_list: bool = False) -> None:
        self.port_list = port_list
        self.nodes: dict[str, Node] = {}
        self.links: dict[tuple[_Place, _Place], Link] = {}
        self.listed: set[_Place] = set()
        self.origin: str | None = None
        self.damage: str | None = None
        self.from_the_start = False
        self.unanswered: list[silence.Query] = []

    def cable(self, near: End, far: End, width: str, speed: str) -> None:
        self.listed.add((near["guid"], near["port"]))
        link = model.cable(near, far, None if width == "??" else int(width[:-1]), None if speed == "???" else speed)
        places = (link["a"]["guid"], link["a"]["port"]), (link["b"]["guid"], link["b"]["port"])
        known, rate = self.links.get(places), link["rate_gbps"]
        if known is None or (rate is not None and (known["rate_gbps"] is None or rate < known["rate_gbps"])):
            self.links[places] = link

    def fabric(self) -> Fabric:
        if self.damage:
            raise FabricError(f"The ibnetdiscover output is cut short or damaged: {self.damage}. {_SAVE_AGAIN}")
        open_ends = [
            end for places, link in self.links.items()
            for place, end in zip(places, (link["a"], link["b"]), strict=True) if place not in self.listed
        ]  # fmt: skip
        notes = self._judge(open_ends)
        fabric: Fabric = {"format": model.FORMAT, "origin": self.origin}
        for kind, section in model.SECTIONS.items():
            fabric[section] = [node for node in self.nodes.values() if node["type"] == kind]
        absent = {end["guid"]: end for end in open_ends if end["guid"] not in self.nodes}
        fabric["undescribed"] = [_node(end["type"], guid, end["description"], {}) for guid, end in absent.items()]
        fabric["links"], fabric["notes"] = list(self.links.values()), notes
        notes += silence.notes(fabric, self.unanswered)
        if self.port_list:
            _join_ports(fabric)
        return fabric

    def _judge(self, open_ends: list[End]) -> list[str]:
        """The program lists each cable from both ends, and the node that it ran on last."""
        # People remove aggregation nodes on purpose.
        lost = [end for end in open_ends if not model.is_aggregation_node(end["description"])]
        if lost:
            problem = f"{len(lost)} cable(s) lead to a port that is not listed, such as {model.end_text(lost[0])}"
            if self.port_list and not self.from_the_start and len(lost) <= _EXCERPT_CABLES:
                return [f"The port list is an excerpt or is cut short: {problem}."]
        elif self.origin and self.origin not in self.nodes:
            problem = f"the node that it was run on, {self.origin}, is not listed"
        elif not self.port_list and not self.links and any(n["type"] == SWITCH for n in self.nodes.values()):
            if self.origin:
                return []
            problem = "it lists a switch and no cable"
        else:
            return []
        raise FabricError(f"The ibnetdiscover output is cut short: {problem}. {_SAVE_AGAIN}")


def _join_ports(fabric: Fabric) -> None:
    """A port list has port GUIDs only. Makers number the ports of one adapter in a row."""
    first: dict[tuple[str, int], Node] = {}
    renamed: dict[str, str] = {}
    for node in sorted(fabric["adapters"], key=lambda node: node["guid"]):
        base = int(node["guid"], 16) - (node["ports"][0]["number"] if node["ports"] else 0)
        owner = first.setdefault((node["description"], base), node)
        if owner is not node:
            owner["ports"] += node["ports"]
            renamed[node["guid"]] = owner["guid"]
    if renamed:
        fabric["adapters"] = [node for node in fabric["adapters"] if node["guid"] not in renamed]
        for link in fabric["links"]:
            for end in (link["a"], link["b"]):
                end["guid"] = renamed.get(end["guid"], end["guid"])


class _Scanner:
    """Sorts lines into runs. Lines that belong to no record, such as prompts and warnings, are passed over."""

    def __init__(self) -> None:
        self.runs = [_Run()]
        self.rows = _Run(port_list=True)
        self.node: Node | None = None
        self.ids: dict[str, str] = {}
        self.ibsim = False
        # The program complains before it lists, so these belong to the records that follow.
        self.unanswered: list[silence.Query] = []

    def scan(self, text: str) -> list[_Run]:
        if "\x1b" in text or "\x00" in text or "\ufeff" in text:
            text = _ESCAPES.sub("", text)
        lines = text.split("\n" if "\n" in text else "\r")
        for number, raw in enumerate(lines, 1):
            line = raw.strip()
            if line and len(line) <= _MAX_LINE and not self._record(line):
                self._other(number, line)
        self._end_run()
        runs = [run for run in self.runs if run.nodes or run.damage or run.origin]
        (runs or [self.rows])[-1].unanswered += self.unanswered
        if self.rows.nodes and not any(run.nodes for run in runs):
            return [self.rows]
        if self.ibsim:
            raise FabricError(
                "This is a net file for ibsim, not ibnetdiscover output: it has no GUIDs and no rates. "
                "Load it into ibsim and pass the output of `ibsim-run ibnetdiscover`."
            )
        if runs or self.rows.damage:
            return runs or [self.rows]
        start = next((line.strip() for line in lines if line.strip()), None)
        found = f"it starts with {start[:80]!r}" if start else "it is empty"
        raise FabricError(
            f"The text is not ibnetdiscover output, or is cut short before the first node: {found}. "
            "Pass the text that `ibnetdiscover` or `ibnetdiscover -p` prints as root, not the name of a file."
        )

    def _record(self, line: str) -> bool:
        if match := _PORT.match(line):
            self._port(*match.groups())
        elif match := _ID.match(line):
            self.ids[match[1]] = match[2]
        elif match := _NODE.match(line):
            return self._header(*match.groups())
        elif match := _ROW.match(line):
            self._row(match.groups())
        elif match := _ORIGIN.match(line):
            self._end_run()
            self.runs.append(_Run())
            self.runs[-1].origin = _guid(match[1])
            self.runs[-1].unanswered, self.unanswered = self.unanswered, []
        else:
            return False
        return True

    def _other(self, number: int, line: str) -> None:
        prefix = _PREFIX.match(line)
        if prefix:
            line = line[prefix.end() :]
            if self._record(line):
                return
        if query := silence.query(line):
            self.unanswered.append(query)
        elif line.startswith("DR path"):
            self.rows.from_the_start = True
        elif _IBSIM_NODE.match(line) and not re.search(rf'"S-{_HEX}"', line):
            self.ibsim = True
        elif _RECORD_START.match(line):
            run = self.rows if line[:2] in _TYPES else self.runs[-1]
            run.damage = run.damage or f"line {number} is incomplete or wrapped: {line[:120]!r}"

    def _end_run(self) -> None:
        if self.ids:
            self.runs[-1].damage = self.runs[-1].damage or "the last record has no Switch or Ca line"
        self.node, self.ids = None, {}

    def _header(self, count: str, letter: str, digits: str, description: str, lid: str | None) -> bool:
        if letter == "S" and lid is None:
            return False
        node = _node(_TYPES[letter], _guid(digits), description.strip(), self.ids, int(count))
        if letter == "S":
            node["lid"] = _lid(lid)
        # Two records with one GUID keep their own descriptions at the ends of their cables.
        known = self.runs[-1].nodes.setdefault(node["guid"], node)
        self.node = node if known is node else {**known, "description": node["description"]}
        self.ids = {}
        return True

    def _port(self, *fields: Any) -> None:
        number, port_guid, letter, digits, far_port, lid, description, width, speed = fields
        node, run = self.node, self.runs[-1]
        if node is None or self.ids:
            run.damage = run.damage or "a port line has no Switch or Ca line above it"
            return
        near: End = {
            "type": node["type"],
            "guid": node["guid"],
            "port": int(number),
            "description": node["description"],
        }
        far: End = {
            "type": _TYPES[letter],
            "guid": _guid(digits),
            "port": int(far_port),
            "description": description.strip(),
        }
        if "ports" in node and (node["guid"], near["port"]) not in run.listed:
            node["ports"].append({"number": near["port"], "guid": port_guid and _guid(port_guid), "lid": _lid(lid)})
        run.cable(near, far, width, speed)

    def _row(self, fields: tuple[Any, ...]) -> None:
        width, speed = fields[4:6]
        description, far_description, alone, unquoted = fields[10:]
        if description is None:
            self._row_end(*fields[:4], alone or unquoted or "")
        else:
            near = self._row_end(*fields[:4], description)
            self.rows.cable(near, self._row_end(*fields[6:10], far_description), width, speed)

    def _row_end(self, *fields: str) -> End:
        letters, lid, port, digits, description = fields
        kind, guid, number, description = _TYPES[letters], _guid(digits), int(port), description.strip()
        node = self.rows.nodes.get(guid)
        if node is None:
            node = self.rows.nodes[guid] = _node(kind, guid, description, {})
            if kind == SWITCH:
                node["lid"] = _lid(lid)
        if "ports" in node and all(known["number"] != number for known in node["ports"]):
            node["ports"].append({"number": number, "guid": guid, "lid": _lid(lid)})
        return {"type": kind, "guid": guid, "port": number, "description": description}
