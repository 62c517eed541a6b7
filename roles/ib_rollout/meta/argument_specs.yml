---
argument_specs:
  main:
    short_description: Change the stack or the kernel of a live cluster
    description:
      - Drains, changes, checks and resumes hosts, a canary first and then batches that double.
      - Batches need a play of their own, so run the playbook C(ibstack.infiniband.upgrade), not the role.
    options:
      ib_rollout_kernel:
        description:
          - The kernel to install and boot, as C(uname -r) will print it.
            Unset, a host reboots into its boot loader's default if that is not the running kernel.
        type: raw
      ib_rollout_kernel_packages:
        description:
          - The packages that bring that kernel. Empty, they are the counterparts of the running kernel's.
            SUSE hosts need them named.
        type: raw
        default: []
      ib_rollout_canary:
        description: True on the hosts that go first. With none, one compute host does.
        type: raw
        default: false
      ib_rollout_max_batch:
        description: The size at which batches stop doubling, as a number or as a share of the hosts in the run.
        type: raw
        default: 25%
      ib_rollout_max_failures:
        description: The rollout stops when this many hosts have failed. The failure of a canary or a server always does.
        type: raw
        default: 1
      ib_rollout_scheduler:
        description: What drains a host, C(slurm), C(hooks) or C(none).
        type: raw
        default: slurm
      ib_rollout_scheduler_timeout:
        description: Seconds to wait for slurmctld to answer, and for slurmd to run again after the change.
        type: raw
        default: 300
      ib_rollout_slurm_node:
        description: The host's NodeName, if that is neither its name in the inventory nor its host name.
        type: raw
      ib_rollout_slurm_path:
        description: The directory of C(scontrol) and C(squeue), if it is not in root's PATH.
        type: raw
      ib_rollout_job_timeout:
        description: Seconds to wait for a host's jobs to end. No job is ever cancelled.
        type: raw
        default: 86400
      ib_rollout_hooks:
        description:
          - Task files on the controller, under the keys C(drain), C(wait), C(change), C(check), C(resume) and C(failed).
          - The scheduler C(hooks) needs C(drain), C(wait) and C(resume).
        type: raw
        default: {}
      ib_rollout_name:
        description:
          - A name for this rollout. Each host goes through a named rollout once, even if nothing else would change it.
            The C(change) hook needs one.
        type: raw
