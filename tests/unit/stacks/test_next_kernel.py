# SPDX-License-Identifier: GPL-3.0-or-later
"""Which kernel boots next, as each distribution's boot loader decides it."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._kmod import boot

from tests.support import stack_trees
from tests.support.sysfs import Tree

HEAD = """
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="%s"
fi
function load_video {
  insmod all_video
}
"""
MENU = """
menuentry 'Linux' --class os $menuentry_id_option 'simple' {
	linux	/boot/vmlinuz-6.1.0-10-amd64 root=/dev/vda ro
}
submenu 'Advanced options' $menuentry_id_option 'advanced' {
	menuentry 'Linux 10' $menuentry_id_option 'ten' {
		linux	/boot/vmlinuz-6.1.0-10-amd64
	}
	menuentry 'Linux 9' $menuentry_id_option 'nine' {
		linux16	/vmlinuz-6.1.0-9-amd64
	}
}
"""


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("default", "saved", "number"),
    [
        ("0", "", 10),
        ("1>1", "", 9),
        ("Advanced options>Linux 9", "", 9),
        ("${saved_entry}", "saved_entry=advanced>nine", 9),
        ("${saved_entry}", "saved_entry=removed long ago", 10),
        ("0", "saved_entry=advanced>nine\nnext_entry=", 10),
        ("0", "next_entry=1>nine", 9),
    ],
)
def test_grub(tree, default, saved, number):
    tree.write("/boot/grub/grub.cfg", HEAD % default + MENU)
    tree.write("/boot/grub/grubenv", f"# GRUB Environment Block\n{saved}\n####")
    assert boot.next_kernel(tree.host()) == f"6.1.0-{number}-amd64"


def entries(tree, directory):
    for release in ("0-rescue", "5.14.0-70.el9.x86_64", "5.14.0-427.el9.x86_64"):
        tree.write(f"{directory}/entries/abc-{release}.conf", f"title Rocky ({release})\nlinux /vmlinuz-{release}")


@pytest.mark.parametrize(("saved", "build"), [("abc-5.14.0-70.el9.x86_64", 70), ("1", 70), ("gone", 427)])
def test_grub_with_loader_entries(tree, saved, build):
    entries(tree, "/boot/loader")
    tree.write("/boot/efi/EFI/rocky/grub.cfg", HEAD % "${saved_entry}" + "insmod blscfg\nblscfg\n  set default=1")
    tree.write("/boot/grub2/grubenv", f"saved_entry={saved}")
    assert boot.next_kernel(tree.host()) == f"5.14.0-{build}.el9.x86_64"


def test_systemd_boot(tree):
    entries(tree, "/efi/loader")
    tree.write("/efi/loader/loader.conf", "default *-70.*")
    assert boot.next_kernel(tree.host()) == "5.14.0-70.el9.x86_64"


def test_without_a_boot_loader(tree):
    assert boot.next_kernel(tree.host()) is None
    for release in ("6.1.0-9-amd64", "6.1.0-10-amd64", "0-rescue-ffff"):
        tree.write(f"/boot/vmlinuz-{release}", "")
    assert boot.next_kernel(tree.host()) == "6.1.0-10-amd64"


def test_secure_boot(tree):
    assert boot.secure_boot(tree.host()) is None
    stack_trees.secure_boot(tree)
    assert boot.signatures_enforced(tree.host()) is True
    tree.write(boot.EFI_VARIABLES + boot.VALIDATION_OFF, b"\6\0\0\0\1")
    assert boot.signatures_enforced(tree.host()) is False
    tree.write("/sys/kernel/security/lockdown", "none [integrity] confidentiality")
    assert boot.signatures_enforced(tree.host()) is True
