---
- name: Put the tarball on the host  # noqa: var-naming[no-role-prefix]
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: stage
    rolespec_validate: false
  vars:
    __ib_common_stage: "{{ __mpss_plan.stage[0] }}"
  when: __mpss_plan.stage | length > 0

- name: Name the modules that this host may have to build
  ansible.builtin.set_fact:
    __mpss_build: "{{ __mpss_plan.build | expanduser }}"
    __mpss_keys: "{{ query('ansible.builtin.file', *__mpss_plan.gpg_keys) }}"

- name: Choose one host of each kind to go first  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __mpss_builders: >-
      {{ dict(ansible_play_batch | map('extract', hostvars, '__mpss_build') | map('default', '')
              | zip(ansible_play_batch) | list | reverse) }}
  run_once: true

- name: Install on that host, which builds modules if the tarball lacks its kernel
  ibstack.infiniband._ib_mpss_install:
    wanted: "{{ __mpss_plan.install }}"
    gpg_keys: "{{ __mpss_keys }}"
  register: __mpss_first
  when: __mpss_builders[__mpss_build] == inventory_hostname and (__mpss_build ~ '.sha256') is not file

# The checksum comes last, so a build that has one is whole.
- name: Keep its build on the controller
  ansible.builtin.fetch:
    src: "{{ __mpss_first.build }}{{ item }}"
    dest: "{{ __mpss_build }}{{ item }}"
    flat: true
  loop: [.tar, .sha256]
  when: __mpss_first.build | default(none) is not none

- name: Install on the other hosts
  when: __mpss_first is skipped
  vars:
    __mpss_passed: "{{ (__mpss_build ~ '.sha256') is file and not ansible_check_mode }}"
  block:
    - name: Make the directory for the build
      ansible.builtin.file:
        path: "{{ __mpss_plan.passed | dirname }}"
        state: directory
        mode: "0755"
      when: __mpss_passed

    - name: Pass the build on
      ansible.builtin.copy:
        src: "{{ __mpss_build }}.tar"
        dest: "{{ __mpss_plan.passed }}"
        mode: "0600"
      diff: false
      when: __mpss_passed

    - name: Install
      ibstack.infiniband._ib_mpss_install:
        wanted: "{{ __mpss_plan.install }}"
        gpg_keys: "{{ __mpss_keys }}"
        build: "{{ __mpss_plan.passed if __mpss_passed else omit }}"
        build_checksum: "{{ lookup('ansible.builtin.file', __mpss_build ~ '.sha256') if __mpss_passed else omit }}"

- name: Leave the choice of builders
  ansible.builtin.set_fact:
    __mpss_build: ""

- name: Confirm, and plan the rest
  ansible.builtin.import_tasks: confirm.yml
