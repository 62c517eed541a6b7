# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a cabling plan: a CSV, UFM's NDT, or an ibdiagnet .topo. The content tells which, not the file's name."""

from __future__ import annotations

import csv
import io
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..._core import refusals
from .. import files, model, parse
from ..model import FabricError

COLUMNS = ("device_a", "port_a", "device_b", "port_b")
_HEADERS = (("devicea", "porta", "deviceb", "portb"), ("startdevice", "startport", "enddevice", "endport"))
_MOST_TITLE_LINES, _LONGEST_CELL, _LAST_PORT = 50, 200, 254

_NUMBER = re.compile(r"(?:ib)? ?(?:port|p)? ?#?(\d{1,3}(?: ?/ ?\d{1,3}){0,3})(?:[.,]0+)?", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?E\+0\d")
_BLADE = re.compile(r"()Blade (\d{1,3})_Port (\d)/(\d{1,3})", re.IGNORECASE)
_BOARD = re.compile(r"([LS])(\d{1,3})/(?:U(\d)/)?P(\d{1,3})", re.IGNORECASE)
_UNIT = re.compile(r"U(\d{1,2})/P(\d{1,3})", re.IGNORECASE)
_ADAPTER = re.compile(
    r"((?:mlx\d_|hfi1_|HCA-|qib|mthca|ib[a-z]|roce)\w+|\w+(?=/P\d))(?:[/: ] ?(?:port ?|P)?(\d{1,3}))?", re.IGNORECASE
)
_SYSTEM = re.compile(r"\S+ (\S+)(?: CFG ?:.*)?")
_ARROW = re.compile(r"([^ ]+?) ?-(?:[\w.]+-){0,2}> ?\S+ (\S+) (\S+)")


class Written(NamedTuple):
    """One end. The first of `names` that the fabric knows counts. `port` is a number, a panel's label, or empty."""

    names: tuple[str, ...]
    port: tuple[int, ...]


class Row(NamedTuple):
    path: str
    line: int
    a: Written
    b: Written


def refusal(path: str, reason: str, remedy: str) -> FabricError:
    return FabricError(refusals.sentence("ib_fabric_plan", path, reason, remedy))


def read(paths: list[str]) -> list[Row]:
    return [row for path in paths for row in _rows(path)]


def _rows(path: str) -> list[Row]:
    try:
        text = files.text(Path(path))
    except (OSError, EOFError, zlib.error) as error:
        reason = f"it cannot be read: {getattr(error, 'strerror', None) or error}"
        raise refusal(path, reason, "Give a file on the controller") from None
    except FabricError:
        raise refusal(path, f"it is larger than the limit of {parse.MAX_BYTES >> 20} MiB", "Give the plan") from None
    rows = [
        Row(path, line, _end(path, line, *cells[:2]), _end(path, line, *cells[2:]))
        for line, cells in _records(path, text)
        if not model.is_aggregation_node(cells[0] + cells[2])
    ]
    if not rows:
        raise refusal(path, "it lists no cable", "Write one line for each cable")
    return rows


def _records(path: str, text: str) -> Iterator[tuple[int, list[str]]]:
    for line in islice(io.StringIO(text, newline=None), _MOST_TITLE_LINES):
        for delimiter in ",;\t|":
            if _columns(line[:4096].split(delimiter)):
                return _table(path, text, delimiter)
    if re.search(r"(?:^|[\r\n])[ \t]*[\w/]+[ \t]*-[\w.-]{0,20}>", text):
        return _topo(path, text)
    if text.startswith("PK"):
        raise refusal(path, "it is a spreadsheet's own file", "Save the sheet as CSV")
    reason = f"it is no .topo file, and none of its first {_MOST_TITLE_LINES} lines names the four columns"
    raise refusal(path, reason, f"Start it with {','.join(COLUMNS)}, or NDT's StartDevice,StartPort,EndDevice,EndPort")


def _titles(cells: list[str]) -> list[str]:
    return [re.sub(r"[^a-z0-9]", "", cell.lower()).removeprefix("fields") for cell in cells]


def _columns(cells: list[str]) -> list[int]:
    titles = _titles(cells)
    return next(([titles.index(name) for name in header] for header in _HEADERS if set(header) <= set(titles)), [])


def _cell(text: str) -> str:
    """An apostrophe in front, or ="...", is how a spreadsheet is told to keep text as text."""
    text = " ".join(text.replace("\u200b", "").replace("\x00", "").split())
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def _table(path: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    columns: list[int] = []
    state: list[int] = []
    line = 0
    try:
        for record in reader:
            first, line = line + 1, reader.line_num
            cells = [_cell(record[index]) if index < len(record) else "" for index in columns + state]
            if line - first > 1 and any(cell.count(delimiter) > 5 and "\n" in cell for cell in record):
                raise csv.Error(f"a quote in line {first} is not closed")
            # Two sheets pasted together have their header twice.
            if (not columns or "device" in cells[0].lower()) and _columns(record):
                columns, state = _columns(record), [i for i, title in enumerate(_titles(record)) if title == "state"]
            elif columns and _is_cable(cells) and not (columns[0] == 0 and record[0].startswith("#")):
                yield first, cells[:4]
    except csv.Error as error:
        raise refusal(path, f"it is no CSV at line {line}: {error}", "Correct it, or export it again") from None


def _is_cable(cells: list[str]) -> bool:
    """A row with one end is a spare port, a heading or a total."""
    return any(cells[:2]) and any(cells[2:4]) and "disabled" not in map(str.lower, cells[4:])


def _topo(path: str, text: str) -> Iterator[tuple[int, list[str]]]:
    system = None
    for number, raw in enumerate(io.StringIO(text, newline=None), 1):
        line = " ".join(raw.partition("#")[0].split())
        cable = _ARROW.fullmatch(line) if len(line) <= 3 * _LONGEST_CELL else None
        if cable and system:
            yield number, [system, *cable.groups()]
        elif ">" not in line and (start := _SYSTEM.fullmatch(line)):
            system = start[1]
        elif line:
            remedy = "Write TYPE NAME, and below it lines of PORT -> TYPE NAME PORT"
            raise refusal(path, f"line {number} is {line[:120]!r}", remedy)


def _end(path: str, line: int, device: str, port: str) -> Written:
    if not device or len(device) > _LONGEST_CELL:
        reason = f"line {line} has {'a name that is too long' if device else 'a port with no device'}"
        raise refusal(path, reason, "Name both devices in every row, with no merged cells")
    written = _port(device, port) if len(port) <= _LONGEST_CELL else None
    if written is None or not all(0 < number <= _LAST_PORT for number in written.port):
        remedy = "Write its number or a label such as 16/1, in a column of text so that it does not become a date"
        raise refusal(path, f"line {line} has the port {port[:40]!r} of {device}", remedy)
    return written


def _port(device: str, port: str) -> Written | None:
    if not port:
        return Written((device,), ())
    if found := _NUMBER.fullmatch(port):
        return Written((device,), tuple(map(int, found[1].split("/"))))
    if _SCIENTIFIC.fullmatch(port) and (number := float(port.replace(",", "."))).is_integer():
        return Written((device,), (int(number),))
    if found := _BLADE.fullmatch(port) or _BOARD.fullmatch(port):
        board, slot, unit, digits = found.groups()
        chip = f"{device}-{board or 'L'}{int(slot):02}" + (f"-U{unit}" if unit not in (None, "1") else "")
        return Written((chip,), (int(digits),))
    if found := _UNIT.fullmatch(port):
        return Written((f"{device} HCA-{found[1]}", f"{device}-U{found[1]}", device), (int(found[2]),))
    # NDT gives a host's whole node description as its port.
    if port.lower().startswith(f"{device.lower()} "):
        return Written((port,), ())
    if found := _ADAPTER.fullmatch(port):
        name = device if device.lower().endswith(f" {found[1].lower()}") else f"{device} {found[1]}"
        return Written((name,), (int(found[2]),) if found[2] else ())
    return None
