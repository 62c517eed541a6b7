# SPDX-License-Identifier: GPL-3.0-or-later
"""How every module runs: under the host's lock if it changes anything, and with no traceback for the user."""

import contextlib
import os
import signal
import traceback
from typing import TYPE_CHECKING, Callable, Iterator

from .._typing import Reply
from .errors import Failure, explain
from .lock import host_lock

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


class Unlogged:
    """Keeps a module's arguments out of the system's log: they may hold passwords, or files of other interfaces."""

    def log(self, msg: str, log_args: object = None) -> None:
        pass


@contextlib.contextmanager
def changing(patience: float = 3600) -> Iterator[None]:
    """When the controller dies or the connection goes down with a link, the change still reaches its end."""
    signal.signal(signal.SIGHUP, lambda number, frame: None)
    os.umask(0o022)
    with host_lock(patience):
        yield


def answer(module: "AnsibleModule", act: Callable[["AnsibleModule"], Reply]) -> None:
    try:
        reply = act(module)
    except (Failure, OSError) as error:
        module.fail_json(msg=explain(error), explained=True)
    except Exception as error:
        module.fail_json(msg=explain(error), explained=True, exception=traceback.format_exc())
    module.exit_json(**{"changed": False, **reply})
