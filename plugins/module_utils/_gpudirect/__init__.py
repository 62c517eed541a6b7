# SPDX-License-Identifier: GPL-3.0-or-later
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import probe  # noqa: F401  # pylint: disable=unused-import
