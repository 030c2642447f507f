"""Words a deadlock: what each group of like cores waits for, and who should have supplied it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import counted, numbered, ranges
from ccutool.sim.engine.actor import Actor
from ccutool.source.cores.messages import CoreWaiting, WaitKind
from ccutool.source.cores.sources import KernelSources, core_actor, core_names, core_of, placed
from ccutool.source.host.steps import HostStep


def _names(cores: Sequence[CoreWaiting]) -> str:
    return core_names((core.at.rank, core.at.block) for core in cores)


class Deadlock:
    """The cores of the launches that cannot end."""

    def __init__(self, cores: Sequence[CoreWaiting], sources: KernelSources, ranks: int) -> None:
        self._cores, self._sources, self._ranks = cores, sources, ranks

    def _stuck(self, cores: Sequence[CoreWaiting]) -> str:
        launches = {core.at.launch for core in cores}
        when = f"launch{'es' * (len(launches) > 1)} {ranges(launches)}"
        return f"{_names(cores)} cannot get past {self._sources.call(cores[0].at)}, in {when}"

    def _flag_state(self, core: CoreWaiting) -> str:
        flag, value = self._sources.bytes_of(core.span), ", ".join(map(str, core.words))
        state = f"{core_of(core.at)} reads {flag}, which starts with {value}"
        if not core.writer.site:
            return f"{state}, and which no core has written"
        writer = (
            f"{self._sources.call(core.writer)} ({core_of(core.writer)}, launch "
            f"{core.writer.launch})"
        )
        if core.is_dirty:
            return f"{state}. What {writer} stores there is still in that core's cache"
        return f"{state} from {writer}"

    def _name_supplier(self, finding: Finding, core: CoreWaiting) -> None:
        """Add what is known from the line that has ended this wait before, if one has."""
        if core.is_dirty:
            finding.advice = "Call DataCacheCleanAndInvalid after that store."
            return
        if not core.usual_writer:
            finding.advice = (
                "No write has ever ended this wait: compare the address on both sides. A finite "
                "loop that rereads it over 10,000 times looks the same; read it before that loop."
            )
            return
        usual = self._sources.statement(core.usual_writer)
        fact = f"elsewhere, {usual.name} at {usual.site.with_callers()} has ended this wait"
        counts = [*core.usual_writes, *[0] * (self._ranks - len(core.usual_writes))]
        finding.advice = "Check that line's address and value, and that nothing overwrites them."
        if min(counts) < max(counts):
            behind = numbered("rank", (r for r, n in enumerate(counts) if n == min(counts)))
            times = counted(min(counts), "time")
            fact += f"; it has run {times} on {behind}, and up to {max(counts)} on the others"
            finding.advice = f"See why that line runs less often on {behind}."
        finding.evidence.append(fact)

    def _poll(self, cores: Sequence[CoreWaiting]) -> Finding:
        first = cores[0]
        text = f"{self._stuck(cores)}. {self._flag_state(first)}"
        finding = error(
            Code.BLOCKED, text, expected=f"a write of {self._sources.bytes_of(first.span)}"
        )
        self._name_supplier(finding, first)
        finding.evidence += self._sources.origin_of(first.span)
        return finding

    def _barrier(self, cores: Sequence[CoreWaiting]) -> Finding:
        first = cores[0]
        text = self._stuck(cores)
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

    def stalls(self) -> Iterator[tuple[Actor, Finding]]:
        """Yield each waiting core with its group's finding. The earliest launches come first."""
        groups: dict[object, list[CoreWaiting]] = defaultdict(list)
        for core in sorted(self._cores, key=lambda core: core.at.launch):
            if core.kind != WaitKind.RETURNED:
                groups[core.kind, self._sources.site(core.at.site)].append(core)
        for cores in groups.values():
            first, statement = cores[0], self._sources.statement(cores[0].at.site)
            is_poll = first.kind == WaitKind.POLL
            finding = self._poll(cores) if is_poll else self._barrier(cores)
            finding.ranks = sorted({core.at.rank for core in cores})
            placed(finding, [statement.site])
            for core in cores:
                actor = core_actor(core.at.rank, core.at.block)
                actor.line = HostStep.of(statement.name, statement.site)
                yield actor, finding
