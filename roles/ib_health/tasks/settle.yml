---
# Leaves the findings in __ib_health_plan and fails no host, for playbooks that end with the summary.
- name: Observe and judge
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    rolespec_validate: false
  vars:
    ib_common_roles: [ib_health]

- name: Give the ports time
  ansible.builtin.include_tasks: apply.yml
  when: __ib_health_plan.wait is mapping
