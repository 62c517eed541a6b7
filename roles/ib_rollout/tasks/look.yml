---
- name: Observe and plan
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    rolespec_validate: false
  vars:
    ib_common_roles: [ib_rollout]
