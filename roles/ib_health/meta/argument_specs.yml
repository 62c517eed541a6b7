---
argument_specs:
  main:
    short_description: Name the first broken layer of each port
    description:
      - Runs the node rules, asks the subnet manager whether it lives, and fails the host on an error.
      - It changes nothing and clears no counter.
    options:
      ib_health_expect:
        description:
          - C(ports) is how many InfiniBand ports must work, by default one. C(rate_gbps) and C(width) are the least
            that each must have.
          - A port that C(ipoib_interfaces), opensm or UFM uses is always expected.
        type: raw
        default: {}
      ib_health_wait:
        description:
          - The most seconds to wait for an expected port or interface that is not up yet. A healthy host never
            waits, and neither does C(doctor.yml).
        type: raw
        default: 60
      ib_health_interval:
        description:
          - The seconds over which error counters are watched, on a host where one has counted an error. 0 turns
            the watch off.
        type: raw
        default: 2
      ib_health_sosreport:
        description: For C(sosreport.yml) alone, an unpacked sosreport or a capture on the controller.
        type: str
