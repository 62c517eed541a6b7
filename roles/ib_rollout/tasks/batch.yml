---
- name: Take the host through the rollout
  block:
    - name: Check that the subnet can spare this host
      ibstack.infiniband._ib_rollout_host:
        step: spare
      register: __ib_rollout_spare
      when: __ib_rollout_host.manager

    - name: Leave the last subnet manager alone
      ibstack.infiniband._ib_rollout:
        step: held
        reason: "{{ __ib_rollout_spare.reason }}"
      when: __ib_rollout_host.manager and not __ib_rollout_spare.spare

    - name: Upgrade the host
      ansible.builtin.include_tasks: host.yml
      when: not __ib_rollout_host.manager or __ib_rollout_spare.spare

  rescue:
    - name: Count the failure
      ibstack.infiniband._ib_rollout:
        step: failed
        task: "{{ ansible_failed_task.name | default('') }}"
        result: "{{ ansible_failed_result }}"
      register: __ib_rollout_failure

    # The host may be gone, and the batch must still reach its end.
    - name: Run the hook for a failure  # noqa: ignore-errors
      ignore_errors: true
      ignore_unreachable: true
      block:
        - name: Include the hook
          ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.failed }}"
          vars:
            ib_rollout_reason: "{{ __ib_rollout_failure.reason }}"
          when: "'failed' in __ib_rollout_host.hooks"

- name: Take stock of the batch  # noqa: run-once[task]
  ibstack.infiniband._ib_rollout:
    step: take_stock
  register: __ib_rollout_stock
  run_once: true

# Through another host, since a failed one may not answer.
- name: Give Slurm the reason for each failure  # noqa: run-once[task] ignore-errors
  ibstack.infiniband._ib_slurm:
    step: drain
    names: ["{{ item.node }}"]
    reason: "{{ item.reason }}"
    canary: "{{ item.canary }}"
    path: "{{ item.witness.path }}"
  delegate_to: "{{ item.witness.host | default(inventory_hostname) }}"
  loop: "{{ __ib_rollout_stock.drain }}"
  loop_control:
    label: "{{ item.node }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Stop the rollout
  ansible.builtin.meta: end_play
  when: __ib_rollout_stock.stop
