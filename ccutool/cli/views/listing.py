"""What an input holds: a few things in full, many as a row each, and too many as a tally."""

from collections import Counter
from itertools import groupby

from ccutool.cli import terminal
from ccutool.cli.views.area import add_area
from ccutool.cli.views.items import add_item, bytes_per_turn, dump_item_row, state_cell
from ccutool.cli.views.page import Cell, Page
from ccutool.codec.items import Found, MessageRun
from ccutool.codec.kinds.instructions import KernelEntry
from ccutool.codec.verify import BULK
from ccutool.core.findings import Record
from ccutool.core.wording import byte_size, counted
from ccutool.formats import enums
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.listing import Disassembly
from ccutool.formats.names import NameTable
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.message import Message, State

_WIDE = 120
_MOST_TALLIES = 20
_ROWS_A_PAGE = 1000  # with no limit, they are shown so many at a time


def _where(record: Record) -> Cell:
    if "slot" in record:
        return (
            f"{record['queue']}/{record['slot']}" if record.get("multi_queue") else record["slot"]
        )
    return record.get("offset", record.get("line"))


def _queue_row(found: Found, record: Record) -> list[Cell]:
    start = [_where(record), state_cell(record["state"])]
    if not isinstance(msg := found.value, Message):
        return [*start, "(HcclMsgExt)", *[""] * 7]
    finished = "final" if record.get("finalized") else record.get("finished")
    counters = ["", ""] if record.get("multi_queue") else [record.get("commit"), finished]
    if msg.is_control or record["state"] == State.EMPTY:
        return [*start, "" if record["state"] == State.EMPTY else msg.name, *[""] * 5, *counters]
    batch, size = msg.type == enums.BATCH_WRITE, bytes_per_turn(msg)
    op = record["op"] if msg.type in enums.REDUCTIONS else ""
    sized = "" if "commit" in record or not size else byte_size(size)
    return [
        *start,
        msg.name,
        msg.count,
        "" if batch else record["dtype"],
        op,
        msg.repeat,
        sized,
        *counters,
    ]


def _sqe_row(record: Record) -> dict[str, Cell]:
    shown = ("dieId", "missionId", "instStartId", "instCnt", "timeout")
    info = {f">{key}": record["info"][key] for key in shown}
    return {"form": record["form"], ">taskId": record["taskId"], **info}


def _ccu_row(record: Record) -> dict[str, Cell]:
    fields = {key: record.get(key) for key in ("type", "dtype", "send", "recv", "bytes")}
    return fields | {"size": {True: "ok", False: "BAD", None: "cut"}[record["consistent"]]}


# The kinds that take a row each when there are several, by header. The rest are shown in full.
_ROWS = {"sqe": _sqe_row, "ccu": _ccu_row, "item": dump_item_row}


def _show_kernel(kernel: CcuKernel, continues: bool) -> None:
    """Print a kernel whole and unwrapped, whatever the limit, so that it can be assembled."""
    about = [
        str(kernel.places[min(kernel.code)]),
        kernel.source,
        "" if kernel.die is None else f"die {kernel.die}",
    ]
    size = (
        f"{counted(kernel.end - kernel.start, 'instruction')}, "
        f"{counted(kernel.arg_count, 'argument')}"
    )
    title = terminal.safe(f"# {', '.join(filter(None, about))}: {size}")
    terminal.write("\n".join([*[""] * continues, title, *Disassembly(kernel).lines(), ""]))


class Listing:
    """Collects decoded items, and shows them in full, as rows or as a tally."""

    def __init__(self, limit: int | None, names: NameTable | None, continues: bool) -> None:
        self._limit, self._names, self._continues = limit, names, continues
        self._streaming = False
        self._kept: list[Found] = []
        self._kernels: dict[CcuKernel, None] = {}
        self._tally: Counter[tuple[str, str]] = Counter()

    def add(self, item: Found | MessageRun) -> None:
        if isinstance(item, Found) and isinstance(item.value, KernelEntry):
            self._kernels[item.value.kernel] = None
            return
        if isinstance(item, MessageRun) and len(item) >= BULK and self._limit:
            from ccutool.codec.bulk_check import tally

            self._kept += map(item.at, range(min(len(item), self._limit - len(self._kept))))
            self._tally.update(tally(item.data))
            return
        for found in item if isinstance(item, MessageRun) else [item]:
            if (
                self._limit is None
                and len(self._kept) >= _ROWS_A_PAGE
                and "slot" not in found.extra
            ):
                self._show_items()
                self._kept, self._tally, self._continues, self._streaming = (
                    [],
                    Counter(),
                    True,
                    True,
                )
            if self._limit is None or len(self._kept) < self._limit:
                self._kept.append(found)
            value = found.value
            name = (
                enums.TYPE.names.get(value.type, "unknown")
                if isinstance(value, Message)
                else found.kind
            )
            self._tally[name, getattr(value, "state", None) or ""] += 1

    def show(self) -> None:
        self._show_items()
        for number, kernel in enumerate(self._kernels):
            _show_kernel(kernel, bool(number or self._kept or self._continues))

    def _show_items(self) -> None:
        kinds, total = [found.kind for found in self._kept], self._tally.total()
        with Page(self._continues) as page:
            if (
                total == len(kinds)
                and not self._streaming
                and kinds != ["area"]
                and (total == 1 or kinds == ["msg", "ext"])
            ):
                for found in self._kept:
                    add_item(page, found, self._names)
            else:
                self._add_rows(page)
            if total > len(kinds):
                page.heading(
                    f"Showing {len(kinds):,} of {total:,}; --limit 0 or --json gives them all."
                )
                common = self._tally.most_common(_MOST_TALLIES)
                page.table(
                    ["what", "state", ">number"],
                    [(name, state and state_cell(state), f"{n:,}") for (name, state), n in common],
                )

    def _add_rows(self, page: Page) -> None:
        multi_queue = False
        for (kind, in_area), group in groupby(
            self._kept, lambda f: ("msg" if f.kind == "ext" else f.kind, "slot" in f.extra)
        ):
            items = list(group)
            layout: Record = {"multi_queue": multi_queue}
            records = [found.record(self._names) | layout for found in items]
            if in_area:
                where = ">slot"
            elif "offset" in records[0]:
                where = ">offset"
            else:
                where = ">line"
            if kind in ("msg", *_ROWS) and not (in_area or self._streaming):
                page.heading("stdin" if items[0].place.file == "-" else items[0].place.file or "")
            page.gap()
            if kind == "msg":
                self._add_queue(page, where, items, records)
            elif kind in _ROWS:
                rows = [{where: _where(record)} | _ROWS[kind](record) for record in records]
                page.table(list(rows[0]), [list(row.values()) for row in rows])
            else:
                for found in items:
                    if isinstance(found.value, Area):
                        multi_queue = found.value.multi_queue
                        add_area(page, found, found.value)
                    else:
                        add_item(page, found, self._names)

    def _add_queue(self, page: Page, where: str, items: list[Found], records: list[Record]) -> None:
        headers = [
            where,
            "state",
            "type",
            ">count",
            "dtype",
            "op",
            ">repeat",
            ">a turn",
            ">commit",
            ">finished",
        ]
        rows = [_queue_row(found, record) for found, record in zip(items, records, strict=True)]
        buffers = [
            [record.get(f"{key}_name") or record.get(key) for key in ("send", "recv")]
            for record in records
        ]
        if page.width >= _WIDE:
            page.table(
                [*headers, "send", "recv"],
                [row + both for row, both in zip(rows, buffers, strict=True)],
            )
            return
        page.table(headers, rows)
        if self._names:
            page.gap()
            page.table(
                [where, "send", "recv"],
                [[row[0], *both] for row, both in zip(rows, buffers, strict=True) if any(both)],
            )
