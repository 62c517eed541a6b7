---
- name: Confirm that the host can still be reached
  ibstack.infiniband._ib_mpss_cards:
    step: confirm

- name: See what is left to do
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [mpss]
