# SPDX-License-Identifier: GPL-3.0-or-later
"""Read UFM's partitions, and bring one to what is wanted without ever emptying it: UFM would delete it."""

import re
import time
from collections import defaultdict
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from .._system import files
from .._typing import TypedDict
from . import resources
from .client import Client, UfmError

DEFAULT = "0x7fff"
MTUS = (2048, 4096)
RESOURCE = "/resources/pkeys"
GUIDS_A_REQUEST, GUIDS_A_PATH = 1000, 200
NO_SUCH_REQUEST = (404, 405)
# The first releases whose guides have the request for an empty partition, and a name in it.
ADDING_RELEASE, NAMING_RELEASE = (6, 15), (6, 22)
RESTART = "UFM applies a new MTU, rate or service level of a partition only when it is restarted"


class Member(TypedDict):
    """With `index0` the key is first in the port's table, and so is that of its main IPoIB interface."""

    membership: str
    index0: bool


class Partition(TypedDict):
    """None is what UFM does not say, or what is left to it."""

    pkey: str
    name: Optional[str]
    ipoib: bool
    mtu: Optional[int]
    rate_gbps: Optional[float]
    sl: Optional[int]
    members: Dict[str, Member]


def new(pkey: str, name: Optional[str]) -> Partition:
    return {"pkey": pkey, "name": name, "ipoib": True, "mtu": None, "rate_gbps": None, "sl": None, "members": {}}


def _key(pkey: str) -> str:
    """As UFM writes it."""
    return hex(int(pkey, 16))


def _partition(pkey: str, record: Dict[str, Any]) -> Partition:
    qos = record.get("qos_conf") or {}
    return {
        "pkey": f"0x{int(pkey, 16) & 0x7FFF:04x}",
        "name": record.get("partition"),
        "ipoib": bool(record.get("ip_over_ib")),
        "mtu": int(qos["mtu_limit"]) * 1024 if "mtu_limit" in qos else None,
        "rate_gbps": float(qos["rate_limit"]) if "rate_limit" in qos else None,
        "sl": int(qos["service_level"]) if "service_level" in qos else None,
        "members": {
            resources.guid(each["guid"]) or "": {"membership": each["membership"], "index0": bool(each.get("index0"))}
            for each in record.get("guids") or ()
        },
    }


def _strange(client: Client) -> UfmError:
    return UfmError(f"UFM at {client.url} lists its partitions in a form that this release does not know.")


def read_all(client: Client) -> Dict[str, Partition]:
    """UFM does not list members and options at once."""
    members, options = (client.get(f"{RESOURCE}?{part}=true") or {} for part in ("guids_data", "qos_conf"))
    try:
        found = [_partition(key, {**options.get(key, {}), **record}) for key, record in members.items()]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _strange(client) from None
    return {each["pkey"]: each for each in sorted(found, key=lambda each: each["pkey"])}


def read(client: Client, pkey: str) -> Optional[Partition]:
    """One that does not exist comes as 404, or as an empty object."""
    try:
        record = client.get(f"{RESOURCE}/{_key(pkey)}?guids_data=true&qos_conf=true")
        return _partition(pkey, record) if record else None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _strange(client) from None
    except UfmError as error:
        if error.status != 404:
            raise
    # So does any address that is not UFM's.
    resources.version(client)
    return None


def _qos(partition: Partition) -> Dict[str, float]:
    mtu = partition["mtu"] and partition["mtu"] // 1024
    given = {"mtu_limit": mtu, "service_level": partition["sl"], "rate_limit": partition["rate_gbps"]}
    return {name: value for name, value in given.items() if value is not None}


def needs_restart(old: Optional[Partition], wanted: Optional[Partition]) -> bool:
    return bool(old and wanted and not _qos(wanted).items() <= _qos(old).items())


def holds(now: Optional[Partition], wanted: Optional[Partition]) -> bool:
    if not (now and wanted):
        return not (now or wanted)
    return (now["members"], now["ipoib"]) == (wanted["members"], wanted["ipoib"]) and not needs_restart(now, wanted)


def _chunks(guids: Sequence[str], size: int = GUIDS_A_REQUEST) -> Iterator[List[str]]:
    for start in range(0, len(guids), size):
        yield [each[2:] for each in guids[start : start + size]]


def change(client: Client, pkey: str, old: Optional[Partition], wanted: Optional[Partition]) -> Optional[Partition]:
    """Gives the partition as UFM then shows it. Members come before any goes."""
    if wanted is None:
        client.send("DELETE", f"{RESOURCE}/{_key(pkey)}")
        return _confirm(client, pkey, None)
    if not wanted["members"] and (old is None or old["members"]):
        raise UfmError(f"Partition {pkey} would have no member, and UFM keeps no such partition. Give it one.")
    head = {"pkey": _key(pkey), "ip_over_ib": wanted["ipoib"]}
    before = old["members"] if old else {}
    if old is None:
        _create(client, wanted, head)
    coming = {guid: member for guid, member in wanted["members"].items() if before.get(guid) != member}
    if old and old["ipoib"] != wanted["ipoib"] and not coming:
        # The flag travels only with members.
        coming = dict(sorted(wanted["members"].items())[:1])
    alike: Dict[Tuple[str, bool], List[str]] = defaultdict(list)
    for guid, member in sorted(coming.items()):
        alike[member["membership"], member["index0"]].append(guid)
    for (membership, index0), guids in sorted(alike.items()):
        for chunk in _chunks(guids):
            client.send("POST", RESOURCE, {**head, "guids": chunk, "membership": membership, "index0": index0})
    leaving = sorted(before.keys() - wanted["members"].keys())
    now = _wait(client, pkey, lambda now: now is not None and wanted["members"].keys() <= now["members"].keys())
    if now and not wanted["members"].keys() - now["members"].keys():
        _remove(client, pkey, leaving)
        _set_whole(client, now, wanted, head)
        if needs_restart(now, wanted):
            client.send("PUT", RESOURCE + "/qos_conf", {"pkey": head["pkey"], **_qos(now), **_qos(wanted)})
    return _confirm(client, pkey, wanted)


def _remove(client: Client, pkey: str, guids: List[str]) -> None:
    """The action is what NVIDIA's clients use. Its guide calls it deprecated, and has the GUIDs in a path instead."""
    try:
        for chunk in _chunks(guids):
            client.send("POST", "/actions/remove_guids_from_pkey", {"pkey": _key(pkey), "guids": chunk})
    except UfmError as error:
        if error.status not in NO_SUCH_REQUEST:
            raise
        for chunk in _chunks(guids, GUIDS_A_PATH):
            client.send("DELETE", f"{RESOURCE}/{_key(pkey)}/guids/{','.join(chunk)}")


def _create(client: Client, wanted: Partition, head: Dict[str, object]) -> None:
    """With its options, which would need a restart later. Releases before 6.15 can only make one by adding members."""
    release = tuple(int(part) for part in re.findall(r"[0-9]+", resources.version(client))[:2])
    name = {"partition_name": wanted["name"]} if wanted["name"] and release >= NAMING_RELEASE else {}
    index0 = all(member["index0"] for member in wanted["members"].values())
    try:
        if release >= ADDING_RELEASE:
            client.send("POST", RESOURCE + "/add", {**head, **name, **_qos(wanted), "index0": index0})
    except UfmError as error:
        if error.status not in NO_SUCH_REQUEST:
            raise


def _set_whole(client: Client, now: Partition, wanted: Partition, head: Dict[str, object]) -> None:
    """Where adding a port has not given it its membership. This request has one `index0` for all."""
    members = sorted(wanted["members"].items())
    index0 = {member["index0"] for _guid, member in members}
    if any(now["members"][guid] != member for guid, member in members) and len(index0) > 1:
        raise UfmError(
            f"UFM has not changed the membership in partition {wanted['pkey']}, and setting the whole list would "
            "change the index0 of some members. Change the membership in UFM."
        )
    if any(now["members"][guid] != member for guid, member in members):
        words = {guid[2:]: member["membership"] for guid, member in members}
        lists = {"guids": list(words), "memberships": list(words.values())}
        client.send("PUT", RESOURCE, {**head, **lists, "index0": index0.pop()})


def _wait(client: Client, pkey: str, done: Callable[[Optional[Partition]], bool]) -> Optional[Partition]:
    """UFM may accept a request and carry it out later."""
    deadline, pause = time.monotonic() + client.access["timeout"], 0.1
    while True:
        now = read(client, pkey)
        if done(now) or time.monotonic() >= deadline:
            return now
        time.sleep(pause)
        pause = min(2 * pause, 5)


def _confirm(client: Client, pkey: str, wanted: Optional[Partition]) -> Optional[Partition]:
    now = _wait(client, pkey, lambda now: holds(now, wanted))
    if not holds(now, wanted):
        raise UfmError(
            f"UFM at {client.url} accepted the change of partition {pkey}, but does not show it after "
            f"{client.access['timeout']:g} s. Look at its events and jobs, and run again."
        )
    return now


def diff(pkey: str, old: Optional[Partition], wanted: Optional[Partition]) -> files.Diff:
    return files.diff(f"partition {pkey} in UFM", _text(old), _text(wanted))


def _text(partition: Optional[Partition]) -> Optional[str]:
    if not partition:
        return None
    options = ("ipoib", partition["ipoib"]), ("mtu", partition["mtu"]), ("rate_gbps", partition["rate_gbps"])
    lines = [f"{name}: {value}" for name, value in (*options, ("sl", partition["sl"])) if value is not None]
    for guid, member in sorted(partition["members"].items()):
        lines.append(f"{guid} {member['membership']}" + " index0" * member["index0"])
    return "".join(line + "\n" for line in lines)
