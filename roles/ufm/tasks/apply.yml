---
- name: Install the packages that UFM needs
  ibstack.infiniband._ib_packages:
    name: "{{ __ib_plan.ufm.packages }}"
  when: __ib_plan.ufm.packages | length > 0

- name: Open the firewall for the web interface
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ __ib_plan.ufm.firewall }}"
  changed_when: true
  when: not ansible_check_mode

- name: Say how the firewall would change
  ansible.builtin.debug:
    msg: "{{ __ib_plan.ufm.firewall | map('join', ' ') }}"
  changed_when: true
  when: ansible_check_mode and __ib_plan.ufm.firewall | length > 0

- name: Disable SELinux
  ansible.builtin.lineinfile:
    path: /etc/selinux/config
    regexp: ^\s*SELINUX=
    line: SELINUX=disabled
  when: __ib_plan.ufm.selinux

- name: Prove that the next kernel has the RDMA modules
  ibstack.infiniband.ib_stack_proof:
  when: __ib_plan.ufm.may_reboot

- name: Check that the rollout may still take the host down
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_rollout
    tasks_from: recheck
    rolespec_validate: false
  when: __ib_plan.ufm.may_reboot and __ib_in_rollout | default(false)

- name: Reboot without SELinux
  ansible.builtin.reboot:
  when: __ib_plan.ufm.may_reboot

- name: Install UFM
  when: __ib_plan.ufm.install
  block:
    - name: Put the media on the host
      ansible.builtin.include_role:
        name: ibstack.infiniband.ofed
        tasks_from: stage
        rolespec_validate: false
      vars:
        __ofed_stage: "{{ __ib_plan.ufm.media }}"  # noqa: var-naming[no-role-prefix]

    - name: Run UFM's installer
      ibstack.infiniband._ib_ufm:
        steps: [install]
        media: "{{ __ib_plan.ufm.media.dest }}"
        checksum: "{{ __ib_plan.ufm.media.checksum or omit }}"

    # An include, since a skipped task would register over the plan.
    - name: Read the new gv.cfg
      ansible.builtin.include_role:
        name: ibstack.infiniband.ib_common
        tasks_from: refresh
        rolespec_validate: false
      vars:
        ib_common_roles: [ufm]

- name: Install the licences
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest | dirname }}/"
    mode: "0644"
    decrypt: false
  loop: "{{ __ib_plan.ufm.licenses }}"
  diff: false

# One at a time: of two that share a subnet, the second must find the first.
- name: Configure and start UFM
  ibstack.infiniband._ib_ufm:
    steps: "{{ __ib_plan.ufm.actions }}"
    settings: "{{ __ib_plan.ufm.config }}"
    running: "{{ __ib_plan.ufm.running }}"
    guid: "{{ __ib_plan.ufm.guid or omit }}"
    timeout: "{{ __ib_plan.ufm.timeout }}"
  throttle: 1
  register: __ufm_started
  when: __ib_plan.ufm.actions | length > 0

- name: Show where the web interface is
  ansible.builtin.debug:
    msg: "UFM's web interface is at {{ __ufm_started.protocol }}://{{ __ib_plan.ufm.location }}"
  when: "'wait' in __ib_plan.ufm.actions and not ansible_check_mode"

- name: Verify
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: verify
    rolespec_validate: false
  vars:
    ib_common_roles: [ufm]
