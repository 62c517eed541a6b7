# SPDX-License-Identifier: GPL-3.0-or-later
"""The subnet managers and their partitions in the inventory's words, for adopt.yml."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from ...module_utils._opensm import conf
from ...module_utils._opensm.installation import DEBIAN_PORTS, MARK
from ...module_utils._subnet import partition_file
from ...module_utils._subnet.partition_file import DEFAULT, KEYWORDS, Source
from ...module_utils._system.formats import variables
from .._core.context import Description, Request
from .._core.values import Invalid
from .._subnet import members, ports
from .._subnet.partitions import MTU_CODES, RATE_CODES
from . import files, inherited, options
from .kept_partitions import has_rules
from .roster import Roster
from .settings import GROUP
from .types import Cluster, Context, Settings

if TYPE_CHECKING:
    from ...module_utils._opensm.probe import Options


def survey(settings: Settings) -> Request[Options]:
    return Request(probe={"manager": True, "ask": False})


def describe(cluster: Cluster) -> dict[str, Description]:
    found = {host: Description() for host in cluster.playing}
    contexts: dict[str, Context] = {}
    for host, said in found.items():
        context: Context = cluster.context(host, "opensm")
        if context.facts["services"]["ufm"]:
            said.notes.append("UFM is left alone. To manage it, add the host to ib_ufm.")
        elif _is_manager(context):
            contexts[host] = context
        elif context.probe["installed"] and _is_configured(context):
            said.notes.append(
                f"opensm is set up but does not run. Add the host to {GROUP}, or it will not start at boot."
            )
    shared = {host: _shared(context, found[host].notes) for host, context in contexts.items()}
    priorities = {host: _priority(context) for host, context in contexts.items()}
    for host, context in contexts.items():
        said, own = found[host], found[host].variables[GROUP]
        said.groups.append(GROUP)
        if priorities[host] is not None and Counter(priorities.values())[priorities[host]] == 1:
            own["opensm_priority"] = priorities[host]
        elif priorities[host] is not None:
            said.notes.append(f"Several managers have the priority {priorities[host]}. They keep it.")
        own |= {"opensm_ports": chosen} if (chosen := _ports(context)) else {}
        own |= _common(shared, host, said.notes)
    if contexts:
        _partitions(cluster, contexts, found)
    return found


def _is_manager(context: Context) -> bool:
    probe = context.probe
    if probe["processes"] or probe["state"] or context.common["activate"]:
        return bool(probe["processes"] or probe["state"])
    return _is_configured(context)


def _is_configured(context: Context) -> bool:
    """It starts at boot, or somebody has written its files."""
    probe = context.probe
    debian = probe["files"].get(DEBIAN_PORTS)
    if debian and variables(debian["content"] or "").get("PORTS") == "NONE":
        return False
    rules = partition_file.sources(_partition_text(context)) if _rules_parse(context) else []
    configured = _priority(context) or _ports(context) or any(rule.key != DEFAULT for rule in rules)
    return bool(configured or (probe["installed"] and probe["links"]))


def _partition_text(context: Context) -> str:
    return files.partitions_in_use(context.probe, context.system) or ""


def _rules_parse(context: Context) -> bool:
    with suppress(partition_file.BadFile):
        return bool(partition_file.parse(_partition_text(context)))
    return False


def _priority(context: Context) -> int | None:
    if files.launches(context.probe):
        return inherited.priority(context.probe, context.system)
    return options.number(dict(files.main_view(context.probe, context.system)["options"]).get("sm_priority", ""))


def _ports(context: Context) -> list[str]:
    """By name where the host shows it, which outlasts a new card."""
    probe = context.probe
    guids = list(inherited.by_port(probe, context.system, context.facts, files.launches(probe)))
    names = {port["id"]: port["name"] for port in ports.candidates(context.facts)}
    return [names.get(guid, guid) for guid in guids or (probe["state"]["ports"] if probe["state"] else [])]


def _shared(context: Context, notes: list[str]) -> dict[str, object]:
    """By option, or by variable for what is more than an option. What is left out here stays in the host's files."""
    probe, build = context.probe, context.probe["build"]
    views = [files.view(probe, context.system, each) for each in files.launches(probe)]
    views = views or [files.main_view(probe, context.system)]
    main, found = views[0], dict[str, object]()
    skip = {*options.RESERVED, "partition_config_file", *(options.BASE if probe["state"] else ())}
    for name, value in dict(main["options"]).items():
        own = probe["files"].get(value)
        text = (own["content"] or "").partition("\n")[2] if own and (own["content"] or "").startswith(MARK) else None
        usual = value == "(null)" or options.is_same(build["defaults"].get(name, ""), value)
        if name in skip or usual or conf.is_secret(name):
            continue
        if text and name in ("root_guid_file", "qos_policy_file"):
            found |= {"opensm_root_guids": text.split()} if name == "root_guid_file" else {"opensm_qos_policy": text}
        elif all(dict(each["options"]).get(name) == value for each in views) and _is_sayable(context, name, value):
            number = options.number(value) if value.isdecimal() else None
            found[name] = {"TRUE": True, "FALSE": False}.get(value, value) if number is None else number
        else:
            notes.append(f"opensm keeps its {name}, which the inventory cannot say for all its ports and lines.")
    kept = dict(main["kept"])
    if given := [name for name in main["digests"] if name not in kept]:
        found["opensm_keys"] = {name: f"{{{{ vault_opensm_{name} }}}}" for name in given}
        notes.append(f"An earlier run set opensm's {', '.join(given)}. Define the vault_opensm_ variables.")
    if secret := [name for name in main["digests"] if name in kept]:
        notes.append(f"opensm keeps its {', '.join(secret)}. No key leaves the host.")
    return found


def _is_sayable(context: Context, name: str, value: str) -> bool:
    build = context.probe["build"]
    known = not build["options"] or build["vendor"] or name in build["options"]
    with suppress(Invalid):
        return known and " " not in value and options.is_same(options.lines(name, value)[0][1], value)
    return False


def _common(shared: dict[str, dict[str, object]], host: str, notes: list[str]) -> dict[str, object]:
    """The inventory must give every manager the same."""
    same = {
        name: value for name, value in shared[host].items() if all(each.get(name) == value for each in shared.values())
    }
    if differing := sorted(shared[host].keys() - same.keys()):
        notes.append(f"opensm keeps its {', '.join(differing)}, in which the managers differ. A failover changes that.")
    found = {name: value for name, value in same.items() if name.startswith("opensm_")}
    if engines := same.pop("routing_engine", None):
        found["opensm_routing_engine"] = engines
    free = {name: value for name, value in same.items() if name not in found}
    return found | ({"opensm_options": free} if free else {})


def _partitions(cluster: Cluster, managers: dict[str, Context], found: dict[str, Description]) -> None:
    first = next(iter(managers))
    texts, notes = [_partition_text(context) for context in managers.values()], found[first].notes
    if not any(map(has_rules, texts)):
        return
    if not all(map(_rules_parse, managers.values())):
        notes.append("ib_partitions is left unset: a manager has no partitions.conf that opensm accepts.")
        return
    sources = partition_file.sources(texts[0])
    apart = any(len(files.partition_paths(each.probe, each.system)) > 1 for each in managers.values())
    if apart or any(partition_file.parse(text) != partition_file.parse(texts[0]) for text in texts):
        notes.append("ib_partitions is left unset: the managers have different partitions.")
        return
    if not all(source.key for source in sources):
        notes.append("ib_partitions is left unset: a rule of partitions.conf has no key.")
        return
    roster = Roster(cluster, [])
    listed: list[dict[str, object]] = []
    for key in dict.fromkeys(source.key for source in sources):
        own = [source for source in sources if source.key == key]
        entry = _partition(own, roster, found, [str(each["name"]).lower() for each in listed])
        listed += [entry] if entry else []
        notes += (
            [] if entry else [f"Partition {own[0].name} ({key}) stays in partitions.conf: ib_partitions cannot say it."]
        )
    for said in found.values():
        said.variables["ib_nodes"] |= {"ib_partitions": listed} if listed else {}


def _partition(
    sources: list[Source], roster: Roster, found: dict[str, Description], taken: list[str]
) -> dict[str, object] | None:
    key = str(sources[0].key)
    rules = [rule for source in sources for rule in partition_file.parse(source.text).values()]
    flags = {flag: value for rule in rules for flag, value in rule["flags"].items()}
    mentions = [pair for rule in rules for pair in rule["members"].items()]
    # ib_partitions lets the narrowest mention decide, and opensm the last.
    last = {name: place for place, (name, _word) in enumerate(mentions) if name in KEYWORDS and name != "SELF"}
    overruled = any(
        place < at and word != mentions[at][1] and (name not in KEYWORDS or later == "ALL")
        for later, at in last.items()
        for place, (name, word) in enumerate(mentions)
    )
    # A flag of one rule among several, such as indx0, would spread to the members of the others.
    spreads = "indx0" in flags and not all("indx0" in rule["flags"] for rule in rules)
    if overruled or spreads or not mentions or any(word == "both" for _name, word in mentions):
        return None
    name = members.usable_name(sources[0].name, key, taken)
    entry: dict[str, object] = {"name": name} | ({} if key == DEFAULT else {"pkey": key})
    for field, flag, codes in (("mtu", "mtu", MTU_CODES), ("rate_gbps", "rate", RATE_CODES)):
        code = options.number(flags.get(flag, ""))
        for value in (value for value, each in codes.items() if each == code and "ipoib" in flags):
            entry[field] = value
    entry |= {} if "ipoib" in flags else {"ipoib": False}
    entry["members"] = members.in_words(dict(mentions), name, roster.observed, found)
    # Those that the hosts have are in ipoib_interfaces.
    return entry | ({"interfaces": False} if "ipoib" in flags and key != DEFAULT else {})
