# SPDX-License-Identifier: GPL-3.0-or-later
"""The distribution's own stack."""

from typing import Sequence

from ..._kmod.tree import Tree
from ..._stack import catalog, kernels
from .. import dkms
from .base import Prepared, Stack, prepared


class Inbox(Stack):
    def prepare(self) -> Prepared:
        job = self.job
        return prepared(None, None, catalog.inbox_packages(job.system["family"], job.options["storage"]))

    def fetch_needs(self, plan: Prepared, leaving: Sequence[str]) -> None:
        job = self.job
        staying = set(job.manager.installed()) - set(leaving)
        job.manager.fetch([name for name in plan["names"] if name not in staying], leaving)
        for kernel in kernels.installed(job.host, [job.kernel, job.system["kernel"]]):
            extra = catalog.inbox_kernel_package(job.system, kernel)
            if extra and not self._has_own_drivers(kernel):
                # The vendor's modules take precedence over these for as long as they are there.
                job.manager.install([extra])

    def _has_own_drivers(self, kernel: str) -> bool:
        host, tree = self.job.host, Tree(self.job.host, kernel)
        in_place = host.glob(tree.directory + "/kernel/drivers/infiniband/ulp/ipoib/ib_ipoib.ko*")
        set_aside = host.glob(f"{dkms.TREE}/*/original_module/{kernel}/*/ib_ipoib.ko*")
        return bool(in_place or set_aside or "ib_ipoib" in tree.builtin)

    def install(self, plan: Prepared) -> None:
        job = self.job
        names = list(plan["names"])
        kernels.index(job.shell, [job.kernel, job.system["kernel"]])
        for kernel in kernels.installed(job.host, [job.kernel, job.system["kernel"]]):
            extra = catalog.inbox_kernel_package(job.system, kernel)
            if extra and Tree(job.host, kernel).origin("ib_ipoib") is None:
                names.append(extra)
        job.manager.install(names)
