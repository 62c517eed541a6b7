---
argument_specs:
  main:
    short_description: Subnet managers and partitions
    description:
      - Runs opensm on the hosts of C(ib_subnet_managers) and nowhere else, and writes C(ib_partitions) for it.
      - Run it on all InfiniBand hosts in one play, with no C(serial). The others check their ports and key tables.
    options:
      opensm_ports:
        description:
          - The ports that get a manager, one for each subnet. Each is a port GUID, C(mlx5_0/1), an adapter,
            an interface or C(all), or a dictionary of C(port), C(subnet_prefix) and C(options).
          - Empty, a host keeps the ports that it has managers on. A new host takes the port of its first IPoIB
            interface, else the first with a link.
        type: raw
        default: []
      opensm_priority:
        description:
          - 0 to 15, and the highest is master. Unset, a manager keeps its number, also an inherited one. The first managers get 14, 13 and
            so on, in order of name, and a later one the next free number below them.
        type: raw
      opensm_other_manager:
        description:
          - What to do when the master is a manager that the inventory does not know.
            C(refuse) starts nothing, C(standby) starts below it, and C(displace) takes over.
        type: raw
        default: refuse
      opensm_allow_restart:
        description:
          - Whether a running manager that the role did not start may be restarted when no standby can take over.
            With C(true) it moves under the role's units even if nothing else is to change.
        type: raw
        default: false
      opensm_routing_engine:
        description: Routing engines, tried in order. opensm falls back to C(minhop) unless the last is C(no_fallback).
        type: raw
      opensm_root_guids:
        description: The GUIDs of the root switches, for C(updn) and C(ftree).
        type: raw
        default: []
      opensm_qos:
        description: Whether opensm sets up quality of service. C(opensm_qos_policy) turns it on.
        type: raw
      opensm_qos_policy:
        description: The content of C(qos-policy.conf).
        type: raw
      opensm_keys:
        description: C(sm_key), C(sa_key), C(m_key) and other keys, as 64-bit numbers. They appear in no output.
        type: raw
        default: {}
      opensm_options:
        description: Any other option of C(opensm.conf), by name.
        type: raw
        default: {}
      opensm_forget_hosts:
        description: Hosts that have left the inventory for good, to be dropped from partitions and from the managers.
        type: raw
        default: []
      opensm_timeout:
        description: Seconds that a manager gets to bring its subnet up, and then the hosts' ports to follow.
        type: raw
        default: 180
