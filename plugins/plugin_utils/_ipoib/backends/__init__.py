# SPDX-License-Identifier: GPL-3.0-or-later
"""To add a backend, add a module here, name it in `detect.py`, and put its templates in roles/ipoib/templates.

In module_utils/_ipoib it needs its paths in `probe.py`, a reader for takeover, and a `Driver` if a new program applies
its files. Add it to MANAGERS in tests/support/ipoib.py, and to the lab's test if Debian has the program.
"""
