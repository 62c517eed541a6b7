# SPDX-License-Identifier: GPL-3.0-or-later
"""The kernel modules of an RDMA stack, and of programs that are built against one.

An ABI is any text, such as "inbox" or "MLNX_OFED-5.8-5.1.1.2": symbol versions agree if and only if it does.
"""

import zlib

from .elf import module

EXPORTS = {
    "mlx_compat": ["backport_dependency_symbol"],
    "ib_core": ["ib_register_client", "ib_unregister_client", "__ib_alloc_pd", "ib_dealloc_pd_user", "ib_destroy_qp"],
    "ib_uverbs": ["ib_umem_get", "ib_register_peer_memory_client"],
    "ib_cm": ["ib_create_cm_id"],
    "rdma_cm": ["rdma_connect", "rdma_create_qp", "rdma_resolve_addr"],
    "mlx5_core": ["mlx5_cmd_exec"],
    "mlx4_core": ["mlx4_register_interface"],
}
# name: (directory, the modules whose symbols it uses)
LAYOUT = {
    "ib_core": ("drivers/infiniband/core", []),
    "ib_uverbs": ("drivers/infiniband/core", ["ib_core"]),
    "ib_umad": ("drivers/infiniband/core", ["ib_core"]),
    "ib_cm": ("drivers/infiniband/core", ["ib_core"]),
    "rdma_cm": ("drivers/infiniband/core", ["ib_core", "ib_cm"]),
    "rdma_ucm": ("drivers/infiniband/core", ["ib_core", "rdma_cm"]),
    "ib_ipoib": ("drivers/infiniband/ulp/ipoib", ["ib_core", "ib_cm"]),
    "mlx5_core": ("drivers/net/ethernet/mellanox/mlx5/core", []),
    "mlx5_ib": ("drivers/infiniband/hw/mlx5", ["ib_core", "mlx5_core"]),
    "mlx4_core": ("drivers/net/ethernet/mellanox/mlx4", []),
    "mlx4_ib": ("drivers/infiniband/hw/mlx4", ["ib_core", "mlx4_core"]),
}
STORAGE = {
    "rpcrdma": "net/sunrpc/xprtrdma",
    "ib_srp": "drivers/infiniband/ulp/srp",
    "ib_iser": "drivers/infiniband/ulp/iser",
    "ib_isert": "drivers/infiniband/ulp/isert",
    "nvme-rdma": "drivers/nvme/host",
}


def crcs(abi, *providers):
    return {name: zlib.crc32(f"{abi} {name}".encode()) for module in providers for name in EXPORTS.get(module, [])}


def errata(kernel):
    """A later kernel of the RHEL family with the same kernel ABI. Any other two kernels differ in theirs."""
    return kernel.replace(".el", ".99.el")


def layout(kernel):
    """The version of the one symbol that stands for a kernel's ABI."""
    return zlib.crc32(kernel.replace(".99.el", ".el").encode())


def kernel_symbol(family, kernel):
    """The same as an RPM's dependency."""
    return f"{'ksym(default:' if family == 'suse' else 'kernel('}module_layout) = {layout(kernel):#010x}"


def consumer(name, kernel, abi, uses=("ib_core", "rdma_cm"), **info):
    """A module such as ko2iblnd, built against the stack with this ABI."""
    imports = {"module_layout": layout(kernel), **crcs(abi, *uses)}
    return module(name.replace("-", "_"), kernel, crcs(abi, name), imports, depends=",".join(uses), **info)


def stack(kernel, abi, compat=None, mlx4=True, **info):
    """{relative path: bytes} of a whole stack. `compat` names the vendor's shim, on which all its modules depend."""
    shim = [compat] if compat else []
    found = {f"compat/{name}.ko": consumer(name, kernel, abi, [], **info) for name in shim}
    for name, (directory, uses) in LAYOUT.items():
        if mlx4 or not name.startswith("mlx4"):
            found[f"{directory}/{name}.ko"] = consumer(name, kernel, abi, uses + shim, **info)
        elif name == "mlx4_ib":
            dummy = consumer(name, kernel, abi, shim, description="mlx4_ib dummy kernel module")
            found[f"{directory}/{name}.ko"] = dummy
    return found


def inbox(kernel):
    """{absolute path: bytes} of the distribution's own modules."""
    found = stack(kernel, "inbox", intree="Y")
    found.update({f"{directory}/{name}.ko": consumer(name, kernel, "inbox") for name, directory in STORAGE.items()})
    return {f"/lib/modules/{kernel}/kernel/{path}": data for path, data in found.items()}


def symvers(abi):
    """The text of Module.symvers."""
    return "".join(
        f"0x{crc:08x}\t{symbol}\t{LAYOUT.get(name, ('compat',))[0]}/{name}\tEXPORT_SYMBOL\t\n"
        for name in EXPORTS
        for symbol, crc in crcs(abi, name).items()
    )
