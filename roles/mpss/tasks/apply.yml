---
- name: Install the packages
  ansible.builtin.include_tasks: install.yml
  when: __ib_plan.mpss.install is not none

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ __ib_plan.mpss.folders }}"

- name: Write the order of the services
  ansible.builtin.copy:
    dest: "{{ item.path }}"
    content: "{{ item.content }}"
    mode: "{{ item.mode }}"
  loop: "{{ __ib_plan.mpss.write }}"
  loop_control:
    label: "{{ item.path }}"

- name: Have systemd read it
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __ib_plan.mpss.reload

- name: Start the services at boot
  ansible.builtin.command:
    argv: "{{ __ib_plan.mpss.enable }}"
  changed_when: true
  when: __ib_plan.mpss.enable | length > 0 and not ansible_check_mode

- name: Make the key with which ofed-mic reaches the cards
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, rsa, -N, "", -C, "{{ __ib_plan.mpss.key_comment }}", -f, /root/.ssh/id_rsa]
    creates: /root/.ssh/id_rsa
  when: __ib_plan.mpss.ssh_key

- name: Bring the cards online
  ibstack.infiniband._ib_mpss_cards:
    step: "{{ __ib_plan.mpss.start.step }}"
    micctrl: "{{ __ib_plan.mpss.start.micctrl }}"
    timeout: "{{ __ib_plan.mpss.start.timeout }}"
  when: __ib_plan.mpss.start is not none

- name: Say what would be done
  ansible.builtin.debug:
    msg: "{{ __ib_plan.mpss.steps }}"
  changed_when: true
  when: ansible_check_mode

- name: Reboot into the new modules
  ansible.builtin.include_tasks: reboot.yml
  when: __ib_plan.mpss.reboot_now and not ansible_check_mode

- name: Verify
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: verify
    rolespec_validate: false
  vars:
    ib_common_roles: [mpss]
