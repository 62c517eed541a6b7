"""Fresh VM labs. `lab` is two nodes on one rail. To share one among tests, use `with Lab()` in a fixture."""

import contextlib

import pytest

from lab import Lab


@pytest.fixture
def start_lab():
    """Start a lab of another shape: `start_lab(nodes=3, rails=2, one_subnet=True)`. It stops with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **shape: stack.enter_context(Lab(**shape))


@pytest.fixture
def lab(start_lab):
    """Two bare VMs, node1 and node2, on one rail with no subnet manager."""
    return start_lab()
