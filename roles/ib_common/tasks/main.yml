---
# Plans ib_common_roles. A role reads its plan through its vars/main.yml.
- name: Observe the host
  ibstack.infiniband._ib_observe:
    roles: "{{ ib_common_roles }}"
    # Only our own playbooks know that no other task has changed the host since it was last observed.
    reuse: "{{ __ib_reuse | default(false) }}"

- name: Check the inventory as a whole  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: "{{ ib_common_roles }}"
  run_once: true

- name: Plan
  ibstack.infiniband._ib_plan:
    roles: "{{ ib_common_roles }}"
