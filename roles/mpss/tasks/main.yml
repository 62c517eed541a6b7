---
- name: Install Intel MPSS and start the cards
  tags: [mpss]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [mpss]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __mpss_plan.steps | length > 0
