---
- name: Set up GPUDirect RDMA
  tags: [gpudirect]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [gpudirect]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __gpudirect_plan.steps | length > 0

    - name: Say what is left to do
      ansible.builtin.debug:
        msg: "{{ __gpudirect_plan.notices + __gpudirect_plan.reboot | map('regex_replace', '^', 'A reboot is due: ') | list }}"
      when: (__gpudirect_plan.notices + __gpudirect_plan.reboot) | length > 0

    - name: Fail a host on which it cannot work
      ansible.builtin.fail:
        msg: "{{ inventory_hostname }}: {{ __gpudirect_plan.problem }}"
      when: __gpudirect_plan.problem != "" and not __gpudirect_before_health | default(false)
