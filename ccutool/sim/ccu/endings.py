"""The checks that follow a launch: what is unfinished, what is left over, and a second launch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity
from ccutool.sim.ccu.accesses import awaiting_advice
from ccutool.sim.ccu.lanes import LaneClock
from ccutool.sim.ccu.machine import CcuMachine

# With `launches` left out, a second launch is tried, and its failure is a warning.
_RELAUNCH_SEVERITY = {None: Severity.WARNING, 2: Severity.ERROR}


def _check_end(machine: CcuMachine, rank: int, end: LaneClock) -> None:
    reporter = machine.reporter
    for transfer in machine.transfers[rank].values():
        if not end.knows(transfer.tick):
            text = f"{reporter.name(transfer)} can still be in flight when the kernel ends"
            advice = awaiting_advice(transfer, None, reporter.naming(rank))
            reporter.report(Code.UNFINISHED_TRANSFER, [transfer], text, advice)
    for _, store in machine.buffers[rank]:
        for visit in store.visits.values():
            if not end.knows(visit.touch.tick):
                peer = visit.touch.actor.rank
                text = (
                    f"{reporter.name(visit.touch)} can {visit.verb} "
                    f"{store.full_text(visit.start, visit.end)} after that rank's kernel has ended"
                )
                advice = (
                    f"Rank {peer} must wait for that transfer and then notify rank {rank}, "
                    "which must wait for that notify before it ends."
                )
                reporter.report(Code.ACCESS_AFTER_END, [visit.touch], text, advice)


def check_ends(machine: CcuMachine, ends: Mapping[int, LaneClock]) -> None:
    """Report transfers and peers' accesses that may be unfinished when their rank ends."""
    for rank, end in ends.items():
        _check_end(machine, rank, end)


def warn_of_leftovers(machine: CcuMachine) -> None:
    """Warn of flags and registers whose values would reach the next launch."""
    for die in machine.dies.values():
        for part in (die.flags, die.x, die.g):
            part.warn_of_leftovers()
    for notifies in machine.notifies.values():
        notifies.warn_of_leftovers()


def _changed_data(first: CcuMachine, second: CcuMachine) -> Iterator[Finding]:
    """Yield a finding for each buffer that the second launch leaves with other data."""
    for rank, buffers in first.buffers.items():
        for (_, before), (_, after) in zip(buffers, second.buffers[rank], strict=True):
            if before.is_scratch or before.data is after.data:
                continue
            if not np.array_equal(before.data, after.data):
                at = int((before.data != after.data).argmax())
                text = f"rank {rank}'s {before.name} ends with other data, from byte {at}"
                finding = Finding(Code.WRONG_RESULT, Severity.ERROR, text, ranks=[rank])
                writer = after.last_write(at)
                yield writer.step.locate(finding, first.run.file) if writer else finding


def _reword_as_relaunch(finding: Finding, launches: int | None) -> None:
    finding.evidence.insert(0, f"in the second launch, it is {finding.code}")
    finding.message = f"Launched a second time, {finding.message}"
    finding.is_fatal |= finding.code == Code.BLOCKED
    finding.code, finding.severity = Code.UNSAFE_RELAUNCH, _RELAUNCH_SEVERITY[launches]
    finding.advice, finding.consequence = None, False


def relaunch_findings(
    first: CcuMachine, second: CcuMachine, found: Sequence[Finding], launches: int | None
) -> Iterator[Finding]:
    """Yield a second launch's errors, or its changed data, up to the first that is not allowed.

    Each rank was ordered only after its own first launch, which covers every way they can overlap.
    """
    allowed = first.run.allowed()  # these were to be expected again
    errors = [each for each in found if each.is_error and each.identity not in allowed]
    for finding in chain(errors, _changed_data(first, second)):
        _reword_as_relaunch(finding, launches)
        if first.run.allow:
            first.run.allow(finding)
        yield finding
        if not finding.allowance:
            return
