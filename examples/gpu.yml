---
# GPU nodes with eight compute rails and a storage adapter. The role gpudirect finds the rails beside the GPUs by itself,
# and they need no IPoIB. Install the GPU driver after the first run, and run again.
ib_nodes:
  children:
    ib_gpu:
    ib_subnet_managers:
  vars:
    ofed_stack: inbox  # With the open GPU driver that is enough for DMA-BUF. For nvidia-peermem, see doca.yml.
    ib_partitions:
      - {name: jobs, pkey: "0x0010", mtu: 4096, members: [ib_gpu], ipoib: false}
ib_gpu:
  hosts:
    gpu[001:032]:
  vars:
    # Differences are reported. To flash, add source and checksum, and run upgrade.yml with ib_adapter_allow_flash.
    ib_adapter_firmware:
      - {psid: MT_0000000838, version: 28.39.1002}
    ib_adapter_port_type: infiniband
    gpudirect_disable_acs: true
    gpudirect_partition: jobs
    ib_health_expect: {ports: 9}
    ipoib_interfaces:
      - {name: storage0, pci: "0000:29:00.0", network: 10.254.0.0/16, address_from: hostname}
ib_subnet_managers:
  hosts:
    sm[1:2]:
