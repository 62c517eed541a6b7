---
- name: Apply the partitions through UFM
  tags: [ufm_partitions]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [ufm_partitions]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __ufm_partitions_plan.steps | length > 0
