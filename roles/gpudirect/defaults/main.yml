---
gpudirect_method: auto
gpudirect_disable_acs: false
gpudirect_libraries: [nccl, ucx]
gpudirect_rails: []
gpudirect_partition:
