"""Which rank holds up an MoE dispatch or combine, by every rank's window."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict, error, note
from ccutool.core.wording import RankNames, joined, numbered, sentence
from ccutool.formats.dumps.window import COMBINE, DISPATCH, MoeWindow
from ccutool.rules.compare import vote

_MUST_AGREE = {
    "ep_size": (Code.WORLD_SIZE_MISMATCH, "epWorldSize"),
    "experts": (Code.EXPERT_NUM_MISMATCH, "moeExpertNum"),
    "global_bs": (Code.GLOBAL_BS_MISMATCH, "globalBs"),
}
_MOST_LISTED = 6
_BRING_ALL = "Collect extra-info/data-dump from every host, and the logs."
_MASKS = "A mask can make a rank that has finished look as if it had not"


class Ruling(NamedTuple):
    """A verdict on an MoE hang, and the finding that supports it."""

    verdict: Verdict
    finding: Finding


class MoeJudge:
    """Compares the ranks' MoE windows to find the rank at fault. `doubts` collects caveats."""

    def __init__(self, windows: Mapping[int, MoeWindow], names: RankNames) -> None:
        self.doubts: list[str] = []
        self._windows, self._names = dict(sorted(windows.items())), names
        self.size = Counter(window.size for window in windows.values()).most_common(1)[0][0]
        self.awaits = {rank: window.awaited() for rank, window in self._windows.items()}
        self._absent = [rank for rank in range(self.size) if rank not in windows]
        progress = {rank: w.calls(DISPATCH) + w.calls(COMBINE) for rank, w in self._windows.items()}
        lowest = min(progress.values())
        self._last = [rank for rank, calls in progress.items() if calls == lowest]
        self._awaited = sorted({peer for rank in self._last for peer in self.awaits[rank]})
        self._first = self._windows[self._last[0]]
        self._call = f"{self._first.operator} {self._first.calls(self._first.operator)}"

    def _fault(self, code: Code, ranks: Collection[int], text: str, **details: object) -> Ruling:
        return Ruling(
            Verdict.FAULT,
            error(code, sentence(f"{self._names(ranks)} {text}"), ranks=sorted(ranks), **details),
        )

    def _wrong_rank_or_size(self) -> Iterator[Ruling]:
        for code, name, passed, true in (
            (Code.RANK_ID_MISMATCH, "epRankId", "ep_rank", attrgetter("first.rank")),
            (Code.WORLD_SIZE_MISMATCH, "epWorldSize", "ep_size", attrgetter("size")),
        ):
            wrong = {
                rank: (getattr(records[0], passed), true(window))
                for rank, window in self._windows.items()
                for records in window.records.values()
                if records and getattr(records[0], passed) != true(window)
            }
            for found, expected in list(wrong.values())[:1]:
                yield self._fault(
                    code,
                    wrong,
                    f"passed {name} {found}, where the communicator has {expected}",
                    expected=expected,
                    found=found,
                )

    def _disagreements(self) -> Iterator[Ruling]:
        for key, (code, name) in _MUST_AGREE.items():
            by_call: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
            for rank, window in self._windows.items():
                for operator, records in window.records.items():
                    if records:
                        by_call[operator, records[0].calls][rank] = getattr(records[0], key)
            for (operator, _), values in by_call.items():
                if len(set(values.values())) == 1:
                    continue
                odd, usual = vote(values)
                found = joined(str(values[rank]) for rank in odd)
                if key == "global_bs" and self._first.is_a2:
                    self.doubts.append(f"Ranks differ in {name}, which A2 allows")
                    break
                others = (
                    ", and no value has a majority"
                    if usual is None
                    else f", where the others used {usual}"
                )
                yield self._fault(
                    code,
                    odd,
                    f"used {name} {found} in {operator}{others}",
                    expected=usual,
                    found=values[odd[0]],
                )

    def _call_counts(self) -> Iterator[Ruling]:
        dispatches = {rank: window.calls(DISPATCH) for rank, window in self._windows.items()}
        unpaired = [
            rank
            for rank, window in self._windows.items()
            if dispatches[rank] - window.calls(COMBINE) not in (0, 1)
        ]
        if unpaired and len(unpaired) < len(self._windows):
            window = self._windows[unpaired[0]]
            yield self._fault(
                Code.CALL_MISMATCH,
                unpaired,
                f"called dispatch {window.calls(DISPATCH)} times and combine "
                f"{window.calls(COMBINE)} times: the two must alternate",
            )
        spread = max(dispatches.values()) - min(dispatches.values())
        if spread > 1 or (
            spread and all(window.operator == DISPATCH for window in self._windows.values())
        ):
            odd, usual = vote(dispatches)
            others = (
                ", and no count has a majority" if usual is None else f", and the others {usual}"
            )
            yield self._fault(
                Code.CALL_MISMATCH,
                odd,
                f"called dispatch {joined(str(dispatches[rank]) for rank in odd)} times{others}",
                expected=usual,
                found=dispatches[odd[0]],
            )

    def _finished(self) -> Iterator[Ruling]:
        if len(self._last) < len(self._windows) or not all(
            window.is_finished for window in self._windows.values()
        ):
            return
        text = (
            f"{sentence(self._names(self._windows))} finished {self._call}, so whatever caused "
            f"the dumps was not a flag wait"
        )
        if self._absent:
            yield Ruling(
                Verdict.UNKNOWN,
                error(
                    Code.PARTIAL,
                    f"{text} of theirs; there is no dump of {self._names(self._absent)}",
                ),
            )
        else:
            advice = "Look in the logs for the error that caused the dumps."
            yield Ruling(Verdict.OK, note(Code.CLEAN_FINISH, text, advice=advice))

    def _waiters(self, peers: Collection[int]) -> str:
        waiting = [rank for rank in self._last if not self.awaits[rank].keys().isdisjoint(peers)]
        return (
            f"{self._names(waiting)} {'wait' if len(waiting) > 1 else 'waits'} for "
            f"{'them' if len(peers) > 1 else 'it'}"
        )

    def _missing_dumps(self) -> Iterator[Ruling]:
        advice = "Read that rank's log: it died, or is stuck elsewhere."
        if len(self._windows) == 1 and self._absent:
            self.doubts.append("A lone dump may be from the one rank that called once too often")
        if absent := [rank for rank in self._absent if rank in self._awaited]:
            text = f"never arrived at {self._call}, and left no dump; {self._waiters(absent)}"
            ruling = self._fault(Code.MISSING_RANK, absent, text, advice=advice)
            if self._first.is_a2 and len(absent) < len(self._absent):
                # An A2 marks only a peer that is slow, which may itself wait for an absent rank.
                others = self._names([rank for rank in self._absent if rank not in absent])
                ruling.finding.message += f". It may itself wait for {others}, with no dump here"
                ruling.finding.advice = _BRING_ALL
                ruling = ruling._replace(verdict=Verdict.UNKNOWN)
            yield ruling
        elif self._absent and not self._awaited:
            if self._first.operator == DISPATCH and self._first.first.experts <= len(
                self._first.records[DISPATCH]
            ):
                self.doubts.append(
                    "With no more experts than cores, no core has two slots, so no missing flag "
                    "can be proved"
                )
            text = (
                f"left no dump, while the others are stuck in {self._call}. No flag is provably "
                f"missing, so those dumps may just not have been brought"
            )
            ruling = self._fault(Code.MISSING_RANK, self._absent, text, advice=advice)
            is_alone = len(self._absent) == 1 and not any(self.awaits.values())
            yield ruling if is_alone else ruling._replace(verdict=Verdict.UNKNOWN)

    def _faults_in_dumped_ranks(self) -> Iterator[Ruling]:
        suspects = [rank for rank in self._awaited or self._last if rank in self._windows]
        if bad := [rank for rank in suspects if self._windows[rank].bad_ids]:
            window = self._windows[bad[0]]
            self.doubts.append(
                "Zero, copy and constant experts may use ids from moeExpertNum on, and masked "
                "tokens may hold anything"
            )
            yield self._fault(
                Code.BAD_EXPERT_ID,
                bad,
                f"passed the expert ids {joined(map(str, window.bad_ids))}, outside 0 to "
                f"{window.first.experts - 1}",
                found=window.bad_ids[0],
            )
        if self._awaited:
            yield self._fault(
                Code.FLAGS_MISSING,
                self._awaited,
                f"left a dump, but its flags of {self._call} never landed; "
                f"{self._waiters(self._awaited)}",
            )
        self.doubts.append(_MASKS)
        if len(self._last) < len(self._windows):
            behind = [
                rank for rank in self._last if not self._windows[rank].is_finished
            ] or self._last
            self.doubts.append(
                "On a 950 the combine flags may lie outside the dump, so a rank that is behind "
                "may be a victim"
            )
            yield self._fault(
                Code.RANK_BEHIND,
                behind,
                f"got no further than {self._call}, which the others have left",
            )
        yield Ruling(
            Verdict.UNKNOWN,
            error(
                Code.ALL_STUCK, f"Every rank is in {self._call}, and no flag is provably missing"
            ),
        )

    def _evidence(self) -> Iterator[str]:
        """Yield lines that say which ranks wait for which, and on which cores."""
        alike: dict[tuple[int, str, str], list[int]] = defaultdict(list)
        for rank in sorted(self.awaits, key=lambda rank: rank not in self._last):
            window = self._windows[rank]
            for peer, cores in self.awaits[rank].items():
                alike[
                    peer,
                    f"{window.operator} {window.calls(window.operator)}",
                    f" on {numbered('core', cores)}" if cores else "",
                ].append(rank)
        for (peer, call, where), ranks in list(alike.items())[:_MOST_LISTED]:
            yield f"{self._names(ranks)}: in {call}, awaiting {self._names([peer])}{where}"

    def ruling(self) -> Ruling:
        """Return the ruling of the first rule that applies, with its evidence."""
        rules = (
            self._wrong_rank_or_size,
            self._disagreements,
            self._call_counts,
            self._finished,
            self._missing_dumps,
            self._faults_in_dumped_ranks,
        )
        ruling = next(ruling for rule in rules for ruling in rule())
        ruling.finding.evidence += self._evidence()
        if ruling.finding.code == Code.MISSING_RANK:
            self.doubts.append(
                "A rank that skipped a whole dispatch and combine shows only as missing, later"
            )
        if self._first.is_a2 and self._awaited:
            self.doubts.append(
                "On A2 a mark is never cleared, so it may be from an earlier slow call"
            )
        if ruling.finding.code in (Code.FLAGS_MISSING, Code.RANK_BEHIND, Code.CALL_MISMATCH):
            self.doubts.append("Ranks dump at different moments")
        uneven = [
            rank
            for rank, window in self._windows.items()
            if any(
                len({record.calls for record in records}) > 1 for records in window.records.values()
            )
        ]
        if uneven:
            self.doubts.append(
                f"On {self._names(uneven)}, cores differ in their call counts; core 0's are used, "
                f"and `decode` lists the rest"
            )
        return ruling
