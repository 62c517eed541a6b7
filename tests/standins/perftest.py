#!/usr/bin/python3
"""Stands for ib_write_bw and ib_write_lat on simulated hosts, which have no verbs.

The two sides meet over TCP. Each has its address and its Gb/s in /sys/perftest, and the slower one decides.
A client of ib_write_bw notes its host and when it ran in /tmp/loads.
"""

import argparse
import contextlib
import socket
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in "dipDfsqu":
    parser.add_argument(f"-{flag}")
for flag in ("-F", "--report_gbits", "--version"):
    parser.add_argument(flag, action="store_true")
parser.add_argument("server", nargs="?")
given = parser.parse_args()
if given.version:
    print("Version: 0.0")
    sys.exit(1)
address, gbps = Path("/sys/perftest").read_text().split()
if not given.server:
    with socket.create_server((address, int(given.p))) as listener, listener.accept()[0] as partner:
        partner.send(gbps.encode())
        sys.exit(bool(partner.recv(1)))
# The hosts share one table of sockets, so a server can seem to listen before it does.
for _attempt in range(100):
    with contextlib.suppress(ConnectionRefusedError):
        partner = socket.create_connection((given.server, int(given.p)))
        break
    time.sleep(0.1)
with partner:
    gbps, began = min(float(gbps), float(partner.recv(99))), time.time()
    time.sleep(int(given.D))
if given.report_gbits:
    with open("/tmp/loads", "a") as log:
        print(address, began, time.time(), file=log)
    print(f" #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n {given.s} 9000 0.00 {gbps} 0.1")
else:
    print(" #bytes #iterations t_avg[usec] tps average\n 2 9000 1.20 4000.00")
