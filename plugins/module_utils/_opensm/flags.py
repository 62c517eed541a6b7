# SPDX-License-Identifier: GPL-3.0-or-later
"""opensm's command line as options of opensm.conf. From the switch in opensm's main.c."""

import getopt
from typing import Dict, List, Sequence, Tuple

# Long name, letter or -, and the option. One with `=` takes no argument, and one that ends in `!` sets nothing.
_TABLE = """
    config F config; guid g guid; priority p sm_priority; lmc l lmc; subnet_prefix - subnet_prefix; smkey k sm_key
    ignore_guids i port_prof_ignore_file; hop_weights_file w hop_weights_file; sweep s sweep_interval
    dimn_ports_file O port_search_ordering_file; port_search_ordering_file O port_search_ordering_file
    timeout t transaction_timeout; retries - transaction_retries; D D log_flags; log_limit L log_max_size
    Pconfig P partition_config_file; part_enforce Z part_enforce; qos_policy_file Y qos_policy_file; cc_key - cc_key
    maxsmps n max_wire_smps; console q console; console-port C console_port; routing_engine R routing_engine
    lid_matrix_file M lid_matrix_dump_file; lfts_file U lfts_file; sadb_file S sa_db_file
    root_guid_file a root_guid_file; cn_guid_file u cn_guid_file; io_guid_file G io_guid_file
    scatter-ports - scatter_ports; max_reverse_hops H max_reverse_hops; ids_guid_file m ids_guid_file
    guid_routing_order_file X guid_routing_order_file; perfmgr_sweep_time_s - perfmgr_sweep_time_s
    prefix_routes_file - prefix_routes_file; lash_start_vl - lash_start_vl; sm_sl - sm_sl; log_prefix - log_prefix
    torus_config - torus_config; nue_max_num_vls - nue_max_num_vls; dump_files_dir - dump_files_dir
    erase_log_file e accum_log_file=FALSE; no_part_enforce N no_partition_enforcement=TRUE; qos Q qos=TRUE
    allow_both_pkeys W allow_both_pkeys=TRUE; congestion_control - congestion_control=TRUE
    reassign_lids r reassign_lids=TRUE; ucast_cache A use_ucast_cache=TRUE; connect_roots z connect_roots=TRUE
    port-shifting - port_shifting=TRUE; stay_on_fatal y exit_on_fatal=FALSE; inactive I sm_inactive=TRUE
    honor_guid2lid x honor_guid2lid_file=TRUE; perfmgr - perfmgr=TRUE; do_mesh_analysis - do_mesh_analysis=TRUE
    consolidate_ipv6_snm_req - consolidate_ipv6_snm_req=TRUE; V V log_flags=0xff; verbose v verbose=; debug d debug
    guid_routing_order_no_scatter - guid_routing_order_no_scatter=TRUE
    log_file f !; pidfile J !; daemon B =!; once o =!
"""
FLAGS = [row.split() for row in _TABLE.strip().replace("\n", ";").split(";")]
_EFFECTS = {"--" + name: effect for name, _letter, effect in FLAGS}
_EFFECTS.update({"-" + letter: effect for _name, letter, effect in FLAGS})
_DEBUG = {"0": "ignore_other_sm", "1": "single_thread", "2": "force_log_flush", "3": "disable_multicast"}
_HEXADECIMAL = ("guid", "subnet_prefix", "sm_key")


def translate(arguments: Sequence[str]) -> Tuple[Dict[str, str], List[str]]:
    """The options that the arguments set, with `config` among them; and the flags that have no option."""
    letters = "".join(letter + ":" * ("=" not in effect) for _name, letter, effect in FLAGS if letter != "-")
    names = [name + "=" * ("=" not in effect) for name, _letter, effect in FLAGS]
    # opensm takes a long name after one dash too.
    words = ["-" + word if len(word) > 2 and "-" + word.partition("=")[0] in _EFFECTS else word for word in arguments]
    try:
        given, rest = getopt.gnu_getopt(words, letters, names)
    except getopt.GetoptError as error:
        flag = "-" * min(len(error.opt), 2) + error.opt
        others = [word for word in words if word.partition("=")[0] != flag]
        return translate(others)[0] if others != words else {}, [flag]
    found: Dict[str, str] = {}
    unknown = [word for word in [*rest, *(value for _flag, value in given)] if "$" in word]
    for flag, value in given:
        option, fixed, constant = _EFFECTS[flag].partition("=")
        if option == "verbose":
            found["log_flags"] = hex((int(found.get("log_flags", "3"), 0) << 1 | 1) & 0xFF)
        elif option == "debug":
            found.update({_DEBUG[value]: "TRUE"} if value in _DEBUG else {})
        elif option in _HEXADECIMAL and not value.lower().startswith("0x"):
            found[option] = "0x" + value
        elif not _EFFECTS[flag].endswith("!"):
            found[option] = constant if fixed else value
        if flag in ("-V", "--V"):
            found["force_log_flush"] = "TRUE"
    if found.get("max_wire_smps") == "0":
        found["max_wire_smps"] = str(0x7FFFFFFF)
    return found, unknown
