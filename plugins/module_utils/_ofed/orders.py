# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role's planner passes on to the host."""

from typing import List, Optional

from .._typing import Literal, TypedDict

# Extend builds an installed DKMS stack for another kernel.
Kind = Literal["install", "extend", "clean"]


class Orders(TypedDict, total=False):
    """Most are the variables ofed_* of these names. `identity` and `selection` are as in `_stack/state.py`."""

    checksum: Optional[str]
    repository: Optional[str]
    version: Optional[str]
    profile: Optional[str]
    storage: List[str]
    kernel_modules: str
    installer_arguments: List[str]
    signing_key: Optional[str]
    signing_certificate: Optional[str]
    remove_bystanders: List[str]
    keep: List[str]
    free_space: int
    verify_signatures: bool
    check_distribution: bool
    update_firmware: bool
    timeout: int
    guard_timeout: int
    identity: str
    selection: Optional[str]
    stack: str
    change: Kind
    serial: Optional[str]  # That of the last change which the plan saw.
    source: Optional[str]  # On the host.
    remote_src: bool  # Whether it is there before the media are staged.
    gpg_keys: List[str]
    kernel: Optional[str]
    mpss: bool
    subnet_manager: bool
    connected_mode: bool
    activate: bool
    reboot: bool
    management_address: Optional[str]


DEFAULTS = Orders(
    stack="inbox", change="install", identity="none", selection=None, serial=None, source=None, remote_src=False,
    checksum=None, repository=None, version=None, profile=None, gpg_keys=[], verify_signatures=True, storage=[],
    check_distribution=True, update_firmware=False, kernel=None, kernel_modules="auto", installer_arguments=[],
    signing_key=None, signing_certificate=None, remove_bystanders=[], keep=[], mpss=False, connected_mode=False,
    free_space=4096, activate=True, reboot=False, management_address=None, timeout=7200, guard_timeout=300,
    subnet_manager=False,
)  # fmt: skip
