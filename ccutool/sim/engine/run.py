"""One run of a scenario: its scheduler, its timeline and what it found."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Record, Severity, Side
from ccutool.core.wording import fold_names, numbered
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Moment
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.scheduler import Body, Reason, Scheduler

MOST_OF_A_CODE = 50
_SUPPLIERS_TOLD_APART = 3


class Span(NamedTuple):
    """One step of an actor in the timeline."""

    actor: Actor
    name: str
    start: int
    end: int
    details: Record | None = None
    blocked: bool = False
    mark: str = "#"  # its character in the timeline


class Arrow(NamedTuple):
    """A timeline arrow from a step that set a flag to the wait that it released."""

    setter: Actor
    set_at: int
    waiter: Actor
    taken_at: int


@dataclass(eq=False)
class _Repeated:
    finding: Finding
    actors: dict[Actor, None] = field(default_factory=dict)
    times: int = 0


def actor_names(actors: Iterable[Actor]) -> str:
    actors = list(actors)
    ranks = _ranks(actors)
    names = fold_names(dict.fromkeys(actor.name for actor in actors if actor.name))
    if not ranks:
        return names
    return f"{names} of {numbered('rank', ranks)}" if names else numbered("rank", ranks)


def _ranks(actors: Iterable[Actor]) -> list[int]:
    return sorted({actor.rank for actor in actors if actor.rank is not None})


class Run:
    """The state of one run: its scheduler, timeline, returned values and findings."""

    def __init__(self, file: str | None, seed: int | None, trace: bool) -> None:
        self.scheduler: Scheduler[Actor] = Scheduler(seed)
        self.spans: list[Span] = []
        self.arrows: list[Arrow] = []
        self.values: list[Record] = []
        self.file = file
        self.keeps_timeline = trace
        self.allow: Callable[[Finding], None] | None = None  # may make a new finding a note
        self._found: dict[tuple[str, str], dict[Hashable, _Repeated]] = {}
        self._raced: set[Hashable] = set()
        self._in_order: list[_Repeated] = []

    def perform(self, actor: Actor, line: Line) -> Body:
        actor.line, actor.began = line, actor.time
        if (blocking := line.call.run(actor)) is not None:
            yield from blocking
        self.spend(actor, line.text)
        yield None

    def spend(
        self, actor: Actor, name: str, details: Record | None = None, mark: str = "#"
    ) -> None:
        """End the step that the actor began; each takes one unit of time, plus its waiting."""
        actor.time += 1
        if self.keeps_timeline:
            self.spans.append(Span(actor, name, actor.began, actor.time, details, mark=mark))
        actor.began = actor.time

    def value(self, actor: Actor, value: object) -> None:
        """Keep what the actor's call returned."""
        if line := actor.line:
            self.values.append(
                {"actor": actor.label, "line": line.number, "call": line.text, "value": value}
            )

    def add(self, key: Hashable, finding: Finding, actor: Actor) -> None:
        """Add a finding, or merge it into an earlier one of the same severity, code and `key`."""
        if self.allow:
            self.allow(finding)
            key = (key, finding.allowance) if finding.allowance else key
        of_code = self._found.setdefault((finding.severity, finding.code), {})
        if key in of_code or len(of_code) < MOST_OF_A_CODE:
            if key not in of_code:
                of_code[key] = _Repeated(finding)
                self._in_order.append(of_code[key])
            of_code[key].actors[actor] = None
            of_code[key].times += 1

    def report(
        self,
        severity: Severity,
        code: Code,
        actor: Actor,
        text: str,
        key: Hashable = None,
        **details: Any,
    ) -> None:
        """Add a finding at the actor's line. Those with one `key` (default: the line) merge."""
        line = actor.line
        where = ", ".join(filter(None, [actor_names([actor]), str(line or "")]))
        finding = Finding(code, severity, f"{where}: {text}" if where else text, **details)
        self.add(
            key or ((line.call.word, line.number) if line else text),
            self._placed(finding, line),
            actor,
        )

    def race(
        self, code: Code, sides: Sequence[Moment], buffer: str, text: str, offset: int | None
    ) -> None:
        """Add a race between two accesses, at the line of the first."""
        first = sides[0]
        source, target = (self.side(each.actor, each.line, each.place) for each in sides)
        edge = MissingEdge(source, target, "any order", is_directed=False)
        finding = Finding(code, Severity.ERROR, text, offset=offset, edge=edge)
        self._raced.add(buffer)
        self.add(buffer, self._placed(finding, first.line), first.actor)

    def side(self, actor: Actor, line: Line | None, does: str) -> Side:
        """Return one end of a missing edge: an actor, and what it does at that line."""
        return Side(actor_names([actor]), does, line.place(self.file) if line else None)

    def error(self, code: Code, actor: Actor, text: str, **details: Any) -> None:
        self.report(Severity.ERROR, code, actor, text, **details)

    def warn(self, code: Code, actor: Actor, text: str, **details: Any) -> None:
        self.report(Severity.WARNING, code, actor, text, **details)

    def note(self, code: Code, actor: Actor, text: str, **details: Any) -> None:
        self.report(Severity.NOTE, code, actor, text, **details)

    def _placed(self, finding: Finding, line: Line | None) -> Finding:
        finding.file = self.file
        return line.locate(finding, self.file) if line else finding

    @property
    def has_error(self) -> bool:
        return any(severity == Severity.ERROR for severity, _ in self._found)

    def allowed(self) -> set[Hashable]:
        """Return the `identity` of each finding that was allowed."""
        return {item.finding.identity for item in self._in_order if item.finding.allowance}

    def findings(self) -> list[Finding]:
        # A read that races with its write comes first only under some schedules.
        unwritten = self._found.get((Severity.WARNING, Code.UNINITIALISED_READ), {})
        for buffer in self._raced & unwritten.keys():
            self._in_order.remove(unwritten.pop(buffer))
        for item in self._in_order:
            item.finding.ranks = _ranks(item.actors)
            if item.times > 1:
                item.finding.evidence.append(
                    f"seen {item.times} times, on {actor_names(item.actors)}"
                )
        return [item.finding for item in self._in_order]

    def blocked_findings(self, blocked: list[tuple[Actor, Reason]]) -> list[Finding]:
        """One finding for all the actors that wait at one line for the same thing."""
        alike: dict[Hashable, list[tuple[Actor, Reason]]] = {}
        few = len({tuple(reason.suppliers) for _, reason in blocked}) <= _SUPPLIERS_TOLD_APART
        for actor, reason in blocked:
            at = actor.line and (actor.line.call.word, actor.line.number)
            key = (at, reason.what, tuple(reason.suppliers) if few else ())
            alike.setdefault(key, []).append((actor, reason))
        findings = []
        for group in list(alike.values())[:MOST_OF_A_CODE]:
            actors, what = [actor for actor, _ in group], group[0][1].what
            suppliers = fold_names(
                dict.fromkeys(name for _, reason in group for name in reason.suppliers)
            )
            line = actors[0].line
            text = f"{actor_names(actors)}{f', {line}' if line else ''}: waiting for {what}"
            text += f"; it should have come from {suppliers}" if suppliers else ""
            finding = Finding(
                Code.BLOCKED, Severity.ERROR, text, ranks=_ranks(actors), expected=what
            )
            findings.append(self._placed(finding, line))
        return findings
