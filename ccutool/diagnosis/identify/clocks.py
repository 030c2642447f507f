"""Puts the hosts of one run on one clock."""

from collections import Counter, defaultdict

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, note
from ccutool.core.thresholds import SAME_START
from ccutool.core.wording import joined
from ccutool.diagnosis.identify.process import Process
from ccutool.logs.clock import duration_text
from ccutool.logs.origin import host_label

Machine = tuple[str, str | None]  # its folder, and its address: one folder may hold several hosts


def _finish_times(processes: list[Process]) -> dict[Machine, list[float]]:
    """Return, by host, when ranks finished joining the group that spans the most hosts."""
    by_group: dict[str, dict[Machine, list[float]]] = defaultdict(lambda: defaultdict(list))
    for process in sorted(processes, key=lambda process: process.rank or 0):
        for name, own in process.groups.items():
            if own.joined and own.joined.time is not None:
                by_group[name][process.host, process.server].append(own.joined.time)
    return max(by_group.values(), key=len, default={})


def align_clocks(processes: list[Process]) -> Finding | None:
    """Shift the processes' times onto one host's clock. Return a note if any were shifted.

    Only the lines that end an initialisation are used. By any other, a late host would look
    punctual.
    """
    finished = {
        machine: sorted(times)[len(times) // 2]
        for machine, times in _finish_times(processes).items()
    }
    if len(finished) < 2:
        return None
    reference_machine, reference = next(iter(finished.items()))
    offsets = {
        machine: time - reference
        for machine, time in finished.items()
        if abs(time - reference) > SAME_START
    }
    machines_of_folder = Counter(folder for folder, _ in finished)
    by_folder = {
        folder: offset for (folder, _), offset in offsets.items() if machines_of_folder[folder] == 1
    }
    for process in processes:
        if offset := offsets.get((process.host, process.server), by_folder.get(process.host)):
            process.shift(offset)
    if not offsets:
        return None

    def name(machine: Machine) -> str:
        return (
            host_label(machine[0])
            if machines_of_folder[machine[0]] == 1
            else machine[1] or "a host"
        )

    hosts = joined(
        f"{name(machine)} is {duration_text(abs(offset))} {'ahead' if offset > 0 else 'behind'}"
        for machine, offset in offsets.items()
    )
    text = (
        f"By the lines that end initialisation, the clock of {hosts}; times are shown on the "
        f"clock of {name(reference_machine)}"
    )
    return note(Code.ASSUMED_CLOCK, text)
