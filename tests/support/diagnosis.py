# SPDX-License-Identifier: GPL-3.0-or-later
"""Run the node rules on a made-up host."""

from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.diagnosis import diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.node import Expect, Node


def findings(tree, probe=None, live=False, **expect):
    """`live` makes the tree pass for a running host. The driver stack, which a tree lacks, stays unread."""
    return diagnose(Node(tree.facts() | {"live": live}, Expect(**expect), probe))


def said(tree, **options):
    """Each finding as "severity id subject"."""
    return ["{severity} {id} {subject}".format(**finding) for finding in findings(tree, **options)]
