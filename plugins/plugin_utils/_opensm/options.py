# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of opensm.conf: how each is spelt, and which of them a running opensm takes up."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._opensm import conf
from .._core import values
from .._core.published import Pairs
from .._core.values import Invalid

ENGINES = ("minhop", "updn", "dnup", "file", "ftree", "lash", "dor", "torus-2QoS", "nue", "dfsssp", "sssp")
# In NVIDIA's build only.
VENDOR_ENGINES = ("ar_updn", "ar_ftree", "ar_torus", "ar_dor", "ar_minhop", "dfp", "dfp2", "chain", "pqft", "kdor-hc")

# Option to what sets it.
RESERVED = {
    "guid": "Use opensm_ports",
    "sm_priority": "Use opensm_priority",
    "log_file": "Leave it out: each manager writes /var/log/opensm.<guid>.log",
    "daemon": "Leave it out: systemd runs the manager",
}
# The role reads the log to see a sweep end.
BASE = {"force_log_flush": "TRUE", "log_max_size": "1024"}

# In NVIDIA's build only, where it is 14 unless set.
AS_MASTER = "master_sm_priority"

# From the table of options in opensm's osm_subnet.c. An option that is not listed here needs a restart.
_LIVE_FLAGS = """
    m_key_lookup reassign_lids ignore_other_sm disable_multicast use_mfttop force_heavy_sweep port_profile_switch_nodes
    sweep_on_trap connect_roots force_log_flush accum_log_file no_partition_enforcement keep_pkey_indexes qos
    suppress_sl2vl_mad_status_errors port_shifting sa_db_dump do_mesh_analysis exit_on_fatal honor_guid2lid_file
    sm_inactive babbling_port_policy drop_event_subscriptions ipoib_mcgroup_creation_validation mcgroup_join_validation
    use_original_extended_sa_rates_only use_optimized_slvl fsync_high_avail_files congestion_control enable_quirks
    no_clients_rereg consolidate_ipv6_snm_req quasi_ftree_indexing
"""
_LIVE_VALUES = """
    m_key sm_key sa_key m_key_lease_period m_key_protection_level sweep_interval max_wire_smps max_wire_smps2
    max_smps_timeout max_msg_fifo_timeout sm_priority max_op_vls force_link_speed force_link_speed_ext force_link_width
    fdr10 subnet_timeout packet_life_time vl_stall_count leaf_vl_stall_count head_of_queue_lifetime
    leaf_head_of_queue_lifetime local_phy_errors_threshold overrun_errors_threshold sminfo_polling_timeout
    polling_retry_number log_max_size log_flags part_enforce sm_assigned_guid scatter_ports torus_config max_rate_enum
    lash_start_vl sm_sl nue_max_num_vls log_prefix
"""
_RESTART_FLAGS = """
    lmc_esp0 single_thread avoid_throttled_links use_ucast_cache allow_both_pkeys guid_routing_order_no_scatter perfmgr
    perfmgr_redir perfmgr_ignore_cas perfmgr_rm_nodes perfmgr_log_errors perfmgr_query_cpi perfmgr_xmit_wait_log
    nue_include_switches
"""
LIVE = frozenset((_LIVE_FLAGS + _LIVE_VALUES).split())
FLAGS = frozenset((_LIVE_FLAGS + _RESTART_FLAGS).split())
# opensm reads these, but leaves them out of the file that it creates.
UNLISTED = ("dimn_ports_file", "max_rate_enum")
LONGEST_LINE = 1000

_QOS = re.compile(r"qos_((ca|sw0|swe|rtr)_)?(max_vls|high_limit|vlarb_high|vlarb_low|sl2vl)")
_PER_LEVEL = re.compile(r"cc_ca_cong_setting_(ccti_timer|ccti_increase|trigger_threshold|ccti_min)")


def engines(value: Any) -> list[str]:
    found = values.list_of(values.choice(*ENGINES, *VENDOR_ENGINES, "no_fallback"))(value)
    if found == ["no_fallback"]:
        raise Invalid("it names no engine", "Put an engine before no_fallback")
    return found


def lines(name: str, value: Any) -> Pairs:
    """One free-form option as lines of opensm.conf."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise Invalid("that is not the name of an option", "Use a name from `opensm --create-config`")
    if name in RESERVED:
        raise Invalid("the role sets this option", RESERVED[name])
    if name == "routing_engine":
        return [[name, ",".join(engines(value)) or "(null)"]]
    if _PER_LEVEL.fullmatch(name):
        return [[name, _word(name, item)] for item in values.sequence(value)]
    text = ",".join(_word(name, item) for item in values.sequence(value)) or "(null)"
    if len(name) + len(text) > LONGEST_LINE:
        raise Invalid("it is longer than a line that opensm can read", "Shorten it")
    return [[name, text]]


def _word(name: str, value: Any) -> str:
    if name == "part_enforce":
        return "off" if value is False else values.choice("both", "in", "out", "off")(value)
    if name == "console" and value is False:
        return "off"
    # opensm takes every spelling but TRUE for false.
    if name in FLAGS or str(value).strip().lower() in ("true", "false", "yes", "no"):
        return "TRUE" if values.boolean(value) else "FALSE"
    if name == "subnet_prefix":
        return values.guid(value)
    if "vlarb" in name and isinstance(value, int):
        raise Invalid("YAML has read it as a number in base 60", 'Put it in quotes, like "0:4,1:64"')
    word = values.text(value)
    if "#" in word or word == conf.HIDDEN:
        raise Invalid("opensm.conf cannot hold it", "Leave out the #")
    if re.fullmatch(r"0x[0-9a-f]{1,16}", word, re.I) and not name.endswith("_mask"):
        # The same text whether or not YAML has turned it into a number.
        return str(int(word, 16))
    return word


def needs_restart(old: Pairs, new: Pairs) -> list[str]:
    """The changed options that a reload does not take up. Nor does it restore the default of a line that is gone."""
    before, after = _grouped(old), _grouped(new)
    if AS_MASTER not in before and after.get(AS_MASTER) == before.get("sm_priority"):
        # It only pins the priority that the manager has, which can wait for its next start.
        after.pop(AS_MASTER, None)
    changed = (name for name in sorted({*before, *after}) if before.get(name) != after.get(name))
    return [name for name in changed if not _QOS.fullmatch(name) and (name not in LIVE or name not in after)]


def number(text: str) -> int | None:
    spelt = conf.key_text(text)
    return int(spelt, 16) if spelt else None


def is_same(one: str, other: str) -> bool:
    return one == other or (number(one) is not None and number(one) == number(other))


def differing(has: Pairs, wanted: Pairs) -> list[str]:
    """The wanted options that are not in force. A later line replaces an earlier one."""
    lines = _grouped(has)
    return [
        name
        for name, given in _grouped(wanted).items()
        if not (
            set(given) <= set(lines.get(name, ()))
            if _PER_LEVEL.fullmatch(name)
            else is_same(lines.get(name, [""])[-1], given[-1])
        )
    ]


def _grouped(pairs: Pairs) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    return grouped
