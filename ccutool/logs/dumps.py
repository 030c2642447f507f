"""Rebuilds areas from the queue dumps in a log, however their lines are interleaved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Severity, warning
from ccutool.core.values import integer
from ccutool.formats.enums import CONTROLS
from ccutool.formats.queue import area_layout as layout
from ccutool.formats.queue.area import Area
from ccutool.logs import bodies
from ccutool.logs.line import LogLine

MARKERS = ("msgArea", "Msg[", "MsgExt[", "TurnCnt:", "Stats:", "apiSnapshots")

# The printed name of each row of counters: its attribute of Area, and its length.
ROWS = {
    "commitTurnCnt": ("commit", layout.SLOTS),
    "finishedTurnCnt": ("finished", layout.SLOTS),
    "apiCommitStats": ("commit_stats", layout.TYPE_STATS),
    "apiWaitStats": ("wait_stats", layout.TYPE_STATS),
    "apiMsgStats": ("control_stats", len(CONTROLS)),
}
_ROWS = {name.lower(): row for name, row in ROWS.items()}
_DUMP_LINE = re.compile(
    r"msgarea (?P<address>0x[0-9a-f]{1,16}|\(nil\)) (?P<edge>start|end) print"
    r"|sendmsg\[(?:(?P<queue>\d{1,4})/)?(?P<slot>\d{1,4})\]:"
    r"|msgext\[(?P<ext>\d{1,4})\]:"
    rf"|(?P<row>{'|'.join(_ROWS)}):"
    r"|apisnapshots\(\d{1,20}-(?P<total>\d{1,20})\):",
    re.A,
)
# What is left of a dump's line when the cut fell inside its label.
_FRAGMENT = re.compile(
    r"\*{5} msg|\[aicpu_order_dfx\]\[\w+\] ?\w{0,16}(?:\[[\d/]*\]?)?$|^sendmsg\[|^apisnap"
)
_MOST_OPEN = 4096


@dataclass
class Dump:
    """One queue dump in a log: the area rebuilt from it, and whether it is complete."""

    area: Area
    first: LogLine
    started: bool
    ended: bool = False
    cut: bool = False
    first_line: int = 0  # of the earliest dump that this one stands for

    @property
    def merit(self) -> tuple[bool, bool, str]:
        """A sort key for dumps of one area. The last complete dump is the greatest."""
        return self.area.complete, self.area.finished is not None, self.first.time or ""


def skipped(place: Place, what: str, error: CcuToolError) -> Finding:
    return warning(Code.SKIPPED_LINE, f"Skipped {what}: {error.cause}").at(place)


class DumpReader:
    """Takes lines one at a time; finished dumps and skipped lines collect in `results`."""

    def __init__(self) -> None:
        self._open: dict[tuple[object, ...], Dump] = {}
        self._results: list[Dump | Finding] = []

    def feed(self, line: LogLine, lowered: str) -> bool:
        """Consume the line and return True if it is a dump's. `lowered` is its lower-case body."""
        if not ("msg" in lowered or "turncnt:" in lowered or "api" in lowered or "dfx]" in lowered):
            return False
        if not (match := _DUMP_LINE.search(lowered)):
            if fragment := _FRAGMENT.search(lowered):
                self._skip(line, CcuToolError("cut off"))
            return fragment is not None
        if match["edge"]:
            self._edge(
                line, match["edge"], 0 if "nil" in match["address"] else int(match["address"], 16)
            )
            return True
        dump = self._open.get(line.thread) or self._begin(line, started=False)
        try:
            _fill(dump.area, match, lowered[match.end() :], line.place)
        except CcuToolError as error:
            self._skip(line, error, expected=bool(match["ext"]))  # wide ones are always cut
            dump.cut = dump.cut or not match["ext"]
        return True

    def _skip(self, line: LogLine, error: CcuToolError, expected: bool = False) -> None:
        finding = skipped(line.place, "a line of a queue dump", error)
        finding.severity = Severity.NOTE if expected else Severity.WARNING
        self._results.append(finding)

    def _begin(self, line: LogLine, started: bool) -> Dump:
        self._close(line.thread)
        if len(self._open) >= _MOST_OPEN:
            self._close(next(iter(self._open)))
        dump = self._open[line.thread] = Dump(
            Area(line.place), line, started, first_line=line.place.line or 0
        )
        return dump

    def _edge(self, line: LogLine, edge: str, address: int) -> None:
        if edge == "start":
            self._begin(line, started=True).area.address = address
        elif dump := self._open.get(line.thread):
            dump.ended = dump.area.address in (None, address)
            dump.area.address = address if dump.ended else dump.area.address
            self._close(line.thread)

    def _close(self, thread: tuple[object, ...]) -> None:
        if not (dump := self._open.pop(thread, None)):
            return
        area = dump.area
        counted = area.multi_queue or (area.commit is not None and area.finished is not None)
        area.unreadable = sorted(
            {s for s in area.unreadable if (0, s) not in area.messages or area.multi_queue}
        )
        area.complete = dump.started and dump.ended and counted and not dump.cut
        statistics = (area.commit_stats, area.wait_stats, area.control_stats, area.snapshots)
        if any(row is not None for row in statistics):  # a 2024 release prints none of them
            area.complete &= area.commit_stats is not None and area.control_stats is not None
        if area.messages or area.unreadable or area.exts or area.commit or area.finished:
            self._results.append(dump)

    def results(self, final: bool = False) -> Iterator[Dump | Finding]:
        if final:
            for thread in list(self._open):
                self._close(thread)
        results, self._results = self._results, []
        return iter(results)


def _fill(area: Area, match: re.Match[str], rest: str, place: Place) -> None:
    if match["slot"]:
        slot = integer(match["slot"], "the slot", 0, layout.SLOTS - 1)
        queue = integer(match["queue"] or 0, "the queue", 0, layout.QUEUES - 1)
        area.multi_queue = area.multi_queue or match["queue"] is not None
        try:
            area.messages[queue, slot] = bodies.parse_message(rest), place
        except CcuToolError:
            area.unreadable.append(slot)
            raise
    elif match["ext"]:
        slot = integer(match["ext"], "the slot", 0, layout.SLOTS - 1)
        try:
            area.exts[slot] = bodies.parse_ext(rest), place
        except CcuToolError:
            area.cut_exts[slot] = bodies.parse_arrays(rest)
            raise
    elif match["row"]:
        name, length = _ROWS[match["row"]]
        if len(values := bodies.parse_list(rest)) != length:
            raise CcuToolError(f"cut off or damaged: {len(values)} of {length} counters")
        setattr(area, name, values)
        area.counter_lines[name] = place
    else:
        total, types = int(match["total"]), bodies.parse_list(rest)
        if len(types) != min(total, layout.SNAPSHOTS):
            raise CcuToolError("cut off: some snapshots are missing")
        area.snapshot_total, area.snapshots = total, types
