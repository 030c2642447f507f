"""Words a deadlock: what each group of like cores waits for, and who should have supplied it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Side, error
from ccutool.core.wording import counted, fold_names, numbered, ranges
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.scheduler import Reason
from ccutool.source.cores.messages import CoreKind, CoreName, CoreWaiting, WaitKind
from ccutool.source.cores.sources import (
    KernelSources,
    core_actor,
    core_names,
    core_of,
    placed,
    signed,
)
from ccutool.source.host.steps import HostStep

Stall = tuple[Actor, Finding]

# Why it waits, what for, and the advice.
_FIXED_WORDS = {
    WaitKind.PRODUCT: (
        "no IterateAll<false> with waitIterateAll is outstanding",
        "a product",
        "Give each WaitIterateAll one IterateAll<false> whose fourth argument is true.",
    ),
    WaitKind.CUBE: (
        "no cube core serves this Matmul",
        "a cube core",
        "The kernel needs cube cores, which must reach a REGIST_MATMUL_OBJ that names this object.",
    ),
    WaitKind.CLIENTS: (
        "it serves the vector cores' Matmuls there, and the kernel has no vector cores",
        "a vector core",
        "Define ASCENDC_CUBE_ONLY before the #include of the Matmul's header.",
    ),
    WaitKind.BATCH_WRITES: (
        "not every queue of the rank reaches this barrier",
        "the other queues",
        "Call QueueBarrier equally often on every queue of every block.",
    ),
}


def _names(cores: Sequence[CoreWaiting]) -> str:
    return core_names(core.at.core for core in cores)


class Deadlock:
    """The cores of the launches that cannot end."""

    def __init__(
        self,
        cores: Sequence[CoreWaiting],
        sources: KernelSources,
        ranks: int,
        reason_of: Callable[[CoreWaiting], Reason | None],
    ) -> None:
        """`reason_of` says what a core in a call of Hccl waits for."""
        self._cores, self._sources, self._ranks = cores, sources, ranks
        self._reason_of = reason_of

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

    def _suppliers(self, cores: Sequence[CoreWaiting]) -> list[CoreWaiting]:
        """Return the cores that have not set the flag that these wait for."""
        names = {
            CoreName(core.at.rank, *pair)
            for core in cores
            for pair in zip(core.suppliers[::2], core.suppliers[1::2], strict=True)
        }
        return [core for core in self._cores if core.at.core in names]

    def _without_supplier(self, cores: Sequence[CoreWaiting]) -> Finding:
        first, text = cores[0], self._stuck(cores)
        if first.kind == WaitKind.FLAG:
            text += f": no core has ever set flag {first.words[0]} for it"
            advice = "Compare the id and the mode on both sides, and see that the set is reached."
            # Whoever was to set it may be stuck before that, unless all the others have returned.
            others = (c for c in self._cores if c.at.rank == first.at.rank and c not in cores)
            is_effect = any(core.kind not in (WaitKind.RETURNED, WaitKind.FLAG) for core in others)
            return error(
                Code.BLOCKED,
                text,
                expected=f"flag {first.words[0]}",
                advice=advice,
                consequence=is_effect,
            )
        absent = "cube cores" if first.at.kind == CoreKind.AIV else "vector cores"
        text += f": SyncAll<false> waits for {absent} too, and the kernel has none"
        return error(Code.BLOCKED, text, expected=f"the {absent}", advice="Use SyncAll<true>.")

    def _flag(self, cores: Sequence[CoreWaiting]) -> Finding:
        first, text, missing = cores[0], self._stuck(cores), self._suppliers(cores)
        if not missing:
            return self._without_supplier(cores)
        is_barrier = first.kind == WaitKind.BARRIER
        awaited = "it" if is_barrier else f"setting flag {first.words[0]}"
        if returned := [core for core in missing if core.kind == WaitKind.RETURNED]:
            text += f": {_names(returned)} returned without {awaited}"
            advice = (
                "Every core must call SyncAll equally often, even one that has no work."
                if is_barrier
                else "Each wait needs a set from every sender: in mode 2, from both AIVs."
            )
            return error(Code.BLOCKED, text, expected=_names(returned), advice=advice)
        # Within one SyncAll, the cores that hold it up are those which have not reached it.
        missing = [core for core in missing if core.at.site != first.at.site] or missing
        text += (
            ": " if is_barrier else f": it lacks flag {first.words[0]} from {_names(missing)}, and "
        )
        stuck = [core for core in missing if core.at.site == missing[0].at.site]
        text += f"{_names(stuck)} cannot get past {self._sources.call(stuck[0].at)}"
        # Cores that wait for one another's flags are the cause themselves.
        is_effect = not self._is_in_a_circle(first)
        return error(Code.BLOCKED, text, expected=_names(missing), consequence=is_effect)

    def _is_in_a_circle(self, start: CoreWaiting) -> bool:
        seen: set[CoreName] = set()
        front = [start]
        while front := [core for core in self._suppliers(front) if core.at.core not in seen]:
            seen.update(core.at.core for core in front)
        return start.at.core in seen

    def _other(self, cores: Sequence[CoreWaiting]) -> Finding:
        first, text = cores[0], self._stuck(cores)
        if first.kind == WaitKind.QUEUE:
            reasons = list(filter(None, map(self._reason_of, cores)))
            suppliers = fold_names(
                dict.fromkeys(name for each in reasons for name in each.suppliers)
            )
            text += f": waiting for {reasons[0].what}"
            text += f"; it should have come from {suppliers}" if suppliers else ""
            return error(Code.BLOCKED, text, expected=reasons[0].what, consequence=True)
        if first.kind == WaitKind.QUERY:
            text += f": it still returns {signed(first.words[0], 64)}"
            return error(Code.BLOCKED, text, expected="a turn", consequence=True)
        why, expected, advice = _FIXED_WORDS[first.kind]
        return error(Code.BLOCKED, f"{text}: {why}", expected=expected, advice=advice)

    def _finding(self, cores: Sequence[CoreWaiting]) -> Finding:
        if cores[0].kind == WaitKind.POLL:
            return self._poll(cores)
        is_flag = cores[0].kind in (WaitKind.FLAG, WaitKind.BARRIER)
        return self._flag(cores) if is_flag else self._other(cores)

    def _awaited_side(self, cores: Sequence[CoreWaiting]) -> Side:
        """Return who should end the wait of these cores, and what it does instead."""
        first, sources = cores[0], self._sources
        if first.kind == WaitKind.POLL and first.is_dirty:
            does = f"{sources.call(first.writer)} stays in its cache"
            return Side(core_of(first.writer), does, sources.site(first.writer.site).place)
        if first.kind == WaitKind.POLL and first.usual_writer:
            usual = sources.statement(first.usual_writer)
            return Side("another core", f"{usual.title} ends this wait elsewhere", usual.site.place)
        if first.kind in (WaitKind.QUEUE, WaitKind.QUERY):
            return Side("the server", "does not give it")
        missing = self._suppliers(cores)
        if returned := [core for core in missing if core.kind == WaitKind.RETURNED]:
            return Side(_names(returned), "returned from the kernel")
        if stuck := [core for core in missing if core.at.site != first.at.site] or missing:
            return self._waiting_side([c for c in stuck if c.at.site == stuck[0].at.site])
        return Side("no core", "provides it")

    def _waiting_side(self, cores: Sequence[CoreWaiting]) -> Side:
        at = cores[0].at
        does = f"cannot get past {self._sources.call(at)}"
        return Side(_names(cores), does, self._sources.site(at.site).place)

    def _edge(self, cores: Sequence[CoreWaiting], expected: str) -> MissingEdge:
        if cores[0].kind == WaitKind.FLAG:
            expected = f"flag {cores[0].words[0]}"
        elif cores[0].kind == WaitKind.BARRIER:
            expected = "arrival at the barrier"
        return MissingEdge(self._awaited_side(cores), self._waiting_side(cores), expected)

    def stalls(self) -> Iterator[Stall]:
        """Yield each waiting core with its group's finding. The earliest launches come first."""
        groups: dict[object, list[CoreWaiting]] = defaultdict(list)
        for core in sorted(self._cores, key=lambda core: core.at.launch):
            if core.kind != WaitKind.RETURNED:
                reason = self._reason_of(core) if core.kind == WaitKind.QUEUE else None
                site = self._sources.site(core.at.site)
                in_queue = (core.words[0], reason.what) if reason else None  # a group and a turn
                groups[core.kind, core.at.kind, site, in_queue].append(core)
        for cores in groups.values():
            statement, finding = self._sources.statement(cores[0].at.site), self._finding(cores)
            finding.ranks = sorted({core.at.rank for core in cores})
            finding.edge = self._edge(cores, finding.expected)
            placed(finding, [statement.site])
            for core in cores:
                actor = core_actor(core.at.core)
                actor.line = HostStep.of(statement.name, statement.site)
                yield actor, finding
