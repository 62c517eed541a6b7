---
- name: Summarize the cluster  # noqa: run-once[task]
  ibstack.infiniband._ib_summary:
  run_once: true
  register: __ib_fabric_summary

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
