# SPDX-License-Identifier: GPL-3.0-or-later
"""To add a stack, subclass `Stack` and enter it in `choice.py`. Removal, rollback and proof are the transaction's.

Add it to `_stack/catalog.py`, `_ofed/releases.py`, the planner's `settings.py` and the module `_ib_stack`. Teach
`_facts/stack_packages.py` and `_kmod/names.py` to recognise it, and put it on the route of tests/support/stack_walk.py.
"""
