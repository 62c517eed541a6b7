# SPDX-License-Identifier: GPL-3.0-or-later
"""The role reads nothing on a host but the facts."""
