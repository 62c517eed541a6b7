# SPDX-License-Identifier: GPL-3.0-or-later
"""Enable and start LNet. One that runs is restarted only with consent, and never under a mount."""

from __future__ import annotations

from .._core import steps
from .._core.steps import Change, Step
from .types import Context, Network

UNIT = "lnet.service"


def is_live(context: Context) -> bool:
    return bool(context.common["activate"] and context.system["systemd"])


def describe(networks: list[Network]) -> str:
    return ",".join(f"{each['name']}({','.join(each['interfaces'])})" for each in networks)


def same(running: dict[str, list[str]], networks: list[Network]) -> bool:
    wanted = {each["name"]: set(each["interfaces"]) for each in networks}
    return {name: set(names) for name, names in running.items()} == wanted


def plan(
    context: Context, networks: list[Network], wait: list[str], installing: bool, notices: list[str], reboot: list[str]
) -> list[Step]:
    """Adds to `notices` and `reboot`."""
    unit, running = context.units[UNIT], context.probe["networks"]
    stack_waits = any(context.plans[role]["reboot"] for role in ("ofed", "mpss") if role in context.plans)
    problem = None if installing or not context.final else _problem(context)
    if problem and is_live(context) and not running:
        context.refuse("lnet_networks", describe(networks), *problem)
    elif problem:
        notices.append(f"LNet will not start at the next boot: {problem[0]}. {problem[1]}.")
    if problem and not unit["exists"]:
        return []
    commands = []
    if unit["enabled"] != "enabled":
        commands.append(steps.enable(UNIT, offline=not is_live(context)))
    if not is_live(context):
        return commands
    mounted, in_use = context.probe["mounted"], running or context.probe["hangs"]
    may_unload = not (mounted or problem) and (context.settings["lnet"]["allow_restart"] or not in_use)
    waiting = steps.run("wait for the port and the address", None, {"argv": wait})
    # The networks stay up when the unit fails later, as in the import of /etc/lnet.conf.
    failed = unit["active"] == "failed"
    now = describe([{"name": name, "interfaces": names} for name, names in running.items()])
    if same(running, networks) and (stack_waits or not (failed and may_unload)):
        again = _start(f"start the failed {UNIT}", "start", Change(UNIT, "", "failed", "running"))
        fix = [waiting, again] if failed else _await_interfaces(context, wait, notices)
        commands += [] if stack_waits else fix
    elif stack_waits:
        reboot.append("LNet starts once the new driver stack is loaded")
    elif (in_use or mounted) and not may_unload:
        remedy = "Lustre is mounted" if mounted else "lnet_allow_restart would restart it"
        reboot.append(f"LNet runs with {now or 'networks that it does not show'}, not {describe(networks)}; {remedy}")
    else:
        commands.append(waiting)
        # Module options are read at load only. A mount may have loaded LNet behind systemd's back.
        commands.append(steps.run("unload LNet", None, {"argv": ["lustre_rmmod"]}))
        change = Change("LNet", "networks", now or None, describe(networks), "service restart" if in_use else None)
        commands.append(_start(f"start LNet with {describe(networks)}", "restart", change))
    return commands


def _start(text: str, verb: str, change: Change) -> Step:
    return steps.run(text, change, {"argv": ["systemctl", verb, UNIT], "journal": UNIT})


def _await_interfaces(context: Context, wait: list[str], notices: list[str]) -> list[Step]:
    """A step only if LNet is cut off: one rail is enough, and a router marks a network down when it is idle."""
    down, running = context.probe["down"], context.probe["networks"]
    if not down:
        return []
    notices.append(f"LNet has marked {', '.join(down)} down. Run playbooks/doctor.yml, and read dmesg.")
    cut_off = len(running) == 1 and all(name in down for names in running.values() for name in names)
    return [steps.run(f"wait for {', '.join(down)}, which LNet has marked down", None, {"argv": wait})] * cut_off


def _problem(context: Context) -> tuple[str, str] | None:
    """Why LNet cannot start, and the remedy."""
    driver = context.probe["driver"]
    if not context.probe["installed"] or not context.units[UNIT]["exists"]:
        return "Lustre is not installed", "Install it, or name its packages in lnet_packages"
    if driver is None:
        kernel = context.common["kernel"] or context.system["kernel"]
        return f"kernel {kernel} has no module ko2iblnd", "Install Lustre's modules, built with o2ib for that kernel"
    if driver["problems"]:
        return f"{driver['path']} {' and '.join(driver['problems'])}", driver["rebuild"].rstrip(".")
    return None
