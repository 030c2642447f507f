"""The result of a simulation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.findings import (
    SCHEMA,
    Finding,
    Record,
    Severity,
    Verdict,
    by_severity,
    failures_among,
)
from ccutool.formats.queue.area_layout import AreaImage
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Arrow, Run, Span
from ccutool.sim.engine.scheduler import Reason


@dataclass
class FinalArea:
    """A rank's message area at the end of a run."""

    group: str | None  # None when the scenario declares no groups
    rank: int  # within the group
    ranks: int
    image: AreaImage

    @property
    def data(self) -> bytes:
        return self.image.data[:]


@dataclass
class Simulation:
    """The result of a simulation: its verdict, findings, timeline and final state."""

    verdict: Verdict  # ok, deadlock or error
    blocked: list[str]
    findings: list[Finding]  # the likely root cause first
    waits: list[Record] = field(default_factory=list)  # each blocked actor
    values: list[Record] = field(default_factory=list)  # what query and the getters returned
    extra: Record = field(default_factory=dict)  # the keys that only one kind has
    seed: int | None = None
    schedules: int = 1
    areas: list[FinalArea] = field(default_factory=list, repr=False)
    spans: list[Span] = field(default_factory=list, repr=False)
    arrows: list[Arrow] = field(default_factory=list, repr=False)
    strict: bool = False  # whether a warning fails it too
    read_arrays: Callable[[], dict[str, Any]] = field(default=dict, repr=False)

    @property
    def arrays(self) -> dict[str, Any]:
        """With data, each buffer's final values as a numpy array; in `hccl`, a row a rank."""
        return self.read_arrays()

    @property
    def failures(self) -> list[Finding]:
        """Its errors, and with `strict` its warnings too."""
        return failures_among(self.findings, self.strict)

    @property
    def ok(self) -> bool:
        return self.verdict == Verdict.OK and not self.failures

    def assert_ok(self) -> None:
        """Raises an AssertionError that holds each failure, whole."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.ok:
            raise AssertionError("\n\n".join(finding.full_text() for finding in self.failures))

    def steps(self) -> list[Record]:
        """Each rank's transfers and waits in order, where they were asked for."""
        described = [span for span in self.spans if span.details]
        described.sort(key=lambda span: (span.actor.rank or 0, span.blocked, span.end))
        return [
            {"rank": span.actor.rank, "actor": span.actor.label, **(span.details or {})}
            for span in described
        ]

    def record(self, with_steps: bool = False) -> Record:
        return {
            "schema": SCHEMA,
            "verdict": self.verdict.value,
            "blocked": self.blocked,
            "findings": [finding.record() for finding in self.findings],
            "waits": self.waits,
            "values": self.values,
            "seed": self.seed,
            "schedules": self.schedules,
            **self.extra,
            **({"steps": self.steps()} if with_steps else {}),
        }


def conclude(
    run: Run,
    blocked: list[tuple[Actor, Reason]],
    causes: list[Finding] | None = None,
    worded: list[Finding] | None = None,
) -> Simulation:
    """Return the result of a run that has stopped.

    If `causes` is not None, a deadlock outranks an error, as in the queue's model; otherwise an
    error outranks a deadlock.

    `worded` replaces the usual findings about the blocked actors.
    """
    found = run.findings()
    failed = any(finding.severity == Severity.ERROR for finding in found)
    told = {finding.message for finding in causes or ()}
    stuck = [
        finding
        for finding in worded or run.blocked_findings(blocked)
        if finding.message not in told
    ]
    deadlock = bool(blocked) and (causes is not None or not failed)
    for finding in stuck:
        finding.consequence = bool(causes) or not deadlock
    end = max((actor.time for actor in run.scheduler.actors), default=0) + 1
    waits = []
    for actor, reason in blocked:
        line = actor.line
        waits.append(
            {
                "actor": actor.label,
                "line": line and line.number,
                "call": line and line.text,
                "waiting_for": reason.what,
                "suppliers": list(reason.suppliers),
            }
        )
        run.spans.append(
            Span(
                actor,
                f"BLOCKED: {line.text if line else reason.what}",
                actor.began,
                end,
                dict(waits[-1]),
                blocked=True,
            )
        )
    if causes:
        ordered = [*causes, *found, *stuck]
    else:
        ordered = [*stuck, *found] if deadlock else [*found, *stuck]
    if blocked and any(finding.code == Code.BAD_ARGUMENT for finding in found):
        # A refused call does nothing, so others may well wait for it.
        ordered.sort(key=lambda finding: finding.code != Code.BAD_ARGUMENT)
        for finding in ordered:
            finding.consequence |= finding.code == Code.BLOCKED
    if deadlock:
        verdict = Verdict.DEADLOCK
    elif failed:
        verdict = Verdict.ERROR
    else:
        verdict = Verdict.OK
    return Simulation(
        verdict,
        list(dict.fromkeys(actor.owner for actor, _ in blocked)) if deadlock else [],
        by_severity(ordered),
        waits,
        run.values,
        spans=run.spans,
        arrows=run.arrows,
    )
