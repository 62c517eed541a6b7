---
- name: Install the packages that UFM needs, and open the firewall
  ibstack.infiniband._ib_apply:
    role: ufm

- name: Disable SELinux
  ansible.builtin.lineinfile:
    path: /etc/selinux/config
    regexp: ^\s*SELINUX=
    line: SELINUX=disabled
  when: __ufm_plan.selinux

- name: Check that the host may reboot
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: recheck
    rolespec_validate: false
  when: __ufm_plan.may_reboot

- name: Reboot without SELinux
  ansible.builtin.reboot:
  when: __ufm_plan.may_reboot

- name: Install UFM
  when: __ufm_plan.install
  block:
    - name: Put the media on the host
      ansible.builtin.include_role:
        name: ibstack.infiniband.ib_common
        tasks_from: stage
        rolespec_validate: false
      vars:
        __ib_common_stage: "{{ __ufm_plan.media }}"  # noqa: var-naming[no-role-prefix]

    - name: Run UFM's installer
      ibstack.infiniband._ib_ufm:
        steps: [install]
        media: "{{ __ufm_plan.media.dest }}"
        checksum: "{{ __ufm_plan.media.checksum or omit }}"

    - name: Read the new gv.cfg
      ibstack.infiniband._ib_plan:
        roles: [ufm]
        stage: refresh
        observe: true

- name: Install the licences
  ansible.builtin.copy:
    src: "{{ item.path }}"
    dest: "{{ __ufm_plan.license_directory }}/"
    mode: "0644"
    decrypt: false
  loop: "{{ __ufm_plan.licenses }}"
  diff: false

# One at a time: of two that share a subnet, the second must find the first.
- name: Configure and start UFM
  ibstack.infiniband._ib_ufm:
    steps: "{{ __ufm_plan.actions }}"
    settings: "{{ __ufm_plan.config }}"
    running: "{{ __ufm_plan.running }}"
    guid: "{{ __ufm_plan.guid or omit }}"
    timeout: "{{ __ufm_plan.timeout }}"
  throttle: 1
  register: __ufm_started
  when: __ufm_plan.actions | length > 0

- name: Show where the web interface is
  ansible.builtin.debug:
    msg: "UFM's web interface is at {{ __ufm_started.protocol }}://{{ __ufm_plan.location }}"
  when: "'wait' in __ufm_plan.actions and not ansible_check_mode"

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ufm]
    stage: verify
    observe: true
