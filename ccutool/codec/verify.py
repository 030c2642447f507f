"""Every finding about one input, each with its place."""

from collections import Counter
from collections.abc import Iterator

from ccutool.codec.decode import decode
from ccutool.codec.format import NothingFound, Reading
from ccutool.codec.items import Found, MessageRun
from ccutool.codec.kinds.dumps import DESCRIPTIONS
from ccutool.codec.registry import check
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity, by_severity, error
from ccutool.files.source import Input, Progress, input_name
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message, State

# Below this many messages, importing numpy costs more than it saves.
BULK = 2048


class Verifier:
    """Checks inputs and counts the results. Past `limit` of a severity it lists no more."""

    def __init__(
        self, reading: Reading, progress: Progress | None = None, limit: int | None = None
    ) -> None:
        self.checked = 0
        self.flagged: Counter[Severity] = (
            Counter()
        )  # things, by the severity of their worst finding
        self._reading, self._progress, self._limit = reading, progress, limit

    def findings(self, item: Input) -> Iterator[Finding]:
        before, why = self.checked, "every slot is empty"
        try:
            for part in decode(item, self._reading, self._progress):
                if isinstance(part, Found) and part.kind in DESCRIPTIONS:
                    why = "this dump holds none; `ccutool decode` shows what it does hold"
                elif isinstance(part, Finding):
                    yield from self._listed([part])
                else:
                    for found in self._suspects(part) if isinstance(part, MessageRun) else [part]:
                        yield from self._listed(self._check(found))
        except NothingFound as nothing:
            why = nothing.cause
        if self.checked == before:
            self.flagged[Severity.ERROR] += 1
            yield error(Code.NO_MESSAGE, f"There is no message: {why}", file=input_name(item))

    def _room(self, severity: Severity) -> int | None:
        return None if self._limit is None else max(0, self._limit - self.flagged[severity])

    def _listed(self, findings: list[Finding]) -> list[Finding]:
        if not findings:
            return []
        worst = by_severity(findings)[0].severity
        room = self._room(worst)
        self.flagged[worst] += 1
        return [] if room == 0 else findings

    def _suspects(self, run: MessageRun) -> Iterator[Found]:
        if len(run) < BULK:
            yield from run
            return
        from ccutool.codec.bulk_check import screen

        fine, damaged, doubtful = screen(run.data)
        self.checked += fine
        flagged = {Severity.ERROR: damaged, Severity.WARNING: doubtful}
        listed = {severity: rows[: self._room(severity)] for severity, rows in flagged.items()}
        yield from map(run.at, sorted(listed[Severity.ERROR] + listed[Severity.WARNING]))
        for severity, rows in flagged.items():
            self.checked += len(rows) - len(listed[severity])
            self.flagged[severity] += len(rows) - len(listed[severity])

    def _check(self, found: Found) -> list[Finding]:
        empty = isinstance(found.value, Message | Ext) and found.value.state == State.EMPTY
        self.checked += not empty and found.kind != "area"
        return check(found)
