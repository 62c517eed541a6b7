---
argument_specs:
  main:
    short_description: Sign off a new or repaired cluster
    description:
      - Runs the doctor, loads every rail of every host at once with perftest, and passes or fails each host.
      - These variables hold for the whole run, and are read from its first host.
    options:
      ib_accept_duration:
        type: int
        default: 60
        description: >-
          Seconds of load in each of the two rounds, at least 4. A retest takes at most 20.
      ib_accept_rate_share:
        type: float
        default: 0.9
        description: >-
          The share of its links' data rate that a pair must get.
      ib_accept_min_gbps:
        type: raw
        description: >-
          The Gb/s that a pair must get, in place of ib_accept_rate_share.
      ib_accept_peer_share:
        type: float
        default: 0.9
        description: >-
          The share of the median of its like that a pair must get.
      ib_accept_spine_share:
        type: float
        default: 1
        description: >-
          The share of the bandwidth that is due across the spines. Lower it for oversubscription above the leaves, or
          for routes that collide.
      ib_accept_max_latency:
        type: float
        default: 10
        description: >-
          The most microseconds that ib_write_lat may give.
      ib_accept_latency_factor:
        type: float
        default: 2
        description: >-
          How many times the median of its like a pair's latency may be.
      ib_accept_gpu:
        type: raw
        default: "auto"
        description: >-
          Use GPU memory where it can be had (auto), fail a host with GPUs where it cannot (true), or never use it
          (false).
      ib_accept_devices:
        type: raw
        default: []
        description: >-
          The RDMA devices that every host must have and pass, RoCE ones too. By default every InfiniBand port in use.
      ib_accept_waive:
        type: raw
        default: []
        description: >-
          The ids of warnings that do not stand in the way. An error cannot be waived.
      ib_accept_ignore_processes:
        type: raw
        default: []
        description: >-
          The names of programs that may have an adapter open, such as a file system's daemon.
      ib_accept_user:
        type: str
        default: "nobody"
        description: >-
          The ordinary user that runs perftest.
      ib_accept_timeout:
        type: float
        default: 30
        description: >-
          Seconds beyond its test after which a program counts as hung and is killed. At least 5.
      ib_accept_port:
        type: int
        default: 18515
        description: >-
          The first TCP port on which perftest meets. A host takes two free ones for each of its ports.
