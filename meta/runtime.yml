---
requires_ansible: ">=2.16.0"
plugin_routing:
  modules:
    ib_fabric_step: {redirect: ibstack.infiniband._ib_fabric_step}
    ib_fleet: {redirect: ibstack.infiniband._ib_fleet}
    ib_ipoib_apply: {redirect: ibstack.infiniband._ib_ipoib_apply}
    ib_mpss_cards: {redirect: ibstack.infiniband._ib_mpss_cards}
    ib_mpss_install: {redirect: ibstack.infiniband._ib_mpss_install}
    ib_observe: {redirect: ibstack.infiniband._ib_observe}
    ib_opensm_config: {redirect: ibstack.infiniband._ib_opensm_config}
    ib_opensm_service: {redirect: ibstack.infiniband._ib_opensm_service}
    ib_packages: {redirect: ibstack.infiniband._ib_packages}
    ib_plan: {redirect: ibstack.infiniband._ib_plan}
    ib_port_wait: {redirect: ibstack.infiniband._ib_port_wait}
    ib_rollout: {redirect: ibstack.infiniband._ib_rollout}
    ib_rollout_host: {redirect: ibstack.infiniband._ib_rollout_host}
    ib_slurm: {redirect: ibstack.infiniband._ib_slurm}
    ib_stack: {redirect: ibstack.infiniband._ib_stack}
    ib_summary: {redirect: ibstack.infiniband._ib_summary}
    ib_traffic: {redirect: ibstack.infiniband._ib_traffic}
    ib_ufm: {redirect: ibstack.infiniband._ib_ufm}
    ib_wait: {redirect: ibstack.infiniband._ib_wait}
  action:
    ib_fabric_step: {redirect: ibstack.infiniband._ib_fabric_step}
    ib_fleet: {redirect: ibstack.infiniband._ib_fleet}
    ib_ipoib_apply: {redirect: ibstack.infiniband._ib_ipoib_apply}
    ib_observe: {redirect: ibstack.infiniband._ib_observe}
    ib_plan: {redirect: ibstack.infiniband._ib_plan}
    ib_rollout: {redirect: ibstack.infiniband._ib_rollout}
    ib_summary: {redirect: ibstack.infiniband._ib_summary}
    ib_wait: {redirect: ibstack.infiniband._ib_wait}
  lookup:
    ib_schedule: {redirect: ibstack.infiniband._ib_schedule}
