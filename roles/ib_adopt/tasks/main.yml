---
- name: Refuse to run with no directory  # noqa: run-once[task]
  ibstack.infiniband._ib_adopt:
    check: true
  run_once: true

- name: Observe all that the host has
  ibstack.infiniband._ib_observe:
    roles: [ipoib, opensm, lnet]
    survey: true

- name: Check the inventory as a whole  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: [ib_health]
  run_once: true

# Only a host whose node rules have run may survey.
- name: Run the node rules
  ibstack.infiniband._ib_plan:
    roles: [ib_health]

- name: Survey the fabric
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_fabric
    tasks_from: examine
    rolespec_validate: false
  vars:
    ib_fabric_traffic: false
    ib_fabric_interval: 0
    ib_fabric_snapshot: ""

- name: Write the inventory  # noqa: run-once[task]
  ibstack.infiniband._ib_adopt:
  run_once: true
