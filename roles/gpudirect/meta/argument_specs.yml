---
argument_specs:
  main:
    short_description: GPUDirect RDMA
    description:
      - Lets the adapters of the hosts of C(ib_gpu) reach GPU memory, and tells NCCL and UCX the compute rails.
        It installs no GPU driver.
    options:
      gpudirect_method:
        description: C(peermem), C(dmabuf), or C(auto) for the first of these that works.
        type: raw
        default: auto
      gpudirect_disable_acs:
        description: Turn ACS off on the bridges between each GPU and its rail, now and at boot.
        type: raw
        default: false
      gpudirect_libraries:
        description: Whose settings to write.
        type: raw
        default: [nccl, ucx]
      gpudirect_rails:
        description: The compute rails, as C(mlx5_0) or C(mlx5_0:1). By default the PCI topology tells.
        type: raw
        default: []
      gpudirect_partition:
        description: The partition for jobs, as a name in C(ib_partitions) or a key.
        type: raw
