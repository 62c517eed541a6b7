---
argument_specs:
  main:
    short_description: The variables that all roles share
    description:
      - Internal. The other roles import it to observe a host and to plan.
    options:
      ib_activate:
        description:
          - False installs packages and writes files, but needs no adapter and touches nothing live.
            It is for images, chroots and containers.
        type: bool
        default: true
      ib_reboot:
        description: Whether a host that needs a reboot gets one. Otherwise the summary says that it is due.
        type: bool
        default: false
      ib_kernel:
        description: The kernel to install drivers for, as C(uname -r) would print it. By default the one that boots next.
        type: str
      ib_management_address:
        description:
          - The host's address on the management network. IPoIB addresses take their host bits from it, and a driver
            change keeps the path to it alive. By default C(ansible_host), if that is an address.
        type: str
      ib_changes_file:
        description:
          - A file on the controller in which C(site.yml) saves what it changed as JSON, or under C(--check) what it
            would change. It is read from the first host.
        type: path
      ib_partitions:
        description:
          - Partitions, for the subnet managers and the hosts alike, each with C(name), C(pkey), C(mtu) and C(members).
            Unset, an existing C(partitions.conf) is left alone. C(docs/partitions.md) has every key.
        type: raw
      ib_partitions_exclusive:
        description: Whether the managers lose the partitions, members and flags that they had before and that C(ib_partitions) does not give.
        type: raw
        default: false
      ib_port_guids:
        description: The host's port GUIDs, so that it keeps its partitions even if it has never been reachable.
        type: raw
        default: []
      ib_compatibility:
        description: The site's own rows of versions that were tested together or do not work. C(docs/versions.md) has the keys.
        type: raw
        default: []
