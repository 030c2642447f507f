"""The typed result that every check, diagnosis and simulation reports."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ccutool.core.codes import Code, Trait
from ccutool.core.word import Word
from ccutool.core.wording import shortened

SCHEMA = 1

Record = dict[str, Any]


class Severity(Word):
    """How serious a finding is. The members are in order, the most serious first."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Verdict(Word):
    """The overall outcome of a diagnosis or a simulation."""

    OK = "ok"
    FAULT = "fault"  # of a diagnosis
    UNKNOWN = "unknown"
    DEADLOCK = "deadlock"  # of a simulation
    ERROR = "error"


WORST_FIRST = (Verdict.FAULT, Verdict.UNKNOWN, Verdict.OK)


class Place(NamedTuple):
    """Where something was read: a byte offset or a line of a file."""

    file: str | None = None
    offset: int | None = None
    line: int | None = None

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.file or 'line'}:{self.line}"
        if self.offset is not None:
            return f"{self.file or ''} at offset {self.offset}".strip()
        return self.file or ""

    def plus(self, distance: int) -> "Place":
        return self if self.offset is None else self._replace(offset=self.offset + distance)

    def record(self) -> Record:
        if self.line is not None:
            return {"file": self.file, "line": self.line}
        return {"file": self.file, "offset": self.offset}


class Quote(str):
    """A line of evidence. It reads `place: text`, and keeps the parts for reports."""

    place: Place
    text: str
    time: float | None

    def __new__(cls, place: Place, text: str, time: float | None = None) -> "Quote":
        text = " ".join(text.split())
        quote = super().__new__(cls, f"{place}: {shortened(text, 160)}")
        quote.place, quote.text, quote.time = place, text, time
        return quote

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.place, self.text, self.time


class CodePlace(str):
    """`FILE:LINE` of a C++ statement. Text shows `detail` after it: its callers, and the line."""

    detail: str
    is_shown: bool  # not if another place's detail names it

    def __new__(cls, place: str, detail: str = "", is_shown: bool = True) -> "CodePlace":
        self = super().__new__(cls, place)
        self.detail, self.is_shown = detail, is_shown
        return self


class Allowance(NamedTuple):
    """A team's word that findings of one code, at one place or at any, are harmless."""

    code: str
    file: str | None = None
    line: int | None = None
    is_comment: bool = False  # otherwise it is from `--allow`
    reason: str = ""  # what follows the code in a comment

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        if self.is_comment:
            return f"the comment at {place}"
        return f"--allow {self.code}" + (f"@{place}" if place else "")


class Side(NamedTuple):
    """One end of a missing edge: a pipe, core or rank, and what it does there."""

    who: str
    does: str
    place: str | None = None  # FILE:LINE


class MissingEdge(NamedTuple):
    """The ordering that a race lacks, or the signal that a hang waits for."""

    source: Side
    target: Side
    name: str
    is_directed: bool = True  # false where either order would do

    @property
    def places(self) -> list[str]:
        return [side.place for side in (self.source, self.target) if side.place]


@dataclass
class Finding:
    """One thing that is wrong or worth knowing. `ccutool explain CODE` describes each code."""

    code: Code
    severity: Severity
    message: str
    group: str | None = None
    slot: int | None = None
    ranks: list[int] = field(default_factory=list)
    file: str | None = None
    offset: int | None = None
    line: int | None = None
    expected: Any = None
    found: Any = None
    evidence: list[str] = field(default_factory=list)
    advice: str | None = None
    consequence: bool = False
    seed: int | None = None
    run: int | None = None
    file_line: int | None = None  # in a scenario's file; `line` counts within one program
    remedy: Record | None = None  # the name, source and certainty of a known cure in `advice`
    mapped_ranks: list[int] | None = field(default=None, repr=False)
    places: list[str] | None = None  # FILE:LINE of each CCU instruction or statement that it names
    suspects: list[int] = field(default_factory=list)  # job ranks, where a diagnosis is not sure
    likeness: Hashable = field(default=None, repr=False)  # text shows one of those that are equal
    edge: MissingEdge | None = field(default=None, repr=False)
    is_fatal: bool = field(default=False, repr=False)  # the kernel cannot go on from it
    allowance: Allowance | None = None  # which has made it a note

    @property
    def job_ranks(self) -> list[int]:
        """`ranks` as job-wide rank numbers, or `ranks` itself if no mapping is known."""
        return self.ranks if self.mapped_ranks is None else self.mapped_ranks

    @property
    def place(self) -> Place:
        return Place(self.file, self.offset, self.line)

    @property
    def next_step(self) -> str:
        """What to try: this finding's own advice, else the usual one for its code."""
        return self.advice or Code(self.code).advice

    @property
    def is_error(self) -> bool:
        return self.severity == Severity.ERROR

    @property
    def identity(self) -> Hashable:
        """Its code and its lines, which are equal when it recurs in another run."""
        return self.code, frozenset(self.places or ())

    @property
    def label(self) -> str:
        """The word before its code in a list: its severity, unless more can be said."""
        if self.allowance:
            return f"{self.severity} (allowed)"
        return "consequence" if self.consequence else str(self.severity)

    def at(self, place: Place) -> "Finding":
        self.file, self.offset, self.line = place
        return self

    def place_lines(self) -> list[str]:
        """`at FILE:LINE` for each line of a kernel that it names, with its C++ if it has any."""
        places = self.places or ([f"{self.file}:{self.file_line}"] if self.file_line else [])
        coded = (at if isinstance(at, CodePlace) else CodePlace(at) for at in places)
        texts = (f"at {at}{at.detail}" for at in coded if at.is_shown)
        return [line for text in texts for line in text.split("\n")]

    def full_text(self) -> str:
        """Return the whole finding as plain text: message, evidence, places and advice."""
        details = [*self.evidence, *self.place_lines()]
        if self.seed is not None:
            details.append(f"with seed {self.seed}")
        heading = f"{self.severity} [{self.code}] {self.message}"
        return "\n  ".join([heading, *details, f"Try: {self.next_step}"])

    def record(self) -> Record:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        for internal in ("mapped_ranks", "likeness", "edge", "is_fatal", "allowance"):
            del values[internal]
        if self.allowance:
            values["allowed_by"] = str(self.allowance)
        if self.places is None:
            del values["places"]
        else:
            values["places"] = [str(place) for place in self.places]
        return values | {
            "code": str(self.code),
            "severity": str(self.severity),
            "evidence": [str(line) for line in self.evidence],
            "advice": self.next_step,
            "job_ranks": self.job_ranks,
        }


def error(code: Code, message: str, **details: Any) -> Finding:
    return Finding(code, Severity.ERROR, message, **details)


def warning(code: Code, message: str, **details: Any) -> Finding:
    return Finding(code, Severity.WARNING, message, **details)


def note(code: Code, message: str, **details: Any) -> Finding:
    return Finding(code, Severity.NOTE, message, **details)


def by_severity(findings: list[Finding]) -> list[Finding]:
    """Errors, then warnings, then notes, each in the order given."""
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


def failures_among(findings: Sequence[Finding], strict: bool) -> list[Finding]:
    """Return the errors, and then with `strict` the warnings."""
    grave = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
    return by_severity([finding for finding in findings if finding.severity in grave])


class CcuToolWarning(UserWarning):
    """A finding that the API issues as a Python warning, where a command prints to stderr."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return ": ".join(filter(None, [str(self.finding.place), self.finding.message]))


def worth_showing(findings: Sequence[Finding], limit: int | None) -> list[Finding]:
    """Return the first `limit` findings, and any later ones on what was assumed or skipped."""
    return [
        each
        for number, each in enumerate(findings)
        if limit is None or number < limit or each.code.has(Trait.QUALIFIES)
    ]
