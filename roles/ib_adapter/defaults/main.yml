---
ib_adapter_firmware: []
ib_adapter_allow_flash: false
ib_adapter_allow_downgrade: false
ib_adapter_port_type:
ib_adapter_settings: {}
ib_adapter_vfs:
ib_adapter_allow_destroy_vfs: false
ib_adapter_activation: reboot
