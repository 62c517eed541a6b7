---
argument_specs:
  main:
    short_description: Save what ib_facts reads of each host
    description:
      - Saves one archive of what C(ib_facts) reads for each host. It changes nothing on any host.
    options:
      ib_capture_dir:
        description: The directory on the controller for the archives, each named after its host.
        type: raw
        default: ib-capture
      ib_capture_anonymize:
        description: Replace host names, addresses, GUIDs and serial numbers.
        type: raw
        default: true
