---
galaxy_info:
  author: The ibstack maintainers
  description: GPUDirect RDMA, ACS, and the settings of NCCL and UCX.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
    - name: Ubuntu
    - name: EL
    - name: SLES
dependencies: []
