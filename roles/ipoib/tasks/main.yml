---
- name: Configure IPoIB
  tags: [ipoib]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [ipoib]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __ipoib_plan.steps | length > 0
