---
- name: Summarize the cluster  # noqa: run-once[task]
  ibstack.infiniband._ib_summary:
  run_once: true
  register: __ib_fabric_summary

# Even a skipped task costs a process for each host.
- name: End site.yml here if no host has errors
  ansible.builtin.meta: end_play
  when: __ib_site is defined and __ib_fabric_summary.failing | length == 0

- name: Fail on errors
  block:
    - name: Fail the hosts that have errors
      ansible.builtin.fail:
        msg: "{{ __ib_fabric_summary.failing[inventory_hostname] }}"
      when: inventory_hostname in __ib_fabric_summary.failing
  always:
    - name: Print the summary below their messages  # noqa: run-once[task]
      ibstack.infiniband._ib_summary:
        print: true
      run_once: true
      when: __ib_fabric_summary.failing | length > 0
