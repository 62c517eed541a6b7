---
ib_accept_duration: 60
ib_accept_rate_share: 0.9
ib_accept_min_gbps:
ib_accept_peer_share: 0.9
ib_accept_spine_share: 1
ib_accept_max_latency: 10
ib_accept_latency_factor: 2
ib_accept_gpu: auto
ib_accept_devices: []
ib_accept_waive: []
ib_accept_ignore_processes: []
ib_accept_user: nobody
ib_accept_timeout: 30
ib_accept_port: 18515
