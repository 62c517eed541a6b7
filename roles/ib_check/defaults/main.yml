---
ib_check_enabled:
ib_check_textfile_dir:
ib_check_interval: 60
ib_check_timeout: 20
ib_check_ask_manager: false
ib_check_slurm_path:
