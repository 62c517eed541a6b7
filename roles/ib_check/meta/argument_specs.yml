---
argument_specs:
  main:
    short_description: A node check for Slurm, NHC and Prometheus
    description:
      - Installs C(/usr/local/sbin/ibstack-check), which runs the doctor's node rules with no Ansible.
    options:
      ib_check_enabled:
        description: C(true) installs it and C(false) removes it. Unset, the host is left as it is.
        type: raw
      ib_check_textfile_dir:
        description: The directory of node_exporter's textfile collector. Unset, there is no timer.
        type: raw
      ib_check_interval:
        description: Seconds between two runs of the timer, at least 5.
        type: raw
        default: 60
      ib_check_timeout:
        description: Seconds after which a run gives up, at most 30.
        type: raw
        default: 20
      ib_check_ask_manager:
        description: Query the subnet manager on every run. When it dies, Slurm then drains every node.
        type: raw
        default: false
      ib_check_slurm_path:
        description: The directory of C(scontrol), if it is not a system directory.
        type: raw
