---
- name: Drain the node in Slurm
  ibstack.infiniband._ib_slurm:
    step: drain
    names: ["{{ __ib_rollout_host.node }}"]
    reason: upgrade begun and not finished
    canary: "{{ inventory_hostname in __ib_rollout_run.canaries }}"
    path: "{{ __ib_rollout_plan.slurm.path }}"
    timeout: "{{ __ib_rollout_plan.slurm.timeout }}"
  when: __ib_rollout_host.node != ""

- name: Run the hook that drains
  ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.drain }}"
  when: "'drain' in __ib_rollout_host.hooks"

# In short rounds, so that no ssh session is silent for hours.
- name: Wait for the node's jobs
  ibstack.infiniband._ib_slurm:
    step: wait
    names: ["{{ __ib_rollout_host.node }}"]
    path: "{{ __ib_rollout_plan.slurm.path }}"
    timeout: "{{ __ib_rollout_plan.slurm.timeout }}"
    seconds: "{{ __ib_rollout_plan.slurm.round }}"
  register: __ib_rollout_jobs
  until: not __ib_rollout_jobs.busy | default(false)
  retries: "{{ __ib_rollout_plan.slurm.retries | default(1) }}"
  delay: 0
  when: __ib_rollout_host.node != ""

- name: Run the hook that waits
  ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.wait }}"
  when: "'wait' in __ib_rollout_host.hooks"

# The host has waited for the slowest job of its batch, which may have taken hours.
- name: Check again
  ansible.builtin.import_tasks: recheck.yml
