---
- name: Install opensm
  when: __ib_plan.opensm.packages | length > 0
  block:
    - name: Keep Debian's package from starting a manager on every port
      ansible.builtin.lineinfile:
        path: /etc/default/opensm
        regexp: ^\s*PORTS=
        line: PORTS=NONE
        create: true
        mode: "0644"
      when: __ib_plan.opensm.debian

    - name: Install the packages
      ibstack.infiniband._ib_packages:
        name: "{{ __ib_plan.opensm.packages }}"

    # Only now can the host say which opensm it has, and ask the fabric for other managers.
    # An include, since a skipped task would register over the plan.
    - name: Plan again
      ansible.builtin.include_role:
        name: ibstack.infiniband.ib_common
        tasks_from: refresh
        rolespec_validate: false
      vars:
        ib_common_roles: [opensm]

- name: Check and write the files
  ibstack.infiniband._ib_opensm_config:
    files: "{{ __ib_plan.opensm.files }}"
    links: "{{ __ib_plan.opensm.links }}"
    memory: "{{ __ib_plan.opensm.memory | default(omit) }}"
    main: "{{ __ib_plan.opensm.main | default(omit) }}"
    secrets: "{{ opensm_keys if __ib_plan.opensm.memory is defined and opensm_keys is mapping else {} }}"
    reload_units: "{{ __ib_plan.opensm.live }}"
  when: __ib_plan.opensm.configure and not __ib_plan.opensm.retire

- name: Start new managers and update the standbys, one host at a time
  ibstack.infiniband._ib_opensm_service:
    turn: standbys
    instances: "{{ __ib_plan.opensm.instances }}"
    stop: "{{ __ib_plan.opensm.stop }}"
    service: "{{ __ib_plan.opensm.service }}"
    timeout: "{{ __ib_plan.opensm.timeout }}"
  throttle: 1
  register: __opensm_standbys
  when: __ib_plan.opensm.instances | length > 0 or __ib_plan.opensm.stop | length > 0

- name: Update the masters
  when: __opensm_standbys.left | default([]) | length > 0
  block:
    - name: Leave the master alone when another manager has failed
      ansible.builtin.fail:
        msg: >-
          The master was not restarted or reloaded, because {{ __opensm_failed | join(', ') }} failed in this run.
          Mend that, and run again.
      vars:
        __opensm_failed: >-
          {{ __ib_plan.opensm.peers | intersect(ansible_play_hosts_all) | difference(ansible_play_hosts) }}
      when: __opensm_failed | length > 0

    - name: Update the masters, one host at a time
      ibstack.infiniband._ib_opensm_service:
        turn: masters
        instances: "{{ __opensm_standbys.left }}"
        stop: "{{ __ib_plan.opensm.stop }}"
        service: "{{ __ib_plan.opensm.service }}"
        timeout: "{{ __ib_plan.opensm.timeout }}"
      throttle: 1

- name: Retire the managers of hosts that have left the group
  when: __ib_plan.opensm.retire
  block:
    - name: Stop the managers, one host at a time
      ibstack.infiniband._ib_opensm_service:
        turn: retire
        instances: "{{ __ib_plan.opensm.retiring }}"
        service: "{{ __ib_plan.opensm.service }}"
        # UFM does not start beside another manager. A host that has failed is no longer in the batch.
        last_may_stop: "{{ __ib_plan.opensm.ufm_hosts | intersect(ansible_play_batch) | length > 0 }}"
        timeout: "{{ __ib_plan.opensm.timeout }}"
      throttle: 1
      when: __ib_plan.opensm.retiring | length > 0

    - name: Remove their units
      ibstack.infiniband._ib_opensm_config:
        files: "{{ __ib_plan.opensm.files }}"
        links: "{{ __ib_plan.opensm.links }}"
        forget: true
        reload_units: "{{ __ib_plan.opensm.live }}"
