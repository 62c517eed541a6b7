# SPDX-License-Identifier: GPL-3.0-or-later
"""mstflint, mstconfig and mstfwreset on made-up cards. Images go to the real mstflint. `power-on` is a cold start.

Output and exit codes follow mstflint 4.21: flint/subcommands.cpp, mlxconfig/mlxcfg_ui.cpp, small_utils/mstfwreset.py.
A card may have: `unsupported`; `cut_off`, which kills its next flash; `no_current`, as ConnectX-3; `read_only` names;
`needs_power_cycle`; `no_reset`; and `shows`, a file and a pattern to write its running version to.
"""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

REAL = "/usr/bin/mstflint"
PROGRAM, WORDS = Path(sys.argv[0]).name, sys.argv[1:]
FILE = Path(sys.argv[0]).with_name("cards.json")
CARDS = json.loads(FILE.read_text())
BOOLEAN = {0: "False", 1: "True"}
ENUMS = {
    "LINK_TYPE": {1: "IB", 2: "ETH"},
    "SRIOV_EN": BOOLEAN,
    "ADVANCED_PCI_SETTINGS": BOOLEAN,
    "KEEP_IB_LINK_UP": BOOLEAN,
    "PCI_WR_ORDERING": {0: "per_mkey", 1: "force_relax"},
}


def save():
    FILE.write_text(json.dumps(CARDS))


def end(code, text):
    print(text)
    sys.exit(code)


def option(name):
    return WORDS[WORDS.index(name) + 1]


def opened():
    lockdown = Path("/sys/kernel/security/lockdown")
    locked = lockdown.exists() and "[none]" not in lockdown.read_text()
    return next((each for each in CARDS if option("-d") in each["addresses"] and not locked), None)


def flint(card):
    cannot = f"-E- Cannot open Device: {option('-d')}. "
    if not card:
        end(1, cannot + "Operation not permitted. MFE_CR_ERROR")
    if card.get("unsupported"):
        end(1, cannot + "MFE_UNSUPPORTED_DEVICE")
    if "-clear_semaphore" in WORDS:
        card["locked"] = False
        return save()
    if card.get("locked"):
        end(1, cannot + 'Can not obtain Flash semaphore. You can run "flint -clear_semaphore -d <device>" to force it.')
    if "burn" in WORDS:
        return burn(card)
    running = f"FW Version(Running):   {card['running']}\n" * (card["running"] != card["stored"])
    print(f"Image type:            FS4\nFW Version:            {card['stored']}\n{running}", end="")
    print("Rom Info:              type=UEFI version=14.32.17 cpu=AMD64,AARCH64")
    print("                       type=PXE version=3.7.300 cpu=AMD64")
    print(f"Image VSD:             N/A\nPSID:                  {card['psid']}\nSecurity Attributes:   N/A")


def burn(card):
    read = subprocess.run([REAL, "-i", option("-i"), "query"], stdout=subprocess.PIPE, text=True)
    if read.returncode:
        end(1, read.stdout)
    version, psid = (re.search(rf"^{label}: +(\S+)", read.stdout, re.M)[1] for label in ("FW Version", "PSID"))
    print(f"\n    Current FW version on flash:  {card['stored']}\n    New FW version:               {version}\n")
    if psid != card["psid"]:
        end(
            1,
            f"-E- PSID mismatch. The PSID on flash ({card['psid']}) differs from the PSID in the given image ({psid}).",
        )
    if card.pop("cut_off", False):
        card["locked"] = True
        save()
        os.kill(os.getpid(), signal.SIGKILL)
    card.update(stored=version, burns=card["burns"] + 1)
    save()
    print("Restoring signature                     - OK\n-I- To load new FW run mstfwreset or reboot machine.")


def words_of(name):
    return ENUMS.get(re.sub(r"_P\d$", "", name), {})


def cell(name, value):
    return f"{f'{words_of(name)[value]}({value})' if words_of(name) else value:<16}"


def table(card, names):
    columns = ["next"] if card.get("no_current") or "-e" not in WORDS else ["current", "current", "next"]
    print(f"\nDevice #1:\n----------\n\nDevice type:    ConnectX6       \nDevice:         {option('-d')}\n")
    print(
        "Configurations:"
        + ("Next Boot".rjust(39) if len(columns) == 1 else "Default".rjust(37) + "         Current         Next Boot")
    )
    for name in names:
        differs = "*" if len(columns) > 1 and card["current"].get(name) != card["next"].get(name) else " "
        cells = [cell(name, card[column][name]) if name in card["next"] else "Array[0..1]     " for column in columns]
        print(f"{differs}{'RO' if name in card.get('read_only', ()) else '  '}      {name:<36}{''.join(cells)}")


def config(card):
    if not card or card.get("unsupported"):
        end(3, "-E- Unsupported device" if card else "-E- Failed to open the device")
    command = "set" if "set" in WORDS else "query"
    given = dict(word.partition("=")[::2] for word in WORDS[WORDS.index(command) + 1 :])
    for name in given:
        if name not in card["next"]:
            end(3, f"-E- The Device doesn't support {name} parameter")
    table(card, given or dict.fromkeys(name.partition("[")[0] for name in card["next"]))
    for name, text in given.items() if command == "set" else ():
        known = {word.lower(): value for value, word in words_of(name).items()}
        value = int(text, 0) if text[0].isdigit() else known.get(text.lower())
        if value is None or (known and value not in known.values()):
            end(3, f"-E- Unknown value {text}")
        card["next"][name] = value
    if command == "set":
        if "-y" not in WORDS:
            end(2, "-E- Aborted by user.")
        save()
        print(" Apply new Configuration? (y/n) [n] : y\nApplying... Done!")
        print("-I- Please reboot machine to load new configurations.")


def load(card):
    card.update(running=card["stored"], current=dict(card["next"]))
    if "shows" in card:
        Path(card["shows"][0]).write_text(card["shows"][1].format(card["running"]) + "\n")
    save()


def reset(card):
    if not card or card.get("no_reset"):
        end(1, "-E- The tool is not supported on virtual machines.")
    load(card)
    print("-I- FW was loaded successfully.")


if PROGRAM == "power-on":
    for each in CARDS:
        if not (each.get("needs_power_cycle") and "--warm" in WORDS):
            load(each)
elif "-d" not in WORDS:
    os.execv(REAL, [REAL, *WORDS])
else:
    {"mstflint": flint, "mstconfig": config, "mstfwreset": reset}[PROGRAM](opened())
