# SPDX-License-Identifier: GPL-3.0-or-later
"""The node rules. They need only the host's own Python."""

from typing import List

from .engine import judge
from .finding import Finding
from .node import Node
from .rules import (
    adapter_acs,
    adapter_pcie,
    adapter_presence,
    ipoib_carrier,
    ipoib_child_mtu,
    ipoib_declared,
    ipoib_rails,
    ipoib_saved,
    link_errors,
    link_manager,
    link_rate,
    link_state,
    stack_access,
    stack_consumers,
    stack_modules,
    stack_origin,
    use_gpu,
    use_keys,
    use_memlock,
    use_ufm,
    use_xeon_phi,
)  # fmt: skip

RULES = (
    adapter_acs, adapter_pcie, adapter_presence, ipoib_carrier, ipoib_child_mtu, ipoib_declared, ipoib_rails,
    ipoib_saved, link_errors, link_manager, link_rate, link_state, stack_access, stack_consumers, stack_modules,
    stack_origin, use_gpu, use_keys, use_memlock, use_ufm, use_xeon_phi,
)  # fmt: skip


def diagnose(node: Node) -> List[Finding]:
    return judge(RULES, node)
