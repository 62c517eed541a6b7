---
argument_specs:
  main:
    short_description: IP over InfiniBand interfaces
    description:
      - Writes the files of the host's network backend, applies them to the listed interfaces alone, and reads the result back from the kernel.
      - A change that fails is undone. An interface that leaves the list is removed.
    options:
      ipoib_interfaces:
        description:
          - A list of interfaces. Each has a C(name). Unset, nothing is removed.
          - "Addresses: C(address), or C(network) with C(address_from) and C(offset), or C(dhcp); C(address6) or C(network6); further C(addresses)."
          - "Routing and names: C(routes), C(rules), C(dns), C(dns_search) and C(zone)."
          - "Link: C(mode) and C(mtu). A child: C(pkey) with C(parent). A bond: C(members) and C(primary)."
          - "To give a port that name: C(guid), or C(pci) or C(adapter) with C(port)."
        type: raw
        default: []
      ipoib_backend:
        description: C(auto), C(ifcfg), C(ifupdown), C(netplan), C(networkd), C(networkmanager) or C(wicked).
        type: raw
        default: auto
      ipoib_allow_restart:
        description: Whether an interface that carries a mount, a job or open connections may go down for a change.
        type: raw
        default: false
      ipoib_exclusive:
        description: Whether the listed interfaces lose what they had before the role took them over and the inventory does not say.
        type: raw
        default: false
      ipoib_timeout:
        description:
          - Seconds that the settings, a DHCP lease included, may take to show in the kernel before the change is undone.
            Also how long a host waits to hear from Ansible after a change to the interface that Ansible connects over.
        type: raw
        default: 60
