# SPDX-License-Identifier: GPL-3.0-or-later
"""A DKMS stack that is installed already, and lacks modules for one kernel."""

from ..._stack import state
from ..._system.errors import Failure
from .. import dkms
from .base import Prepared, Stack, prepared


class Extension(Stack):
    def prepare(self) -> Prepared:
        installed = state.read()["installed"]
        if not installed:
            raise Failure("Another run has removed the stack that was to be built for this kernel. Run again.")
        return prepared(installed["version"], "dkms", [], {"dkms": installed["dkms"]})

    def keep(self, plan: Prepared) -> None:
        dkms.keep(self.job, plan["dkms"], plan["kernels"])
