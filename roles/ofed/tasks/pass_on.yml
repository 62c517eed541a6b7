---
- name: Stop if the modules were not built
  ansible.builtin.fail:
    msg: >-
      This host was not changed: {{ __ofed_builders[__ofed_build] }} was to build its kernel modules, and has failed.
      Fix that host, or leave it out with --limit.
  when: (__ofed_build ~ '.sha256') is not file

- name: Pass the build on
  ansible.builtin.copy:
    src: "{{ __ofed_build }}.tar"
    dest: "{{ __ofed_plan.work }}/build.tar"
    mode: "0600"
  diff: false

- name: Install with the modules that another host has built
  ibstack.infiniband._ib_stack:
    step: install
    wanted: "{{ __ofed_plan.options }}"
    build: "{{ __ofed_plan.work }}/build.tar"
    build_checksum: "{{ lookup('ansible.builtin.file', __ofed_build ~ '.sha256') }}"
