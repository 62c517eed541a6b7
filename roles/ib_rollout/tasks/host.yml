---
# Written first and cleared last, so that a run that is killed anywhere between is taken up again.
- name: Note on the host that its upgrade has begun
  ibstack.infiniband._ib_rollout_host:
    step: begin
    canary: "{{ inventory_hostname in __ib_rollout_run.canaries }}"
    controller: "{{ __ib_rollout_host.controller }}"

- name: Drain
  ansible.builtin.import_tasks: drain.yml

- name: Change
  ansible.builtin.import_tasks: change.yml

- name: Run the doctor
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_health
    tasks_from: settle
    rolespec_validate: false

- name: Pass the doctor
  ansible.builtin.fail:
    msg: "{{ __ib_rollout_health.errors | join('\n') or __ib_rollout_health.unchecked }}"
  when: __ib_rollout_health.errors | length > 0 or not __ib_rollout_health.checked

- name: Run the hook that checks
  ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.check }}"
  when: "'check' in __ib_rollout_host.hooks"

- name: Wait for slurmctld
  ibstack.infiniband._ib_slurm:
    step: controller
    path: "{{ __ib_rollout_plan.slurm.path }}"
    timeout: "{{ __ib_rollout_plan.slurm.timeout }}"
  when: __ib_rollout_host.controller

- name: Run the hook that resumes
  ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.resume }}"
  when: "'resume' in __ib_rollout_host.hooks"

- name: Resume the node in Slurm
  ibstack.infiniband._ib_slurm:
    step: resume
    names: ["{{ __ib_rollout_host.node }}"]
    path: "{{ __ib_rollout_plan.slurm.path }}"
    timeout: "{{ __ib_rollout_plan.slurm.timeout }}"
  register: __ib_rollout_resumed
  when: __ib_rollout_host.node != ""

- name: Note on the host that it is done
  ibstack.infiniband._ib_rollout_host:
    step: finish
    name: "{{ __ib_rollout_plan.name }}"

- name: Count the success
  ibstack.infiniband._ib_rollout:
    step: done
    slurm: "{{ __ib_rollout_resumed.node | default({}) }}"
