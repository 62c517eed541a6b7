---
- name: Install Lustre's packages
  ibstack.infiniband._ib_packages:
    name: "{{ __ib_plan.lnet.packages }}"

- name: Plan again, now that ko2iblnd can be compared with the RDMA core
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [lnet]
