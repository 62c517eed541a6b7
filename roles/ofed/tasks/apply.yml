---
- name: Change the stack
  ansible.builtin.include_tasks: change.yml
  when: __ib_plan.ofed.change is not none

- name: Install the distribution's packages
  ibstack.infiniband._ib_packages:
    name: "{{ __ib_plan.ofed.packages }}"
  when: __ib_plan.ofed.packages | length > 0

- name: Make the folder for modules that load at boot
  ansible.builtin.file:
    path: "{{ item.path | dirname }}"
    state: directory
    mode: "0755"
  loop: "{{ __ib_plan.ofed.write }}"
  loop_control:
    label: "{{ item.path | dirname }}"

- name: Load the modules at boot
  ansible.builtin.copy:
    dest: "{{ item.path }}"
    content: "{{ item.content }}"
    mode: "{{ item.mode }}"
  loop: "{{ __ib_plan.ofed.write }}"
  loop_control:
    label: "{{ item.path }}"

# A package may have brought a unit that is not enabled, or have had udev load the modules.
- name: See what the packages have done
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [ofed]
  when: __ib_plan.ofed.packages | length > 0 and not ansible_check_mode

- name: Start the stack at boot, and load its modules now
  ansible.builtin.command:
    argv: "{{ item }}"
  environment:
    SYSTEMCTL_SKIP_SYSV: "1"
  loop: "{{ __ib_plan.ofed.commands }}"
  changed_when: true
  when: not ansible_check_mode

- name: Say what would run
  ansible.builtin.debug:
    msg: "{{ __ib_plan.ofed.commands | map('join', ' ') + ['reboot'] * (__ib_plan.ofed.reboot_now | int) }}"
  changed_when: true
  when: ansible_check_mode and (__ib_plan.ofed.commands | length > 0 or __ib_plan.ofed.reboot_now)

- name: Reboot into the new stack
  ansible.builtin.include_tasks: reboot.yml
  when: __ib_plan.ofed.reboot_now and not ansible_check_mode

- name: Verify
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: verify
    rolespec_validate: false
  vars:
    ib_common_roles: [ofed]

- name: Say that a reboot is due
  ansible.builtin.debug:
    msg: >-
      A reboot is due: {{ __ib_plan.ofed.reboot | join('; ') }}.
      Reboot the host, or run again with ib_reboot: true.
  when: __ib_plan.ofed.reboot | length > 0
