"""A stuck CCU's instructions, where the logs list them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ccutool.core.findings import Record
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.vendor_text import SecondVersion
from ccutool.logs.events import Kind
from ccutool.logs.listings import LoggedKernel

_BEFORE, _AFTER = 4, 2
_MOST_EXCERPTS = 4


class CodeExcerpt(NamedTuple):
    """A few listed instructions around one that is stuck, or that would release a stuck one."""

    process: Process
    role: str  # "stuck", or "releases": it would set the bits that a stuck one waits for
    instruction: int
    lines: dict[int, str]

    def record(self) -> Record:
        return {
            "rank": self.process.rank,
            "role": self.role,
            "instruction": self.instruction,
            "lines": list(self.lines.values()),
        }


def listings_of(process: Process) -> Iterator[tuple[LoggedKernel, CcuKernel]]:
    """Yield the process's kernel listings, latest first, since instruction ids are reused."""
    for event in reversed(process.of(Kind.LISTING)):
        with suppress(SecondVersion):
            yield event.values["listing"], event.values["listing"].parsed


def stuck_kernel(log: ProcessLog) -> tuple[LoggedKernel, CcuKernel, int] | None:
    position = log.ccu_position
    if position is None or (at := position.number("instruction")) is None:
        return None
    dies = [None, *map(int, log.values("die"))]
    fitting = (
        pair
        for pair in listings_of(log.process)
        if at in pair[1].code and (pair[0].die in dies or len(dies) == 1)
    )
    return next(((logged, kernel, at) for logged, kernel in fitting), None)


def _excerpt(process: Process, role: str, kernel: CcuKernel, at: int, before: int) -> CodeExcerpt:
    from ccutool.formats.ccu.listing import Disassembly

    listing, around = Disassembly(kernel), range(at - before, at + min(before, _AFTER) + 1)
    return CodeExcerpt(
        process, role, at, {each: listing.line(each) for each in around if each in kernel.code}
    )


def _releasing(peer: Process, wait: Instruction) -> Iterator[CodeExcerpt]:
    """Yield the peer's instructions that could set the flag bits that `wait` waits for.

    Logs do not say where a channel leads, so this goes by the flag's id and bits alone.
    """
    cke, mask = wait.fields.get("waitCKEId"), wait.fields.get("waitCKEMask", 0)
    for _, kernel in listings_of(peer):
        setters = [
            at
            for at, each in kernel.code.items()
            for bits in each.flags_set()
            if bits.channel is not None and bits.cke == cke and bits.mask & mask
        ]
        yield from (_excerpt(peer, "releases", kernel, at, 0) for at in setters[:2])
        if setters:
            return


def code_excerpts(result: RunVerdict) -> Iterator[CodeExcerpt]:
    """Yield excerpts of stuck instructions and of those they wait for, accused ranks first."""
    blamed = set(result.accused)
    process_logs = sorted(
        result.case.process_logs.values(), key=lambda log: log.process not in blamed
    )
    for log, (_, kernel, at) in islice(
        ((a, found) for a in process_logs if (found := stuck_kernel(a))), _MOST_EXCERPTS
    ):
        yield _excerpt(log.process, "stuck", kernel, at, _BEFORE)
        for peer in list(result.graph.edges.get(log.process, ()))[:1]:
            if isinstance(peer, Process):
                yield from _releasing(peer, kernel.code[at])
