---
argument_specs:
  main:
    short_description: Partitions through UFM
    description:
      - With C(ufm_url) set, applies C(ib_partitions) through UFM's REST API, from the controller and once for the run.
      - Its variables are listed with the role C(ufm). The role C(opensm) then checks each host's key table.
