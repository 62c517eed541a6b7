---
argument_specs:
  main:
    short_description: Find the faults that span hosts, prove the data path, and write the reports
    description:
      - Surveys each subnet from one host, compares the hosts, and prints one summary. It changes nothing on any host.
      - These variables hold for the whole run, and are read from its first host.
    options:
      ib_fabric_report_dir:
        type: str
        default: "ib-report"
        description: >-
          The directory on the controller for report.html, report.json, cabling.csv, Slurm's files and the node name
          map. Empty for no files.
      ib_fabric_file:
        type: raw
        default: []
        description: >-
          For report.yml, the saved output of ibnetdiscover, perhaps gzipped, or a list with one file for each
          subnet.
      ib_fabric_plan:
        type: raw
        default: []
        description: >-
          A file on the controller with the intended cabling, or a list of them: CSV, UFM's NDT or ibdiagnet's .topo.
      ib_fabric_pattern:
        type: bool
        default: true
        description: >-
          Report the rails, ports and uplinks that break the fabric's own pattern, where no plan covers them.
      ib_fabric_snapshot:
        type: str
        default: ""
        description: >-
          A file on the controller with the cabling to compare with: a snapshot, a report.json or ibnetdiscover
          output.
      ib_fabric_save_snapshot:
        type: bool
        default: false
        description: >-
          Save the present cabling as ib_fabric_snapshot, and do not compare. The old one is kept with .previous
          added.
      ib_fabric_survey:
        type: bool
        default: true
        description: >-
          Read the cables, subnet managers and error counters of each subnet. Turn it off where hosts may not, as in
          virtual machines. The node rules still ask each port's subnet manager.
      ib_fabric_source:
        type: raw
        default: auto
        description: >-
          Where the survey comes from: C(hosts), C(ufm), or with C(auto) from UFM when C(ufm_url) is set and no host
          can survey.
      ib_fabric_surveyors:
        type: raw
        default: []
        description: >-
          The hosts that may survey the fabric. By default any, subnet managers first.
      ib_fabric_interval:
        type: float
        default: 5
        description: >-
          Seconds between two readings of the fabric's error counters. If all are zero, they are read once.
      ib_fabric_timeout:
        type: float
        default: 300
        description: >-
          Seconds that the discovery of a subnet may take, and a scan of its counters for each 2,000 nodes.
      ib_fabric_traffic:
        type: bool
        default: false
        description: >-
          Prove the data path between pairs of hosts. It loads the links for a few seconds.
      ib_fabric_traffic_tests:
        type: raw
        default: ["ping", "pingpong", "bandwidth"]
        description: >-
          Some of ping (full MTU, over IPoIB), pingpong (ibv_ud_pingpong) and bandwidth (ib_write_bw).
      ib_fabric_traffic_devices:
        type: raw
        default: []
        description: >-
          The RDMA devices to test, RoCE ones too. By default every ACTIVE InfiniBand port.
      ib_fabric_traffic_user:
        type: str
        default: "nobody"
        description: >-
          The ordinary user that runs the tests.
      ib_fabric_traffic_timeout:
        type: float
        default: 20
        description: >-
          Seconds after which a test counts as hung and is stopped. At least 5.
      ib_fabric_traffic_port:
        type: int
        default: 18515
        description: >-
          The first TCP port on which the verbs tests meet. A host uses two for each of its ports, and more in a
          retest.
