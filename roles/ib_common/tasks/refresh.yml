---
# After a change that may leave steps, such as one that waits for a reboot.
- name: Observe the host again
  ibstack.infiniband._ib_observe:
    roles: "{{ ib_common_roles }}"
    reuse: "{{ ansible_check_mode }}"

- name: Look at the cluster again  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: "{{ ib_common_roles }}"
  run_once: true

- name: Plan what is left  # noqa: var-naming[no-role-prefix]
  ibstack.infiniband._ib_plan:
    roles: "{{ ib_common_roles }}"
    stage: refresh
  register: __ib_plan
