# SPDX-License-Identifier: GPL-3.0-or-later
"""Fold the hosts' descriptions into an inventory as a person would write it."""

from __future__ import annotations

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import yaml

from .._core.context import Description
from .._core.roles import DEFAULTS
from .._hostlist import fold, natural

Variables = dict[str, object]
# These differ between hosts by their nature.
PERSONAL = ("ansible_", "ib_management_address", "opensm_priority", "opensm_ports")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})(\D*)")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def text(self, data: str) -> yaml.ScalarNode:
        """Anything else that looks like a template came from a host."""
        ours = re.fullmatch(r"\{\{ vault_\w+ \}\}", data)
        tag = "!unsafe" if re.search(r"\{[{%#]", data) and not ours else "tag:yaml.org,2002:str"
        quoted = "|" if "\n" in data else '"' if ours or data.startswith("0x") else None
        return self.represent_scalar(tag, str(data), quoted)

    def short_list(self, data: list[object]) -> yaml.SequenceNode:
        flat = not any(isinstance(each, (dict, list)) for each in data) and len(str(data)) < 80
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=flat)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(list, _Dumper.short_list)
_Dumper.add_representer(type(None), lambda dumper, _none: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def ranges(hosts: Iterable[str]) -> list[str]:
    """In Ansible's spelling, cn[001:128]. A range is as wide as its first number if that starts with 0."""
    runs: list[list[str]] = []
    for host in sorted(hosts, key=natural):
        parts, last = _NUMBERED.fullmatch(host), runs[-1] if runs else None
        if not parts or ":" in host:
            runs.append([host, "", "", ""])
        elif last and last[1] and [parts[1], parts[3]] == [last[0], last[3]] and parts[2] == _next(last[1], last[2]):
            last[2] = parts[2]
        else:
            runs.append([parts[1], parts[2], parts[2], parts[3]])
    return [f"{start}{first if first == last else f'[{first}:{last}]'}{end}" for start, first, last, end in runs]


def _next(first: str, last: str) -> str | None:
    following = str(int(last) + 1).zfill(len(first))
    return None if first.startswith("0") and len(first) > 1 and len(following) > len(first) else following


def _group(by_host: Mapping[str, Variables], odd: dict[str, list[str]]) -> Variables:
    """What most hosts have is the group's. A host that lacks it gets the default, which leaves things alone."""
    common: Variables = {}
    for name in dict.fromkeys(name for own in by_host.values() for name in own):
        spelt = {host: json.dumps(own.get(name)) for host, own in by_host.items()}
        usual, count = Counter(spelt.values()).most_common(1)[0]
        shared = count == len(by_host) or (count > 1 and not name.startswith(PERSONAL))
        if (
            shared
            and usual != "null"
            and name not in ("ansible_host", "ansible_ssh_host", "ib_management_address", "opensm_priority")
        ):
            common[name] = next(own[name] for host, own in by_host.items() if spelt[host] == usual)
        if count < len(by_host) < 2 * count and not name.startswith(PERSONAL):
            odd[name] = [host for host in by_host if spelt[host] != usual]
    alike: dict[str, list[str]] = defaultdict(list)
    exceptions = {}
    for host, own in by_host.items():
        whole = {name: DEFAULTS.get(name) for name in common} | own
        exceptions[host] = {name: value for name, value in whole.items() if name not in common or common[name] != value}
        alike[json.dumps(exceptions[host])].append(host)
    lines = [(name, exceptions[hosts[0]] or None) for hosts in alike.values() for name in ranges(hosts)]
    found: Variables = {"hosts": dict(sorted(lines, key=lambda line: natural(line[0].replace("[", ""))))}
    return found | ({"vars": common} if common else {})


def text(described: Mapping[str, Description], left_out: Mapping[str, str]) -> tuple[str, list[str]]:
    """The inventory, and the remarks that stand above it. `left_out` says why a host is not in it."""
    odd: dict[str, list[str]] = {}
    groups = dict.fromkeys(["ib_nodes", *(group for said in described.values() for group in said.groups)])
    document = {
        group: _group(
            {host: said.variables[group] for host, said in described.items() if group in ("ib_nodes", *said.groups)},
            odd,
        )
        for group in groups
    }
    notes: dict[str, list[str]] = defaultdict(list)
    for host, said in described.items():
        for note in said.notes:
            notes[note].append(host)
    for host, why in left_out.items():
        notes[f"Left out: {why}"].append(host)
    remarks = ["Not in this inventory:"] * bool(notes) + [f"- {fold(hosts)}: {note}" for note, hosts in notes.items()]
    remarks += ["Unlike their peers:"] * bool(odd) + [f"- {fold(hosts)}: {name}" for name, hosts in odd.items()]
    remarks = [re.sub(r"[^ -~]", "?", " ".join(line.split())) for line in remarks]
    heading = ["The cluster as ibstack.infiniband.adopt found it. Try it with site.yml --check --diff.", *remarks]
    comment = [
        part for line in heading for part in textwrap.wrap(line, 120, initial_indent="# ", subsequent_indent="#   ")
    ]
    return "\n".join(["---", *comment, yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=120)]), remarks
