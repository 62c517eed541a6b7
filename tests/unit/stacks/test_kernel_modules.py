# SPDX-License-Identifier: GPL-3.0-or-later
"""The reader of kernel modules, the proof that a kernel has a stack, and the comparison of symbols."""

import gzip
import lzma
import struct
import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._kmod import compression, elf, names, proof, symbols
from ansible_collections.ibstack.infiniband.plugins.module_utils._kmod.tree import Tree as Modules
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import which
from hypothesis import given
from hypothesis import strategies as st

from tests.support import kmod
from tests.support import stack_trees as stacks
from tests.support.stack_trees import RELEASE
from tests.support.sysfs import Tree

SAMPLE = {"imports": {"rdma_connect": 0xDEADBEEF}, "exports": {"mine": 7}, "srcversion": "AB12", "signer": "A key"}
SYMBOLS = st.dictionaries(st.text("abc_", min_size=1, max_size=55), st.integers(2000, 2**32 - 1), max_size=6)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, zstd])
def test_every_compression(tmp_path, pack):
    data = pack(kmod.ko("sample", padding="x" * 300_000, build_id=b"\1\2", **SAMPLE))
    (tmp_path / "sample.ko").write_bytes(data)
    module = elf.read(str(tmp_path / "sample.ko"))
    assert (module.name, module.srcversion, module.signer, module.build_id) == ("sample", "AB12", "A key", "0102")
    assert (module.imports(), module.exports()) == (SAMPLE["imports"], SAMPLE["exports"])
    (tmp_path / "sample.ko").write_bytes(data[:60])
    assert elf.read(str(tmp_path / "sample.ko")) is None


def test_the_program_serves_where_the_library_is_missing():
    assert compression._through("zstd", zstd(b"module")) == b"module"
    assert compression._through("zstd", b"not zstd") is None


def test_kmod_reads_the_same(tmp_path):
    path = tmp_path / "sample.ko"
    path.write_bytes(kmod.ko("sample", **SAMPLE))
    module = elf.read(str(path))

    def ask(program, *arguments):
        return subprocess.run([which(program), *arguments, path], capture_output=True, text=True, check=True).stdout

    assert ask("modinfo", "-F", "vermagic").strip() == module.vermagic
    assert ask("modinfo", "-F", "signer").strip() == module.signer
    assert ask("modprobe", "--dump-modversions").split() == ["0xdeadbeef", "rdma_connect"]


@given(SYMBOLS, SYMBOLS, st.sampled_from("<>"))
def test_symbols_survive(imports, exports, order):
    module = elf.parse(kmod.ko("m", imports=imports, exports=exports, order=order))
    assert (module.imports(), module.exports()) == (imports, exports)


@given(st.data())
def test_damage_never_raises(data):
    damaged = bytearray(kmod.ko("sample", **SAMPLE))
    for _round in range(data.draw(st.integers(1, 8))):
        damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.sampled_from([0, 1, 0x7F, 0xFF]))
    module = elf.parse(bytes(damaged))
    assert module is None or isinstance(module.imports() | module.exports(), dict)


@pytest.mark.parametrize(
    "sections",
    [
        [("__versions", 1, struct.pack("<II8sII12sII", 16, 0xAA, b"ib_x", 20, 0xBB, b"rdma_listen", 0, 0))],
        [
            ("__version_ext_crcs", 1, struct.pack("<II", 0xAA, 0xBB)),
            ("__version_ext_names", 1, b"ib_x\0rdma_listen\0"),
        ],
    ],
    ids=["ubuntu", "extended"],
)
def test_newer_layouts_of_symbol_versions(sections):
    module = elf.parse(kmod.elf([(".modinfo", 1, b"name=m\0"), *sections]))
    assert module.imports() == {"ib_x": 0xAA, "rdma_listen": 0xBB}


def test_without_an_index_the_directory_is_walked(tmp_path):
    tree = stacks.vendor(Tree(tmp_path))
    indexed = Modules(tree.host(), RELEASE).describe()
    tree.path(f"/lib/modules/{RELEASE}/modules.dep").unlink()
    assert Modules(tree.host(), RELEASE).describe() == indexed
    assert indexed["modules"]["ib_core"]["path"].endswith("updates/dkms/ib_core.ko")


@pytest.mark.parametrize(
    ("modules", "kind", "needed", "problem"),
    [
        (stacks.vendor_modules(), "doca", "mlx5_ib", None),
        (stacks.inbox_modules(), "inbox", "mlx5_ib", None),
        (stacks.inbox_modules(), "mlnx_ofed", "ib_core", "which is not part of MLNX_OFED"),
        (stacks.vendor_modules(), "inbox", "ib_core", "which is not part of the inbox stack"),
        (stacks.vendor_modules(), "doca", "mlx4_ib", "is a dummy module"),
        (stacks.vendor_modules(), "doca", "ib_qib", "has no module ib_qib"),
        (stacks.vendor_modules(release="5.10.0"), "doca", "mlx5_ib", "was built for kernel 5.10.0"),
        ({"weak-updates/mlnx-ofa_kernel/ib_core.ko": {"release": "6.1.0-1"}}, "mlnx_ofed", "ib_core", None),
    ],
)
def test_proof(tmp_path, modules, kind, needed, problem):
    kmod.install(tmp_path, RELEASE, modules)
    found = proof.problems(Tree(tmp_path).host(), RELEASE, kind, [needed])
    assert (found and all(problem in each for each in found)) if problem else not found


def test_proof_of_a_kernel_that_is_not_there(tmp_path):
    assert proof.problems(Tree(tmp_path).host(), "9.9", "inbox") == ["kernel 9.9 has no modules in /lib/modules/9.9"]


@pytest.mark.parametrize(("signer", "problem"), [(None, "not signed"), ("Other", "not enrolled"), ("Site key", None)])
def test_proof_under_secure_boot(tmp_path, signer, problem):
    tree = stacks.vendor(Tree(tmp_path), signer=signer)
    stacks.secure_boot(tree)
    # These signatures have the layout of RHEL 7, which gives the key's id. test_signing_keys.py has the later one.
    key_id = ("00" if signer == "Site key" else "5e") * 20
    tree.write("/proc/keys", f"0a1b2c3d I------ 1 perm 1f010000 0 0 asymmetri Site key: {key_id}: X509.rsa []")
    found = proof.problems(tree.host(), RELEASE, "mlnx_ofed")
    assert [problem in each for each in found] == ([True, True] if problem else [])


def test_what_a_new_core_would_break(tmp_path):
    more = {
        "extra/ko2iblnd.ko": {"imports": stacks.INBOX_CORE | {"kmalloc": 1}},
        "extra/unheard_of.ko": {"imports": {"ib_query_gone": 5}, "depends": "ib_core"},
        "extra/zfs.ko": {"imports": {"kmalloc": 1}},
    }
    modules = Modules(stacks.inbox(Tree(tmp_path / "host"), more).host(), RELEASE)
    kmod.install(tmp_path / "media", RELEASE, stacks.vendor_modules())
    core = symbols.core_of_directory(str(tmp_path / "media"))
    assert core == stacks.VENDOR_CORE
    assert {each["name"]: each["problems"] for each in symbols.consumers(modules, core, "doca")} == {
        "ko2iblnd": ["disagrees about the version of ib_register_client, rdma_connect"],
        "unheard_of": ["needs ib_query_gone, which the core lacks"],
    }
    assert all(each["problems"] for each in symbols.consumers(modules, None, "doca"))
    assert [each["problems"] for each in symbols.consumers(modules, None, "inbox")] == [None, None]


@pytest.mark.parametrize("headers", ["/usr/src/compat-rdma", "/usr/src/ofa_kernel", f"/usr/src/ofed-driver-{RELEASE}"])
def test_what_to_rebuild_against_on_ofed(tmp_path, headers):
    tree = Tree(tmp_path)
    tree.write(f"{headers}/Module.symvers", "")
    assert symbols.advice("ko2iblnd", "ofed", Modules(tree.host(), RELEASE)).endswith(f"--with-o2ib={headers}.")


def test_a_core_from_its_headers(tmp_path):
    (tmp_path / "Module.symvers").write_text(
        "0x00000021\trdma_connect\t/usr/src/ofa_kernel/core/rdma_cm\tEXPORT_SYMBOL\t\n0x1\tother\tnet/other\tEXPORT\n"
    )
    assert symbols.core_of_directory(str(tmp_path)) == {"rdma_connect": 0x21}


@pytest.mark.parametrize(
    ("ids", "driver"),
    [
        ("0x15b3 0x1003", "mlx4_ib"),
        ("0x15b3 0x673c", "mlx4_ib"),
        ("0x15b3 0x1011", "mlx5_ib"),
        ("0x15b3 0x1023", "mlx5_ib"),
        ("0x15b3 0x6278", "ib_mthca"),
        ("0x1077 0x7322", "ib_qib"),
        ("0x8086 0x1572", None),
    ],
)
def test_the_driver_of_a_card(ids, driver):
    assert names.rdma_driver(*ids.split()) == driver
