---
ufm_source:
ufm_checksum:
ufm_remote_src: false
ufm_license: []
ufm_fabric_interface:
ufm_management_interface:
ufm_config: {}
ufm_packages:
ufm_disk_gb: 20
ufm_disable_selinux: false
ufm_open_firewall: false
ufm_start: true
ufm_allow_restart: false
ufm_ha_device:
ufm_ignore_checks: []
ufm_timeout: 600
ufm_url:
ufm_username:
ufm_password:
ufm_token:
ufm_validate_certs: true
ufm_ca_path:
ufm_api_timeout: 120
