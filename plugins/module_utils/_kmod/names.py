# SPDX-License-Identifier: GPL-3.0-or-later
"""Which kernel modules are what. Names have underscores, as /proc/modules shows them."""

import re
from typing import Optional

# Origins: who built a module or a package. MLNX_OFED and DOCA-OFED ship the same driver.
INBOX, MELLANOX, OFED, MPSS = "inbox", "mellanox", "ofed", "mpss"
ORIGIN_OF_KIND = {"inbox": INBOX, "mlnx_ofed": MELLANOX, "doca": MELLANOX, "ofed": OFED}
TITLES = {"inbox": "the inbox stack", "mlnx_ofed": "MLNX_OFED", "doca": "DOCA-OFED", "ofed": "OpenFabrics OFED"}

# The modules whose symbols other products link against. Three of them merged into ib_core in Linux 4.7.
CORE = ("ib_core", "ib_uverbs", "ib_cm", "iw_cm", "rdma_cm", "ib_addr", "ib_mad", "ib_sa", "mlx_compat", "compat")
ACCESS = ("ib_umad", "rdma_ucm", "ib_ipoib")
DRIVERS = (
    "mlx5_ib",
    "mlx4_ib",
    "ib_mthca",
    "ib_qib",
    "ib_ipath",
    "hfi1",
    "irdma",
    "bnxt_re",
    "qedr",
    "efa",
    "rdma_rxe",
)
BUS_DRIVERS = ("mlx5_core", "mlx4_core", "mlx4_en")
STORAGE = ("rpcrdma", "xprtrdma", "svcrdma", "ib_iser", "ib_isert", "ib_srp", "ib_srpt", "nvme_rdma", "nvmet_rdma")
WATCHED = CORE + ACCESS + DRIVERS + BUS_DRIVERS + STORAGE
# The vendor's nvme_rdma comes with builds of these, which drive the host's own disks too.
NVME = ("nvme", "nvme_core", "nvme_fabrics")

# Other products' modules that are built against one RDMA core, and the product to rebuild.
CONSUMERS = {
    "ko2iblnd": "Lustre",
    "nvidia_peermem": "the NVIDIA GPU driver",
    "nv_peer_mem": "nv_peer_memory",
    "beegfs": "the BeeGFS client",
}

_PCI_IDS = (
    ("ib_mthca", r"15b3:(5a44|6278|6282|5e8c|6274)"),
    ("mlx4_ib", r"15b3:(6[37]..|100.|1010)"),
    ("mlx5_ib", r"15b3:(10[12].|a2d.)"),
    ("ib_qib", r"1077:7(220|322)|1fc1:0010"),
    ("hfi1", r"8086:24f[01]"),
)
_OF_A_STACK = re.compile(r"(ib|iw|rdma|mlx\w*|ibp|nvme|nvmet|rds|smc|vmw|opa)(_\w+)?$|ibscif$|rdmavt$|ocrdma$|siw$")


def of_a_stack(name: str) -> bool:
    """Whether a driver stack brings this module itself, so that it goes and comes with the stack."""
    return name in WATCHED or bool(_OF_A_STACK.match(name))


def rdma_driver(vendor: Optional[str], device_id: Optional[str]) -> Optional[str]:
    """The module that makes an RDMA device of a PCI function, from its ids as sysfs gives them."""
    ids = f"{vendor}:{device_id}".replace("0x", "")
    return next((name for name, pattern in _PCI_IDS if re.fullmatch(pattern, ids)), None)
