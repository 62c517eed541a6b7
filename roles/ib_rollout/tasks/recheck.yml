---
# Before the change, and before each reboot, whichever role makes it. A job or a build takes long enough for somebody
# to resume the node, or for a standby to die.
- name: Check that the node is still drained and idle
  ibstack.infiniband._ib_slurm:
    step: wait
    names: ["{{ __ib_rollout_host.node }}"]
    path: "{{ __ib_rollout_plan.slurm.path }}"
    timeout: "{{ __ib_rollout_plan.slurm.timeout }}"
  register: __ib_rollout_jobs
  failed_when: __ib_rollout_jobs.busy | default(true)
  when: __ib_rollout_host.node != ""

- name: Check that the subnet can still spare this host
  ibstack.infiniband._ib_rollout_host:
    step: spare
  register: __ib_rollout_still_spare
  failed_when: not __ib_rollout_still_spare.spare | default(false)
