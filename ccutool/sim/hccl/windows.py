"""Who signals whom, across all ranks, and why an await is never satisfied."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import numbered, sentence
from ccutool.sim.cores.access_calls import OnPeer, Write
from ccutool.sim.cores.signal_words import AwaitedWord
from ccutool.sim.cores.window_calls import AwaitWord, SignalWord
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.program import calls_of
from ccutool.sim.engine.run import MOST_OF_A_CODE, actor_names
from ccutool.sim.hccl.plan import Plan

SignalKey = tuple[str, int, int]  # its buffer, offset and value


def uses_windows(plan: Plan) -> bool:
    programs = {id(lines): lines for rank in plan.ranks for lines in rank.programs.values()}
    return any(call.rank for lines in programs.values() for call in calls_of(OnPeer, lines))


class Windows:
    """An index of every rank's `signal` lines, used to explain a blocked `await`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @cached_property
    def _signals(self) -> dict[SignalKey, dict[int, set[int]]]:
        """For each word: by target rank, the ranks that signal it there."""
        signals: dict[SignalKey, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for own, rank in enumerate(self._plan.ranks):
            for call in {
                call for lines in rank.programs.values() for call in calls_of(SignalWord, lines)
            }:
                signals[call.buffer, call.offset_from(own), call.value][
                    call.target(own, self._plan.size)
                ].add(own)
        return signals

    def _matching_signals(self, word: AwaitedWord) -> list[dict[int, set[int]]]:
        """Return the signals that store an accepted value at the word's offset, on any rank."""
        place = word.buffer, word.offset
        if not word.at_least:
            return [self._signals[word.buffer, word.offset, word.value]]
        return [
            by for key, by in self._signals.items() if key[:2] == place and word.accepts(key[2])
        ]

    def signallers(self, word: AwaitedWord) -> list[int]:
        return sorted({sender for by in self._matching_signals(word) for sender in by[word.rank]})

    def _likely_signallers(self, waiter: int, awaited: AwaitedWord) -> tuple[list[int], str]:
        """Return the ranks that probably should signal a word that none does, and why."""
        rank = awaited.rank
        groups = (senders for by in self._matching_signals(awaited) for senders in by.values())
        elsewhere = set().union(*groups) - {waiter}
        if len(elsewhere) == 1:
            return sorted(elsewhere), "it signals that word on other ranks only"
        here = [
            (word, by_target[rank])
            for word, by_target in self._signals.items()
            if by_target.get(rank)
        ]
        for (buffer, offset, value), senders in here:
            if (buffer, offset) == (awaited.buffer, awaited.offset):
                return sorted(senders), f"it stores {value} there"
        if rank != waiter:
            return [rank], "the word is its own"
        writers = {
            own
            for own, peer in enumerate(self._plan.ranks)
            for lines in peer.programs.values()
            if own != rank
            and any(write.target(own, self._plan.size) == rank for write in calls_of(Write, lines))
        }
        silent = writers.difference(*(senders for _, senders in here))
        if silent or self._plan.size != 2:
            return sorted(silent), "it writes to this rank, and signals it nothing"
        return [1 - rank], "it is the only peer"

    def causes(
        self, waiting: Sequence[Actor], held: Collection[int | None], file: str | None
    ) -> list[Finding]:
        """Return a finding for each await that no blocked rank (those in `held`) can satisfy."""
        findings: list[Finding] = []
        for actor in waiting:
            call, rank = actor.call, actor.rank or 0
            if not (isinstance(call, AwaitWord) and actor.line) or len(findings) >= MOST_OF_A_CODE:
                continue
            awaits = f"{actor_names([actor])}, {actor.line}"
            word = call.awaited(rank, self._plan.size)
            if planned := self.signallers(word):
                if any(peer in held for peer in planned):
                    continue
                text = (
                    f"{sentence(numbered('rank', planned))} signalled, but the word changed again "
                    f"before {awaits} saw it"
                )
                finding = error(Code.SIGNAL_OVERWRITTEN, text, ranks=planned)
            else:
                peers, why = self._likely_signallers(rank, word)
                who = (
                    f"{sentence(numbered('rank', peers))} never signals"
                    if peers
                    else "No rank signals"
                )
                text = f"{who} the word that {awaits} waits for" + (f": {why}" if peers else "")
                finding = error(
                    Code.MISSING_SIGNAL, text, ranks=peers, expected=call.value, offset=call.offset
                )
            findings.append(actor.line.locate(finding, file))
        return findings
