---
argument_specs:
  main:
    short_description: Write an inventory that describes a running cluster
    description:
      - Reads the hosts and surveys the fabric. It changes nothing on any host.
    options:
      ib_adopt_dir:
        description: The directory on the controller for C(hosts.yml) and C(cabling.json). It must be given.
        type: raw
