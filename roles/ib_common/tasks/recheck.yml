---
- name: Prove that the next kernel has the RDMA modules
  ibstack.infiniband.ib_stack_proof:
  when: __ib_common_reboots | default(true)

- name: Check that the rollout may still take the host down
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_rollout
    tasks_from: recheck
    rolespec_validate: false
  when: __ib_in_rollout | default(false)
