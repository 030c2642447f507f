"""Words a deadlock: what each group of like cores waits for, and who should have supplied it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import counted, numbered
from ccutool.sim.engine.actor import Actor
from ccutool.source.cores.messages import CoreWaiting, WaitKind
from ccutool.source.cores.sources import KernelSources, core_actor, core_names, core_of, placed
from ccutool.source.host.steps import HostStep

_MOST_EXAMPLES = 3


def _names(cores: Sequence[CoreWaiting]) -> str:
    return core_names((core.at.rank, core.at.block) for core in cores)


class Deadlock:
    """The cores of the launches that cannot end."""

    def __init__(self, cores: Sequence[CoreWaiting], sources: KernelSources) -> None:
        self._cores, self._sources = cores, sources

    def _flag_state(self, core: CoreWaiting) -> str:
        flag, value = self._sources.bytes_of(core.span), ", ".join(map(str, core.words))
        state = f"{core_of(core.at)} reads {flag}, which starts with {value}"
        if not core.writer.site:
            return f"{state}, and which no core has written"
        writer = f"{self._sources.call(core.writer)} ({core_of(core.writer)}, launch {core.writer.launch})"
        if core.is_dirty:
            return f"{state}. What {writer} stores there is still in that core's cache"
        return f"{state} from {writer}"

    def _supplier(self, core: CoreWaiting, ranks: int) -> str | None:
        """Return advice from the line that has ended this wait before, if one has."""
        if core.is_dirty:
            return "Call DataCacheCleanAndInvalid after that store."
        if not core.usual_writer:
            return None
        usual = self._sources.statement(core.usual_writer)
        line = f"{usual.name} at {usual.site.with_callers()}"
        counts = [*core.usual_writes, *[0] * (ranks - len(core.usual_writes))]
        if min(counts) == max(counts):
            return f"Elsewhere, {line} has ended this wait. Check its address and its value."
        behind = [rank for rank, count in enumerate(counts) if count == min(counts)]
        return (
            f"Elsewhere, {line} has ended this wait. On {numbered('rank', behind)} it has run "
            f"{counted(min(counts), 'time')}, and on others up to {max(counts)}: start there."
        )

    def _poll(self, cores: Sequence[CoreWaiting], ranks: int) -> Finding:
        first = cores[0]
        launches = numbered("launch", {core.at.launch for core in cores}).replace("hs ", "hes ")
        text = (
            f"{_names(cores)} cannot get past {self._sources.call(first.at)}, in {launches}. "
            f"{self._flag_state(first)}"
        )
        finding = error(Code.BLOCKED, text, advice=self._supplier(first, ranks))
        finding.expected = f"a write of {self._sources.bytes_of(first.span)}"
        finding.evidence = [self._flag_state(core) for core in cores[1:_MOST_EXAMPLES]]
        finding.evidence += self._sources.origin_of(first.span)
        return finding

    def _barrier(self, cores: Sequence[CoreWaiting]) -> Finding:
        first = cores[0]
        text = f"{_names(cores)} cannot get past {self._sources.call(first.at)}, in launch {first.at.launch}"
        if first.kind == WaitKind.MIXED_BARRIER:
            text += ": SyncAll<false> waits for cube cores too, and the kernel has none"
            return error(Code.BLOCKED, text, expected="the cube cores", advice="Use SyncAll<true>.")
        ranks = {core.at.rank for core in cores}
        missing = [c for c in self._cores if c.at.rank in ranks and c.kind != WaitKind.BARRIER]
        if returned := [core for core in missing if core.kind == WaitKind.RETURNED]:
            text += f": {_names(returned)} returned without it"
            advice = "Every core must call SyncAll equally often, even one that has no work."
            return error(Code.BLOCKED, text, expected=_names(returned), advice=advice)
        text += f": {_names(missing)} cannot get past {self._sources.call(missing[0].at)}"
        return error(Code.BLOCKED, text, expected=_names(missing), consequence=True)

    def stalls(self, ranks: int) -> Iterator[tuple[Actor, Finding]]:
        """Yield each waiting core with its group's finding. The earliest launches come first."""
        groups: dict[object, list[CoreWaiting]] = defaultdict(list)
        for core in sorted(self._cores, key=lambda core: core.at.launch):
            if core.kind != WaitKind.RETURNED:
                groups[core.kind, self._sources.site(core.at.site)].append(core)
        for cores in groups.values():
            first, statement = cores[0], self._sources.statement(cores[0].at.site)
            is_poll = first.kind == WaitKind.POLL
            finding = self._poll(cores, ranks) if is_poll else self._barrier(cores)
            finding.ranks = sorted({core.at.rank for core in cores})
            placed(finding, [statement.site])
            for core in cores:
                actor = core_actor(core.at.rank, core.at.block)
                actor.line = HostStep.of(statement.name, statement.site)
                yield actor, finding
