---
# After a change: fails if the role's plan still has steps.
- name: Observe the host again
  ibstack.infiniband._ib_observe:
    roles: "{{ ib_common_roles }}"
    reuse: "{{ ansible_check_mode }}"

- name: Look at the cluster again  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: "{{ ib_common_roles }}"
  run_once: true

- name: Check that nothing is left to do  # noqa: var-naming[no-role-prefix]
  ibstack.infiniband._ib_plan:
    roles: "{{ ib_common_roles }}"
    stage: verify
  register: __ib_plan
