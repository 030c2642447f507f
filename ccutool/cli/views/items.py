"""One decoded thing, in full."""

import os
from collections.abc import Iterator
from functools import singledispatch

from rich.text import Text

from ccutool.cli.views.findings import add_others
from ccutool.cli.views.page import BAD, GOOD, QUIET, Cell, Page, styled
from ccutool.codec.items import Found
from ccutool.codec.registry import check
from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.core.wording import byte_size, ranges
from ccutool.formats import enums
from ccutool.formats.ccu import sqe, xn
from ccutool.formats.ccu.sqe import Sqe
from ccutool.formats.ccu.xn import XnMessage
from ccutool.formats.dumps.exception import DumpItem
from ccutool.formats.dumps.window import CORE_KEYS, DISPATCH, UNSEEN, MoeWindow
from ccutool.formats.enums import ELEMENT_BYTES, TYPE
from ccutool.formats.names import NameTable
from ccutool.formats.queue.ext import ARRAYS, Ext
from ccutool.formats.queue.message import DAMAGED, MASK, READ, Message, State
from ccutool.rules.damage import checksum_gap

_STATES = {
    State.EMPTY: "never used",
    State.PENDING: "written, not yet read",
    State.CONSUMED: "read, perhaps in an earlier launch",
    State.TORN: "caught in mid-write",
    State.CORRUPT: "the server will never accept it",
    None: "this line form has no checksum",
}
_TILING = {1: "an address", 2: "an offset into the tiling data", 3: "a parameter key"}
_MOST_RANKS = 32


def state_cell(state: str | None) -> Text:
    return styled(state.upper(), BAD) if state in DAMAGED else styled(state or "unchecked")


def bytes_per_turn(msg: Message) -> int | None:
    sized = msg.count and msg.dtype in ELEMENT_BYTES and not msg.is_control
    return msg.count * ELEMENT_BYTES[msg.dtype] if sized and msg.type != enums.BATCH_WRITE else None


def _meaning(msg: Message, key: str) -> str:
    size = bytes_per_turn(msg)
    if key == "xor" and msg.state != State.EMPTY:
        return "good" if msg.xor == msg.computed_xor else f"BAD, computed {msg.computed_xor:#x}"
    if key == "valid":
        return {MASK: "written", READ: "read", 0: "not set"}.get(msg.valid, "NOT A MASK")
    if msg.type == enums.BATCH_WRITE and key in ("op", "dtype"):
        return f"here {'global ' if key == 'op' else ''}queue {getattr(msg, key)}"
    notes = {
        "count": size and f"{byte_size(size)} a turn",
        "repeat": size and msg.repeat > 1 and f"{byte_size(size * msg.repeat)} in all",
        "tiling": _TILING.get(msg.version),
    }
    return notes.get(key) or ""


def _message_rows(msg: Message, start: int, names: NameTable | None) -> Iterator[list[Cell]]:
    raw = msg.pack()  # the fields cover every byte, so these are the bytes that were read
    for key, field in msg.layout.fields.items():
        meaning = _meaning(msg, key)
        value = f"{msg.shown(key)} ({meaning})" if meaning else msg.shown(key)
        yield [
            start + field.offset,
            key,
            styled(raw[field.offset : field.end].hex(" "), QUIET),
            value,
        ]
        if names and key in ("send", "recv") and (name := names.describe(getattr(msg, key))):
            yield ["", "", "", name]


def _title(page: Page, found: Found, what: str) -> None:
    page.heading(f"{found.place}: {what}")
    if isinstance(found.value, Message | Ext):
        state = found.value.state
        page.line(
            styled(state or "unchecked", BAD if state in DAMAGED else GOOD), f": {_STATES[state]}"
        )
    page.gap()


@singledispatch
def _add_value(value: object, page: Page, found: Found, names: NameTable | None) -> None:
    """Add a value's view. This default, for classes that register none, shows its record."""
    _title(page, found, found.kind)
    rows: list[tuple[str, object]] = []
    for key, item in found.value.record().items():
        if isinstance(item, list) and all(isinstance(entry, dict) for entry in item):
            for index, entry in enumerate(item[:_MOST_RANKS]):
                rows.append((f"{key}[{index}]", ", ".join(f"{k} {v}" for k, v in entry.items())))
        else:
            rows.append((key, item))
    page.table(["", ""], rows, indent=2)


@_add_value.register
def _add_message(msg: Message, page: Page, found: Found, names: NameTable | None) -> None:
    _title(page, found, f"HcclMsg version {msg.version}, {msg.name}")
    page.table(
        [">offset", "field", "bytes", "meaning"], _message_rows(msg, found.place.offset or 0, names)
    )


@_add_value.register
def _add_ext(extension: Ext, page: Page, found: Found, names: NameTable | None) -> None:
    _title(page, found, f"HcclMsgExt, {extension.ranks} entries checked")
    used = extension.ranks if extension.ranks < 256 else max(extension.used_ranks, 1)
    rows = list(zip(range(used), *extension.arrays, strict=False))
    page.table([">rank", *(f">{name}" for name in ARRAYS)], rows[:_MOST_RANKS])
    if used > _MOST_RANKS:
        page.line(f"{used - _MOST_RANKS} more ranks: --json gives them all.")
    if extension.xor is not None:
        good = extension.xor == extension.computed_xor
        page.line(
            f"checksum {extension.xor:#x}: good"
            if good
            else checksum_gap(extension.xor, extension.computed_xor)
        )


def add_sqe(page: Page, entry: Sqe) -> None:
    record = entry.record()
    rows: list[tuple[str, Cell]] = [("taskId", entry.task_id)]
    rows += [(key, hex(value) if key == "key" else value) for key, value in entry.info.items()]
    rows.append(
        (
            "credit",
            f"{record['credit']}{' (never expires)' if record['credit'] == sqe.NEVER else ''}",
        )
    )
    for key, value in entry.fusion.items():
        parts = [name for bit, name in sqe.SUB_TYPES.items() if value & bit and key == "subType"]
        rows.append((key, f"{value} ({', '.join(parts)})" if parts else value))
    rows.append(
        ("args", " ".join(record["info"]["args"][: 1 if entry.form == "fusion32" else None]))
    )
    page.table(["", ""], rows, indent=2)


@_add_value.register
def _add_lone_sqe(entry: Sqe, page: Page, found: Found, names: NameTable | None) -> None:
    _title(page, found, f"SQE, {entry.form} form")
    add_sqe(page, entry)


@_add_value.register
def _add_ccu(turn: XnMessage, page: Page, found: Found, names: NameTable | None) -> None:
    record = turn.record()
    what = " ".join(
        str(record[key]) for key in ("type", "dtype", "op") if record.get(key) is not None
    )
    _title(page, found, f"CCU message, {what}")
    labels = dict(enumerate(xn.WORD_NAMES.get(TYPE.parse(record["type"]), ())))
    rows = [(index, labels.get(index), word) for index, word in enumerate(record["xn"])]
    page.table([">word", "name", "value"], rows)
    if record.get("bytes") is not None:
        agree = "they agree" if record["consistent"] else "THEY DISAGREE"
        page.line(
            f"{record['bytes']} bytes stated, {record['rebuilt_bytes']} rebuilt from the go "
            f"words: {agree}"
        )


def add_item(page: Page, found: Found, names: NameTable | None) -> None:
    _add_value(found.value, page, found, names)
    add_others(page, check(found), None, "Findings")


def dump_item_row(record: Record) -> dict[str, Cell]:
    context, shape = record["context"], record["shape"]
    about = (
        context
        and f"{context['hardware']} MC2 context of rank {context['rank']} of {context['ranks']}"
    )
    return {
        "item": f"{record['section']} {record['index']}",
        ">size": byte_size(record["size"]),
        "dtype": None if record["dtype"] == "undefined" else record["dtype"],
        "shape": (shape and "x".join(map(str, shape))) or None,
        "what": about or record.get("input_type") or None,
        "saved as": record.get("saved_as") and os.path.basename(record["saved_as"]),
    }


@_add_value.register
def _add_dump_item(item: DumpItem, page: Page, found: Found, names: NameTable | None) -> None:
    _title(page, found, "Item of an exception dump")
    row = dump_item_row(found.record())
    page.table(list(row), [list(row.values())])


@_add_value.register
def _add_window(window: MoeWindow, page: Page, found: Found, names: NameTable | None) -> None:
    record = window.record()
    if window.layout is None:
        _title(page, found, "MoE window with no records")
        page.line(Code.NO_RECORDS.meaning)
        return
    state = (
        "finished"
        if window.is_finished
        else f"in {window.operator} {window.calls(window.operator)}"
    )
    _title(page, found, f"MoE window of rank {record['rank']} of {record['ranks']}, {state}")
    page.line(
        f"Layout {record['layout']}"
        + (f", shifted by {window.shift:,} bytes" if window.shift else "")
    )
    rows = [
        [operator, ranges(group["cores"]), *map(group.get, CORE_KEYS)]
        for operator in window.records
        for group in record[operator]
    ]
    page.table(["", "cores", *(f">{key}" for key in CORE_KEYS)], rows)
    if awaited := window.awaited():
        page.heading("Missing flags")
        page.table(
            [">sender", "awaited on cores"],
            [[rank, ranges(cores)] for rank, cores in awaited.items()],
        )
    elif not window.is_finished:
        page.line(
            "No flag is provably missing."
            + (
                ""
                if window.ids or window.is_a2 or window.operator == DISPATCH
                else " Combine's senders take expert_ids: give the folder to `diagnose`."
            )
        )
    page.once(f"{UNSEEN}.")
