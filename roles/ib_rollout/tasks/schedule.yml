---
- name: Look at the kernel, and at what an earlier run left
  ansible.builtin.import_tasks: look.yml

- name: Plan all of site.yml
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: preflight
    rolespec_validate: false

- name: Admit the hosts
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: admit
    rolespec_validate: false

- name: Ask Slurm about the host
  ibstack.infiniband._ib_slurm:
    step: query
    names: "{{ __ib_rollout_plan.slurm.names }}"
    path: "{{ __ib_rollout_plan.slurm.path }}"
  register: __ib_rollout_slurm
  when: __ib_rollout_plan.slurm is mapping

- name: Enlist the host
  ibstack.infiniband._ib_rollout:
    step: enlist
    work: "{{ __ib_common_admitted.work }}"
    slurm: "{{ __ib_rollout_slurm.node | default({}) }}"
  register: __ib_rollout_host

- name: See who is missing  # noqa: run-once[task]
  ibstack.infiniband._ib_rollout:
    step: roll_call
  register: __ib_rollout_roll
  run_once: true

- name: Ask Slurm about the missing hosts  # noqa: run-once[task]
  ibstack.infiniband._ib_slurm:
    step: list
    names: "{{ __ib_rollout_roll.witness.names }}"
    path: "{{ __ib_rollout_roll.witness.path }}"
  delegate_to: "{{ __ib_rollout_roll.witness.host | default(inventory_hostname) }}"
  register: __ib_rollout_drained
  run_once: true
  when: __ib_rollout_roll.witness is mapping

- name: Make the batches  # noqa: run-once[task]
  ibstack.infiniband._ib_rollout:
    step: schedule
    drained: "{{ __ib_rollout_drained.nodes | default([]) }}"
  register: __ib_rollout_run
  run_once: true
