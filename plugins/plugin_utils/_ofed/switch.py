# SPDX-License-Identifier: GPL-3.0-or-later
"""Decide whether a host's stack must change, and refuse a change that would strand the host."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, Literal, cast

from ...module_utils._ofed import releases
from ...module_utils._ofed.leftovers import leftovers
from ...module_utils._stack import catalog, state
from .._core.media import Staged, file_name, is_url, on_controller
from .._core.published import interfaces
from .._core.steps import Change, Step
from .types import Context, Plan

if TYPE_CHECKING:
    from ...module_utils._facts.types import Kernel
    from ...module_utils._ofed.orders import Orders

STACK = "driver stack"
PASSED_ON: Final = (
    "checksum", "repository", "version", "profile", "storage", "kernel_modules", "installer_arguments",
    "signing_key", "signing_certificate", "remove_bystanders", "keep", "free_space", "verify_signatures",
    "check_distribution", "update_firmware", "timeout", "guard_timeout", "identity", "selection",
)  # fmt: skip


class Situation:
    """What a host has, beside what its inventory wants."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.want = context.settings["ofed"]
        self.common = context.common
        self.state = context.probe["state"]
        self.installed = context.facts["stack"]["installed"]
        self.kinds: list[str] = self.installed["kinds"]
        self.has = self.kinds[0] if self.kinds else "inbox"
        self.stack = self.has if self.want["stack"] == "auto" else self.want["stack"]
        record = self.state["installed"]
        # Somebody may have changed the stack by hand since.
        self.record = record if record and record["stack"] in self.kinds and self._as_recorded(record) else None
        self.version = self.record["version"] if self.record else self._found_version()
        self.notices: list[str] = []
        self.answers: list[str] = []

    def _found_version(self) -> str | None:
        return self.installed["doca_version" if self.has == "doca" else "version"]

    def _as_recorded(self, record: state.Installed) -> bool:
        versions = record["packages"].get("ofed-scripts")
        return versions is None or self.context.packages.get("ofed-scripts") in (versions, None)

    @property
    def target(self) -> Kernel | None:
        """The kernel that must have modules, as facts.stack describes one."""
        stack = self.context.facts["stack"]
        return self.context.probe["kernel"] or stack["next_kernel"] or stack["kernel"]

    @property
    def reload(self) -> Literal["driver reload"] | None:
        return "driver reload" if self.common["activate"] else None

    @property
    def has_media(self) -> bool:
        return self.stack == "inbox" or bool(self.want["source"] or self.want["repository"])

    def is_wanted_release(self) -> bool:
        want, record = self.want, self.record
        if record and self.has_media and record["selection"] != want["selection"]:
            return False
        if record and record["identity"] == want["identity"]:
            return True
        if not want["version"]:
            return not want["source"]
        found = self.version or "0"
        # ofed_info leaves out the last field on a host that was installed from a repository.
        shortened = len(releases.numbers(found)) >= 5 and releases.same_release(found, want["version"])
        return shortened or releases.same_release(want["version"], found)

    @property
    def core_is_intels(self) -> bool:
        """The role mpss then sees to the modules. MPSS without its OFED parts leaves the stack as it is."""
        return bool(catalog.matching(self.context.packages, "ofed-driver*"))

    def lacking_modules(self) -> str | None:
        """The kernel that would run without the vendor's modules."""
        kernel = self.target
        if not kernel or not kernel["present"] or self.core_is_intels:
            return None
        return kernel["release"] if kernel["origin"] in (None, "inbox") else None

    def replaced_packages(self) -> list[str]:
        """Those of the stack's core that an upgrade or an administrator has swapped."""
        if not self.record or self.core_is_intels:
            return []
        now = self.installed["packages"] or {}
        return sorted(
            n for n, versions in self.record["packages"].items() if n in now and now[n]["version"] not in versions
        )


def decide(now: Situation) -> tuple[str, Step] | None:
    """The kind of change, and the step that tells of it."""
    wanted, old = releases.title(now.stack, now.want["version"]), releases.title(now.has, now.version)
    if now.state["pending"]:
        # These keep no copy of the stack, so they must not grow into an install.
        if now.state["pending"]["change"] != "install":
            return now.state["pending"]["change"], Step(
                "finish an interrupted change", Change(STACK, "", "half changed", old)
            )
        if now.want["stack"] == "auto" or not now.has_media:
            change = Change(STACK, "", "half changed", "rolled back", now.reload)
            return "restore", Step("restore the stack that was there before an interrupted change", change)
        return _install(now, f"finish an interrupted change, and install {wanted}", consent=False)
    if now.stack == "inbox":
        return _install(now, f"replace {old} with {wanted}", consent=True) if now.kinds else None
    if not now.kinds:
        return _install(now, f"install {wanted}", consent=False)
    if now.want["stack"] != "auto":
        strays = leftovers(now.context.packages, now.record["packages"]) if now.record else []
        alone = now.kinds == [now.stack] or (now.has == now.stack and "kernel-ib" in strays)
        if not alone or not now.is_wanted_release():
            verb = "reinstall with another choice of packages:" if wanted == old and alone else f"replace {old} with"
            return _install(now, f"{verb} {wanted}", consent=True)
        if strays and not (now.state["trial"] and now.state["reboot"]):
            return "clean", Step(f"remove {', '.join(strays)}", Change("packages", "", " ".join(strays), None))
    return _repair(now, old)


def _repair(now: Situation, old: str) -> tuple[str, Step] | None:
    kernel, replaced = now.lacking_modules(), now.replaced_packages()
    if kernel and now.record and now.record["method"] == "dkms":
        return "extend", Step(
            f"build the modules of {old} for kernel {kernel}", Change(f"kernel {kernel}", "modules", None, old)
        )
    if kernel:
        fault = f"kernel {kernel} has no modules of {old}"
    elif replaced:
        fault = f"{', '.join(replaced)} of {old} have been replaced"
    else:
        return None
    # A host that runs without its modules has nothing to lose.
    broken = kernel is not None and (kernel == now.context.system["kernel"] or not now.common["activate"])
    if now.has_media and (now.want["allow_switch"] or broken):
        return _install(now, f"reinstall, as {fault}", consent=False)
    now.notices.append(f"{fault}: run with the media and ofed_allow_switch: true, or run upgrade.yml")
    return None


def _install(now: Situation, step: str, consent: bool) -> tuple[str, Step]:
    context, want = now.context, now.want
    if consent and not want["allow_switch"]:
        remedy = "Set ofed_allow_switch: true, or run upgrade.yml, which drains each host first"
        context.refuse("ofed_stack", now.stack, f"the run would {step}", remedy)
    if not now.has_media:
        remedy = "Give the media with ofed_checksum, or ofed_repository with ofed_version"
        context.refuse("ofed_source", None, f"the run must {step}", remedy)
    if now.state["rolled_back"] == want["identity"] and not want["retry"]:
        reason = "the host lost its management network or an adapter with this very stack, and restored the old one"
        context.refuse("ofed_stack", now.stack, reason, f"Find the cause in {state.LOG}, then set ofed_retry: true")
    if now.stack == "ofed" and context.system["family"] == "debian":
        context.refuse("ofed_stack", "ofed", "OFED installs on the RHEL and SUSE families only", "Choose another stack")
    wrong = [releases.wrong_architecture(want["media"].get("architecture"), context.system)]
    if want["check_distribution"]:
        wrong.append(releases.wrong_distribution(want["media"].get("label"), context.system))
    for fault in filter(None, wrong):
        context.refuse("ofed_source", file_name(want["source"] or ""), fault, "Give the media for this host")
    adapters = context.facts["adapters"] if now.common["activate"] else []
    dropped = releases.dropped_cards(now.stack, want["version"], adapters)
    for objection in dropped:
        context.refuse("ofed_source" if want["source"] else "ofed_version", want["version"], *objection)
    if now.stack == "ofed" and want["profile"] != "all" and "ib_subnet_managers" in now.common["groups"]:
        now.notices.append(f"OFED's profile {want['profile']} may lack opensm and ibstat: set ofed_profile: all")
    old, new = releases.title(now.has, now.version), releases.title(now.stack, want["version"])
    # A repair of the stack that the host has must stay possible.
    if now.common["activate"] and new != old and not dropped:
        from . import compatibility

        now.answers = compatibility.answers(context, now.stack)
    return "install", Step(step, Change(STACK, "", old, f"{new}, installed again" if new == old else new, now.reload))


def wants_connected_mode(context: Context) -> bool:
    return any(item["mode"] == "connected" for item in interfaces(context.settings))


def refuse_connected_mode(now: Situation, changing: bool) -> None:
    version = now.want["version"] if changing else now.version
    if wants_connected_mode(now.context) and releases.lacks_connected_mode(now.stack, version):
        now.context.refuse("ofed_stack", now.stack, *releases.no_connected_mode(now.stack, version))


def orders(now: Situation, change: str) -> Plan:
    """`options` for ib_stack, and the files to `stage` on the host first."""
    want = now.want
    work = f"{state.WORK}/{want['identity']}"
    stage: list[Staged] = []

    def staged(source: str, name: str, checksum: str | None = None) -> str:
        if want["remote_src"] and not is_url(source) and source.startswith("/"):
            return source
        source = on_controller(source)
        stage.append({"source": source, "checksum": checksum, "remote_src": False, "dest": f"{work}/{name}"})
        return f"{work}/{name}"

    options = cast("Orders", {key: want[key] for key in PASSED_ON})
    if change == "install":
        name = catalog.plain_name(file_name(want["source"] or ""))
        options["source"] = staged(want["source"], name, want["checksum"]) if want["source"] else None
        options["remote_src"] = options["source"] == want["source"]
        options["gpg_keys"] = [staged(key, f"key-{index}") for index, key in enumerate(want["gpg_keys"])]
    installed = now.state["installed"]
    options |= {
        "stack": now.stack,
        "change": "clean" if change == "clean" else "extend" if change == "extend" else "install",
        "serial": installed.get("serial") if installed else None,
        "kernel": now.common["kernel"],
        "activate": now.common["activate"],
        "reboot": now.common["reboot"],
        "management_address": now.common["management_address"],
        "connected_mode": wants_connected_mode(now.context),
        "mpss": "ib_xeon_phi" in now.common["groups"],
        "subnet_manager": "ib_subnet_managers" in now.common["groups"],
    }
    return {"options": options, "stage": stage, "work": work}
