---
- name: Wait for the ports and interfaces that are not up yet
  ibstack.infiniband._ib_wait:
    devices: "{{ __ib_plan.ib_health.wait.devices }}"
    count: "{{ __ib_plan.ib_health.wait.count }}"
    ports: "{{ __ib_plan.ib_health.wait.ports }}"
    interfaces: "{{ __ib_plan.ib_health.wait.interfaces }}"
    timeout: "{{ __ib_plan.ib_health.wait.timeout }}"

- name: Judge again
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [ib_health]
