---
- name: Tune the host for RDMA
  tags: [rdma_tuning]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [rdma_tuning]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __rdma_tuning_plan.steps | length > 0
