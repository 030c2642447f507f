"""The result of one launch."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.core import catalog
from ccutool.core.findings import Finding, Record
from ccutool.formats.ccu.sqe import Sqe
from ccutool.formats.ccu.tags import hash_text


class Step(NamedTuple):
    """One numbered step of the launch path, and whether it passed."""

    number: int
    name: str
    ok: bool
    detail: str


@dataclass
class LaunchResult:
    """One launch's result code, steps and findings, and the SQE that it queued."""

    result: str = "CCU_SUCCESS"
    calls: list[str] = field(default_factory=list)
    cache: str = "none"
    die: int | None = None
    cache_tag: int = 0
    steps: list[Step] = field(default_factory=list)
    fix: str | None = None
    findings: list[Finding] = field(default_factory=list)
    sqe: Sqe | None = None
    handle: int = 0  # of the kernel that was registered or found
    run: Record | None = None  # of real instructions, as far as one rank gets

    @property
    def code(self) -> int:
        return int(catalog.code_tables()["ccu"][self.result]["number"])

    @property
    def ok(self) -> bool:
        return self.result == "CCU_SUCCESS"

    def record(self) -> Record:
        return {
            "result": self.result,
            "code": self.code,
            "calls": self.calls,
            "cache": self.cache,
            "die": self.die,
            "cache_tag": hash_text(self.cache_tag),
            "steps": [step._asdict() for step in self.steps],
            "fix": self.fix,
            "run": self.run,
            "findings": [finding.record() for finding in self.findings],
            "sqe": self.sqe and self.sqe.record() | {"hex": self.sqe.pack().hex()},
        }
