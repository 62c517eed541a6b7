---
- name: Install the packages
  ansible.builtin.include_tasks: install.yml
  when: __mpss_plan.install is not none

- name: Order and enable the services, and make the key that reaches the cards
  ibstack.infiniband._ib_apply:
    role: mpss

- name: Bring the cards online
  ibstack.infiniband._ib_mpss_cards:
    step: "{{ __mpss_plan.start.step }}"
    micctrl: "{{ __mpss_plan.start.micctrl }}"
    timeout: "{{ __mpss_plan.start.timeout }}"
  when: __mpss_plan.start is not none

- name: Say what would be done
  ansible.builtin.debug:
    msg: "{{ __mpss_plan.steps }}"
  changed_when: true
  when: ansible_check_mode

- name: Reboot into the new modules
  ansible.builtin.include_tasks: reboot.yml
  when: __mpss_plan.reboot_now and not ansible_check_mode

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [mpss]
    stage: verify
    observe: true
