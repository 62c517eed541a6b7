---
opensm_ports: []
opensm_priority:
opensm_other_manager: refuse
opensm_allow_restart: false
opensm_routing_engine:
opensm_root_guids: []
opensm_qos:
opensm_qos_policy:
opensm_keys: {}
opensm_options: {}
opensm_forget_hosts: []
opensm_timeout: 180
