# SPDX-License-Identifier: GPL-3.0-or-later
"""Prove from the files on disk that a kernel will load a stack: after an installer, and before a reboot."""

from typing import List, Optional, Sequence

from .._system.host import Host
from . import boot, keys, names
from .tree import Tree


def problems(host: Host, release: str, kind: str, needed: Sequence[str] = ()) -> List[str]:
    """Sentences; none if ib_core, the `needed` modules and all that they depend on will load."""
    tree = Tree(host, release)
    if not tree.present:
        return [f"kernel {release} has no modules in {tree.directory}"]
    wanted = list(dict.fromkeys(["ib_core", *needed]))
    enforced = bool(boot.signatures_enforced(host))
    found = [_wrong_stack(tree, name, kind) or _will_not_load(tree, name, enforced) for name in wanted]
    beneath = sorted({other for name in wanted for other in tree.needs(name)}.difference(wanted))
    found.extend(_will_not_load(tree, name, enforced) for name in beneath if tree.out_of_tree(name))
    return [problem for problem in found if problem]


def _wrong_stack(tree: Tree, name: str, kind: str) -> Optional[str]:
    origin = tree.origin(name)
    if origin is None:
        return f"kernel {tree.release} has no module {name}"
    if origin != names.ORIGIN_OF_KIND[kind] and name in names.WATCHED:
        return (
            f"kernel {tree.release} would load {tree.path(name) or 'its built-in ' + name}, which is not part of "
            f"{names.TITLES[kind]}"
        )
    return None


def _will_not_load(tree: Tree, name: str, enforced: bool) -> Optional[str]:
    if not tree.out_of_tree(name):
        return None
    path, module = tree.path(name), tree.module(name)
    if path is None:
        return f"modules.dep of kernel {tree.release} lists {name}, but its file is gone"
    if module is None:
        return f"{path} cannot be read as a kernel module"
    if module.dummy:
        return f"{path} is a dummy module that drives nothing"
    built_for = (module.vermagic or tree.release).split()[0]
    # weak-modules links a module into another kernel only after it has compared their symbols.
    if built_for != tree.release and "/weak-updates/" not in path:
        return f"{path} was built for kernel {built_for}, not {tree.release}"
    objection = keys.objection(tree.host, module) if enforced else None
    return f"{path} {objection}" if objection else None
