# SPDX-License-Identifier: GPL-3.0-or-later
# Not from typing, which the command never loads.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from . import probe  # noqa: F401  # pylint: disable=unused-import
