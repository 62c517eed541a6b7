# SPDX-License-Identifier: GPL-3.0-or-later
"""One reader for each backend: what a definition that somebody else wrote says of an interface."""
