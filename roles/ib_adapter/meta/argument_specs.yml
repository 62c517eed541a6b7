---
argument_specs:
  main:
    short_description: Firmware, port types, parameters and virtual functions
    description:
      - Brings NVIDIA and Mellanox adapters to what the inventory declares. With none of its variables it does nothing.
      - A port is named by its PCI address, its RDMA device (C(mlx5_0), C(mlx4_0/2)), its interface, or C(all).
    options:
      ib_adapter_firmware:
        description:
          - One entry for each C(psid), with its C(version). A flash also needs C(source), a C(.bin) or a C(.zip) on the
            controller or at a URL, and its C(checksum). With C(remote_src) the path is on the host.
        type: raw
        default: []
      ib_adapter_allow_flash:
        description: Flash the cards that differ. Without it, they are only reported.
        type: raw
        default: false
      ib_adapter_allow_downgrade:
        description: Also flash a card that holds a newer version.
        type: raw
        default: false
      ib_adapter_port_type:
        description: C(infiniband) or C(ethernet), or a dictionary of them by port.
        type: raw
      ib_adapter_settings:
        description: Parameters of mstconfig and their values, for every InfiniBand card, or below the name of one.
        type: raw
        default: {}
      ib_adapter_vfs:
        description: The number of virtual functions on each InfiniBand port, or a dictionary by port. 0 takes them away.
        type: raw
      ib_adapter_allow_destroy_vfs:
        description: Change the number even though functions are in use. That destroys all of the port's.
        type: raw
        default: false
      ib_adapter_activation:
        description: How the cards load a change under C(ib_reboot). C(reboot), or C(reset) where that is safe.
        type: raw
        default: reboot
