---
- name: Find out what must go
  ibstack.infiniband._ib_stack:
    step: survey
    wanted: "{{ __ofed_plan.options }}"
  register: __ofed_survey

- name: List what goes
  ansible.builtin.debug:
    msg:
      change: "{{ __ofed_plan.steps[0] }}"
      versions: "{{ __ofed_plan.versions | join('; ') }}"
      remove: "{{ __ofed_survey.remove | join(' ') }}"
      remove too: "{{ __ofed_survey.bystanders | join(' ') }}"
      needs a reboot because: "{{ __ofed_survey.reboot | join('; ') }}"

- name: Put the media and keys on the host
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: stage
    rolespec_validate: false
  loop: "{{ __ofed_plan.stage }}"
  loop_control:
    loop_var: __ib_common_stage
    label: "{{ __ib_common_stage.dest | basename }}"

- name: Install
  when: not ansible_check_mode
  block:
    - name: Check the media, and get the build tools
      ibstack.infiniband._ib_stack:
        step: prepare
        wanted: "{{ __ofed_plan.options }}"
      register: __ofed_prepared

    - name: Name the build that this host needs
      ansible.builtin.set_fact:
        __ofed_build: "{{ (__ofed_plan.cache ~ '/' ~ __ofed_prepared.key) if __ofed_prepared.key else '' }}"
        __ofed_can_build: >-
          {{ (__ofed_plan.cache ~ '/' ~ __ofed_prepared.key)
             if __ofed_prepared.key and __ofed_prepared.can_build else '' }}

    # The first host with the signing key; else the first, which then says that it lacks the key.
    - name: Choose one host for each build  # noqa: run-once[task]
      ansible.builtin.set_fact:
        __ofed_builders: >-
          {{ dict(ansible_play_batch | map('extract', hostvars, '__ofed_build') | map('default', '')
                  | zip(ansible_play_batch) | list | reverse)
             | combine(dict(ansible_play_batch | map('extract', hostvars, '__ofed_can_build') | map('default', '')
                            | zip(ansible_play_batch) | list | reverse)) }}
      run_once: true

    - name: Install where nothing is to be waited for, building modules if need be
      ibstack.infiniband._ib_stack:
        step: install
        wanted: "{{ __ofed_plan.options }}"
      register: __ofed_first
      when: >-
        __ofed_build == ''
        or (__ofed_builders[__ofed_build] == inventory_hostname and (__ofed_build ~ '.sha256') is not file)

    # The checksum comes last, so a build that has one is whole.
    - name: Keep the build on the controller
      ansible.builtin.fetch:
        src: "{{ __ofed_first.build }}{{ item }}"
        dest: "{{ __ofed_build }}{{ item }}"
        flat: true
      loop: [.tar, .sha256]
      when: __ofed_first.build is defined

    - name: Install on the other hosts
      ansible.builtin.include_tasks: pass_on.yml
      when: __ofed_first is skipped

    - name: Leave the choice of builders
      ansible.builtin.set_fact:
        __ofed_build: ""
        __ofed_can_build: ""
