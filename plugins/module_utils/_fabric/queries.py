# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask many nodes one question each, in bounded time however many stay silent."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Dict, Optional, Sequence, TypeVar

Node = TypeVar("Node")
Answer = TypeVar("Answer")
AT_ONCE = 4
# For one packet, which the tools send up to three times, and for one run of a tool.
PACKET_MILLISECONDS, TOOL_SECONDS = "200", 3
# For all the questions of one kind on a subnet.
SECONDS = 15
# If none of the first so many answers, the rest is not asked.
SAMPLE = 8


def deadline() -> float:
    return time.monotonic() + SECONDS


def ask(nodes: Sequence[Node], question: Callable[[Node], Optional[Answer]], until: float) -> Dict[Node, Answer]:
    def in_time(node: Node) -> Optional[Answer]:
        return question(node) if time.monotonic() < until else None

    with ThreadPoolExecutor(AT_ONCE) as pool:
        answers = list(pool.map(in_time, nodes[:SAMPLE]))
        if any(answers):
            answers += pool.map(in_time, nodes[SAMPLE:])
    return {nodes[index]: answer for index, answer in enumerate(answers) if answer}
