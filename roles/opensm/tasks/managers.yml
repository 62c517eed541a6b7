---
- name: Install opensm
  when: __opensm_plan.packages | length > 0
  block:
    - name: Install the packages, with no manager started by them
      ibstack.infiniband._ib_apply:
        role: opensm
        only_packages: true

    # Only now can the host say which opensm it has, and ask the fabric for other managers.
    - name: Observe the managers again
      ibstack.infiniband._ib_observe:
        roles: [opensm]
      when: not ansible_check_mode

    - name: Plan again
      ibstack.infiniband._ib_plan:
        roles: [opensm]
        stage: refresh
      when: not ansible_check_mode

- name: Check and write the files
  ibstack.infiniband._ib_opensm_config:
    files: "{{ __opensm_plan.files }}"
    links: "{{ __opensm_plan.links }}"
    memory: "{{ __opensm_plan.memory | default(omit) }}"
    main: "{{ __opensm_plan.main | default(omit) }}"
    secrets: "{{ __opensm_keys if __opensm_plan.memory is defined and __opensm_keys is mapping else {} }}"
    reload_units: "{{ __opensm_plan.live }}"
  vars:
    __opensm_keys: "{{ opensm_keys | from_yaml if opensm_keys is string else opensm_keys }}"
  when: __opensm_plan.configure and not __opensm_plan.retire

- name: Start new managers and update the standbys, one host at a time
  ibstack.infiniband._ib_opensm_service:
    turn: standbys
    instances: "{{ __opensm_plan.instances }}"
    stop: "{{ __opensm_plan.stop }}"
    service: "{{ __opensm_plan.service }}"
    timeout: "{{ __opensm_plan.timeout }}"
  throttle: 1
  register: __opensm_standbys
  when: __opensm_plan.instances | length > 0 or __opensm_plan.stop | length > 0

- name: Update the masters
  when: __opensm_standbys.left | default([]) | length > 0
  block:
    - name: Leave the master alone when another manager has failed
      ansible.builtin.fail:
        msg: >-
          The master was not restarted or reloaded, because {{ __opensm_failed | join(', ') }} failed in this run.
          Fix that, and run again.
      vars:
        __opensm_failed: >-
          {{ __opensm_plan.peers | intersect(ansible_play_hosts_all) | difference(ansible_play_hosts) }}
      when: __opensm_failed | length > 0

    - name: Update the masters, one host at a time
      ibstack.infiniband._ib_opensm_service:
        turn: masters
        instances: "{{ __opensm_standbys.left }}"
        stop: "{{ __opensm_plan.stop }}"
        service: "{{ __opensm_plan.service }}"
        timeout: "{{ __opensm_plan.timeout }}"
      throttle: 1

- name: Retire the managers of hosts that have left the group
  when: __opensm_plan.retire
  block:
    - name: Stop the managers, one host at a time
      ibstack.infiniband._ib_opensm_service:
        turn: retire
        instances: "{{ __opensm_plan.retiring }}"
        service: "{{ __opensm_plan.service }}"
        # UFM does not start beside another manager. A host that has failed is no longer in the batch.
        last_may_stop: "{{ __opensm_plan.ufm_hosts | intersect(ansible_play_batch) | length > 0 }}"
        timeout: "{{ __opensm_plan.timeout }}"
      throttle: 1
      when: __opensm_plan.retiring | length > 0

    - name: Remove their units
      ibstack.infiniband._ib_opensm_config:
        files: "{{ __opensm_plan.files }}"
        links: "{{ __opensm_plan.links }}"
        forget: true
        reload_units: "{{ __opensm_plan.live }}"
