# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out a plan, all or nothing."""

import contextlib
import time
from functools import partial
from typing import Callable, Dict, Iterator, List, Optional

from .._system.commands import run
from .._system.errors import Failure
from .._system.host import Host
from .._system.transaction import attempt, transaction
from . import files, kernel, live, others, users
from .drivers.base import Driver
from .drivers.registry import DRIVERS
from .types import Link, Orders

CARRIER_WAIT = 10
# A daemon clears a link that it no longer manages some time after its reload has returned.
LETTING_GO = 3
POLL = 0.3


class Transaction:
    def __init__(self, plan: Orders, allow_restart: bool, timeout: float) -> None:
        self.plan, self.timeout = plan, timeout
        self.host = Host()
        self.wanted: Dict[str, Link] = {link["name"]: link for link in plan["links"]}
        self.old: Dict[str, Link] = {link["name"]: link for link in plan["old"]}
        self.changes = [files.Change(each) for each in plan["files"]]
        self.state_before = files.STATE.read()
        self.before = live.read(self.host) if plan["activate"] else {}
        self.names = list(dict.fromkeys(list(self.old) + plan["touch"] + plan["restart"]))
        self.in_use = {} if allow_restart else users.users(self.host, self.before)
        self.carries_session = bool(set(users.session_links(self.host, self.before)) & set(self.names))
        self.backup: Optional[str] = None
        needed = [link["driver"] for link in plan["old"]] + [plan["driver"]]
        self.drivers: Dict[str, Driver] = {name: DRIVERS[name]() for name in needed if name and plan["activate"]}
        self.driver = self.drivers.get(plan["driver"] or "", Driver())

    def run(self) -> None:
        """Raises Failure, having put everything back as far as it could."""
        for name in self.plan["restart"]:
            if name in self.in_use:
                raise Failure(
                    f"{name} must go down for this change, but now carries {'; '.join(self.in_use[name])}. Nothing "
                    "was changed. Drain the host, or set ipoib_allow_restart: true."
                )
        for driver in self.drivers.values():
            driver.remember(self.names)
        self.backup = files.back_up(self.changes)
        with transaction(self._roll_back):
            self._forward()

    def _roll_back(self) -> str:
        left = "; ".join(self.undo())
        return (
            f"The old settings are only partly back: {left}." if left else "The old files and live settings are back."
        )

    def _forward(self) -> None:
        # `applied` is written last, so that the run after an interrupted one still knows what to take away.
        files.STATE.write({"links": self.plan["records"], "applied": self.plan["unfinished"]})
        self._take_down()
        self._change_files()
        if self.plan["activate"]:
            self._prepare()
            self._reload()
            self._bring_up()
            self._verify()
            self._keep_bystanders()
            files.STATE.write({"links": self.plan["records"], "applied": self.plan["records"]})

    def _change_files(self) -> None:
        shared = [each["path"] for each in self.plan["files"] if "expect" in each]
        ours = {*self.wanted, *self.old, *self.plan["retired_ids"], *self.state_before["links"]}
        before = others.describe(shared, ours)
        for change in self.changes:
            change.make()
        harmed = others.changed(before, others.describe(shared, ours))
        if harmed:
            raise Failure(
                f"Taking the IPoIB interfaces out of {', '.join(shared)} would also change {', '.join(harmed)}, as "
                "that file's own program reads it. Move their entries to a file of their own, and run again."
            )

    def _take_down(self) -> None:
        """While the old files are there, since scripts read them to undo what they did."""
        for name in reversed(self.plan["restart"]):
            driver = self._old_driver(name)
            if driver:
                driver.down(name)

    def _old_driver(self, name: str) -> Optional[Driver]:
        return self.drivers.get(self.old[name]["driver"] or "") if name in self.old else None

    def _prepare(self) -> None:
        run(["udevadm", "control", "--reload"])
        for name, old in reversed(list(self.old.items())):
            kernel.strip(old, self.wanted.get(name))
            if name not in self.wanted:
                self._remove(old)
        for old_name, name in self.plan["renames"].items():
            kernel.rename(old_name, name)
        for link in self._touched():
            if not (self.driver.daemon if link["members"] else self.driver.makes_children):
                kernel.create(link)
            have = live.read(self.host).get(link["name"])
            if have and have["master"] and have["master"] != link["master"]:
                kernel.join({**link, "master": None}, have)
            kernel.set_mode(link)
            if not link["members"]:
                kernel.set_mtu(link)

    def _remove(self, old: Link) -> None:
        now = live.read(self.host)
        have = now.get(old["name"])
        if have and (old["parent"] or old["members"]):
            kernel.delete(old)
        elif have:
            kernel.join({**old, "master": None}, have)
            used = self._bystanders(old["name"])["addresses"] or any(e["parent"] == old["name"] for e in now.values())
            kernel.set_link(old["name"], "up" if used else "down")

    def _touched(self) -> List[Link]:
        return [link for name, link in self.wanted.items() if name in self.plan["touch"]]

    def _reload(self) -> None:
        names = list(dict.fromkeys(list(self.wanted) + self.names + self.plan["retired_ids"]))
        for driver in self.drivers.values():
            driver.reload(names)

    def _busy(self, name: str) -> bool:
        """Also when what stands on the link is in use."""
        above = [other for other, link in self.before.items() if link["parent"] == name]
        above += filter(None, [self.before[name]["master"] if name in self.before else None])
        return name in self.in_use or any(self._busy(other) for other in above)

    def _bring_up(self) -> None:
        for link in self._touched():
            self.driver.up(link, live.read(self.host).get(link["name"]), self._busy(link["name"]))
            if not self.driver.daemon:
                self._enforce(link)

    def _enforce(self, link: Link) -> None:
        have = live.read(self.host).get(link["name"])
        if have is None:
            raise Failure(f"{link['name']} does not exist")
        kernel.set_mode(link)
        kernel.join(link, have)
        kernel.set_mtu(link)
        kernel.set_link(link["name"], "up" if link.get("up", True) else "down")
        kernel.set_sysctl(link["name"], link["sysctl"])
        kernel.complete(link, live.read(self.host)[link["name"]])

    def _verify(self) -> None:
        """Read back from the kernel. The partition's MTU shows only once there is a carrier."""
        start = time.monotonic()
        while True:
            now, waited = live.read(self.host), time.monotonic() - start
            problems, dark = [], []
            for link in self._touched():
                name, have = link["name"], now.get(link["name"])
                if have and have["up"] and have["mode"] == link["mode"] and have["master"] == link["master"]:
                    kernel.set_mtu(link)
                if have:
                    kernel.set_sysctl(name, link["sysctl"])
                if have and not self.driver.daemon:
                    kernel.complete(link, have)  # Routes that waited for a lease.
                problems += [f"{name}: {each.words}" for each in live.differences(link, have)]
                if have and not have["carrier"] and name in self.plan["expect_carrier"]:
                    dark.append(name)
                    if name in self.before and self.before[name]["carrier"]:
                        problems.append(f"{name}: it lost its carrier")
            if not problems and (not dark or waited > CARRIER_WAIT):
                return
            if problems and waited > self.timeout:
                raise Failure(
                    f"{self.plan['driver']} did not apply the settings in {self.timeout:.0f} s. {'; '.join(problems)}."
                )
            time.sleep(POLL)

    def _bystanders(self, name: str) -> Link:
        """What others had put on a link."""
        had, old = self.before[name], self.old.get(name)
        return {
            **had,
            "addresses": [each for each in had["addresses"] if not old or each not in old["addresses"]],
            "routes": [each for each in had["routes"] if not old or each not in old["routes"]],
            "rules": [each for each in had["rules"] if not old or each not in old["rules"]],
        }

    def _keep_bystanders(self) -> None:
        """A restart wipes floating addresses and routes, also on the children of others."""
        if any(
            name not in self.wanted and self._bystanders(name)["addresses"] for name in self.before.keys() & self.old
        ):
            time.sleep(LETTING_GO)
        now = live.read(self.host)
        for name in (each for each in self.names if each in self.before and each in now):
            # A route through an address that is now gone cannot come back.
            with contextlib.suppress(Failure):
                kernel.complete({**self._bystanders(name), "primary": now[name]["primary"]}, now[name])

    def undo(self) -> List[str]:
        """Put files and links back. Goes on after a fault, and returns what is not as it was."""
        faults = attempt(self._undo_steps())
        if not self.plan["activate"]:
            return faults
        deadline = time.monotonic() + CARRIER_WAIT
        while True:
            now = live.read(self.host)
            left = [
                f"{link['name']}: {each.words}"
                for link in self._snapshots()
                if link["up"]
                for each in live.differences(link, now.get(link["name"]))
            ]
            if not left or time.monotonic() > deadline:
                break
            time.sleep(POLL)
        left += [each.path + " differs" for each in self.changes if self.host.read_bytes(each.path) != each.old]
        return left + faults if left else []

    def _snapshots(self) -> List[Link]:
        """Parents, then children, then bonds."""
        had = [self.before[name] for name in self.names if name in self.before]
        found: List[Link] = [{**link, "dhcp": bool(link["leases"])} for link in had]
        return sorted(found, key=lambda link: (bool(link["members"]), bool(link["parent"])))

    def _undo_steps(self) -> Iterator[Callable[[], object]]:
        """Each step runs before the next is made."""
        for link in reversed(self._touched()):
            yield partial(self._withdraw, link)
        for change in reversed(self.changes):
            yield change.undo
        yield partial(files.STATE.write, self.state_before)
        if not self.plan["activate"]:
            return
        yield lambda: run(["udevadm", "control", "--reload"])
        for old_name, name in self.plan["renames"].items():
            if kernel.exists(name):
                yield partial(kernel.rename, name, old_name)
        for link in self._snapshots():
            yield partial(self._rebuild, link)
        yield self._reload
        for step in (self._hand_back, self._enforce):
            for link in self._snapshots():
                yield partial(step, link)

    def _withdraw(self, link: Link) -> None:
        name, had = link["name"], self.before.get(link["name"])
        if name in self.plan["restart"] or not (had and had["up"]):
            self.driver.down(name)
        kernel.strip(link, had)
        if not had and (link["parent"] or link["members"]):
            kernel.delete(link)

    def _rebuild(self, link: Link) -> None:
        kernel.create(link)
        kernel.set_mode(link)
        kernel.set_mtu(link)

    def _hand_back(self, link: Link) -> None:
        driver = self._old_driver(link["name"])
        if driver and link["up"]:
            driver.restore(link, live.read(self.host).get(link["name"]), self._busy(link["name"]))
