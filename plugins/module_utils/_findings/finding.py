# SPDX-License-Identifier: GPL-3.0-or-later
"""What a rule declares, and what it reports. Node rules and fleet rules share it."""

from typing import Any, FrozenSet, Iterable, List, NamedTuple, Optional, Tuple

from .._facts.attributes import natural
from .._typing import NotRequired, TypedDict

# A host's layers from the lowest up, and then what only the whole cluster shows.
LAYERS = ("adapter", "stack", "link", "ipoib", "use")
FABRIC = "fabric"
ERROR, WARNING, INFO = SEVERITIES = ("error", "warning", "info")


class Finding(TypedDict):
    id: str
    severity: str
    subject: str
    evidence: str
    cause: str
    fix: str
    layer: NotRequired[str]
    hosts: NotRequired[List[str]]
    # The cable that the picture marks, and one that is gone as the snapshot has it.
    link: NotRequired[str]
    was: NotRequired[Any]
    # The cables that are to go and to come, and the steps of the work list: a Repair of _fabric/model.py.
    repair: NotRequired[Any]


class Kind(NamedTuple):
    """One finding id. docs/findings.md is generated from these.

    `when` says what raises it. `cause` and `fix` are the usual ones; a finding may give more exact ones.
    `explains` names the ids and layers that merely follow from it. They are left out on the ports that the
    finding names, or on the whole host if it names none.
    """

    id: str
    layer: str
    severity: str
    when: str
    cause: str
    fix: str
    explains: Tuple[str, ...] = ()

    def found(
        self, subject: str, evidence: str, hosts: Iterable[str] = (), *, cause: Optional[str] = None,
        fix: Optional[str] = None, severity: Optional[str] = None, ports: Iterable[str] = (), link: str = "",
    ) -> "Found":  # fmt: skip
        """Put what differs between hosts in `evidence` alone, so that equal findings can be grouped."""
        said = Finding(
            id=self.id, severity=severity or self.severity, layer=self.layer, subject=subject, evidence=evidence,
            cause=cause or self.cause, fix=fix or self.fix,
        )  # fmt: skip
        if self.layer == FABRIC:
            del said["layer"]
            said["hosts"] = sorted(set(hosts), key=natural)
        if link:
            said["link"] = link
        return Found(self, said, frozenset([*ports, *said.get("hosts", ()), *filter(None, [link])]))


class Found(NamedTuple):
    """`places` are the ports, hosts and cables that it is about."""

    kind: Kind
    said: Finding
    places: FrozenSet[str]

    def explains(self, other: "Found") -> bool:
        """A lesser finding never hides a graver one."""
        return (
            (other.kind.id in self.kind.explains or other.kind.layer in self.kind.explains)
            and other.kind is not self.kind
            and SEVERITIES.index(self.said["severity"]) <= SEVERITIES.index(other.said["severity"])
            and (not self.places or bool(other.places and other.places <= self.places))
        )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")
