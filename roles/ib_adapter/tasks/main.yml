---
- name: Bring the adapters to what is declared
  tags: [ib_adapter]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [ib_adapter]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __ib_adapter_plan.steps | length > 0
