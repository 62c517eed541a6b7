---
# These belong to the whole collection, so their prefix is the collection's.
ib_activate: true  # noqa: var-naming[no-role-prefix]
ib_reboot: false  # noqa: var-naming[no-role-prefix]
ib_kernel:  # noqa: var-naming[no-role-prefix]
ib_management_address:  # noqa: var-naming[no-role-prefix]
ib_changes_file:  # noqa: var-naming[no-role-prefix]
ib_partitions:  # noqa: var-naming[no-role-prefix]
ib_partitions_exclusive: false  # noqa: var-naming[no-role-prefix]
ib_port_guids: []  # noqa: var-naming[no-role-prefix]
ib_compatibility: []  # noqa: var-naming[no-role-prefix]
