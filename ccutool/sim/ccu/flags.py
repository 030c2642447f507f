"""A die's flags, and the rules that make each wait pair with the same set under every schedule.

A *take* is a wait that clears its bits, or a `clear`. A *look* is a `keep` wait, or a notify's
read of its source. A bit's *epoch* runs from one take to the next. docs/soundness.md has the rules.
"""

from collections import defaultdict
from functools import cache

from msgspec import Struct

from ccutool.core.codes import Code
from ccutool.sim.ccu.accesses import COPIES_APART, CcuAccess, Reporter, are_copies_of_a_loop
from ccutool.sim.ccu.lanes import ClockSnapshot
from ccutool.sim.engine.run import Arrow
from ccutool.sim.engine.scheduler import Signal

_OWN_BITS = "Give each of the two a bit of its own, and wait for both."
_ANSWER = "Use another bit, or have the setter wait for an answer that follows the first wait."


@cache
def bits_of(mask: int) -> list[int]:
    """The mask's bits, each as a mask."""
    return [1 << bit for bit in range(16) if mask >> bit & 1]


class FlagSet(Struct):
    """One setting of flag bits: who set them, the clock that they carry, and when."""

    touch: CcuAccess
    snapshot: ClockSnapshot
    time: int


class Epoch:
    """What has happened to one bit since its last take. Each dict holds one touch per lane."""

    __slots__ = (
        "awaited",
        "by_peer",
        "by_wait",
        "earliest_sets",
        "first",
        "kept",
        "latest_sets",
        "looks",
        "rival",
        "take",
        "zero_copies",
    )

    def __init__(self, take: CcuAccess | None = None, by_wait: bool = False, awaited: bool = False):
        self.take, self.by_wait = take, by_wait
        self.awaited = awaited  # in this epoch or an earlier one
        self.first: FlagSet | None = None
        self.rival: CcuAccess | None = None  # a set that does not know the first
        self.by_peer: CcuAccess | None = None
        self.kept: CcuAccess | None = None  # a `keep` wait that learnt from the first set
        self.earliest_sets: dict[int, CcuAccess] = {}
        self.latest_sets: dict[int, CcuAccess] = {}
        self.looks: dict[int, CcuAccess] = {}
        self.zero_copies: dict[int, CcuAccess] = {}

    def forked(self) -> "Epoch":
        twin = Epoch(self.take, self.by_wait, self.awaited)
        twin.first, twin.rival, twin.by_peer, twin.kept = (
            self.first,
            self.rival,
            self.by_peer,
            self.kept,
        )
        twin.earliest_sets, twin.latest_sets = dict(self.earliest_sets), dict(self.latest_sets)
        twin.looks, twin.zero_copies = dict(self.looks), dict(self.zero_copies)
        return twin

    def take_is_known(self, touch: CcuAccess) -> bool:
        return self.take is None or touch.happens_after(self.take)

    def a_set_is_known(self, touch: CcuAccess) -> bool:
        return any(map(touch.happens_after, self.earliest_sets.values()))

    def can_vouch(self, wait: CcuAccess) -> bool:
        """True if the wait is ordered after the last take, and no racing set could release it."""
        return self.take_is_known(wait) and (self.rival is None or self.a_set_is_known(wait))


class CkeFlags:
    """A die's flag (CKE) registers. Reports sets, waits and clears that race or merge."""

    def __init__(self, rank: int, reporter: Reporter) -> None:
        self.values: dict[int, int] = defaultdict(int)
        self.signals: dict[int, Signal] = defaultdict(Signal)
        self.epochs: dict[tuple[int, int], Epoch] = defaultdict(Epoch)
        self._rank, self._reporter = rank, reporter

    def forked(self, reporter: Reporter) -> "CkeFlags":
        """Return a copy, with the flags' history, that reports to `reporter`."""
        twin = CkeFlags(self._rank, reporter)
        twin.values.update(self.values)
        twin.epochs.update({key: epoch.forked() for key, epoch in self.epochs.items()})
        return twin

    def _name(self, cke: int, bit: int) -> str:
        naming = self._reporter.naming(self._rank)
        return naming.on_rank(naming.bits(cke, bit), self._rank)

    def _report_merged_sets(
        self, cke: int, bit: int, one: CcuAccess, other: CcuAccess, wait: CcuAccess
    ) -> None:
        name = self._reporter.name
        text = (
            f"{name(one)} and {name(other)} both set {self._name(cke, bit)}, which is one bit: "
            f"{wait.step} can pass after either, and so vouches for neither"
        )
        advice = COPIES_APART if are_copies_of_a_loop(one, other) else _OWN_BITS
        self._reporter.report(Code.NOTIFY_MERGED, [wait, one, other], text, advice)

    def _report_race(
        self, cke: int, bit: int, one: CcuAccess, does: str, other: CcuAccess, also: str
    ) -> None:
        name = self._reporter.name
        text = (
            f"{name(one)} {does} {self._name(cke, bit)}, and {name(other)} {also} it: either can "
            "come first"
        )
        self._reporter.report(Code.FLAG_RACE, [one, other], text)

    def _check_set(self, cke: int, bit: int, epoch: Epoch, touch: CcuAccess) -> None:
        if epoch.take and not touch.happens_after(epoch.take):
            if epoch.by_wait:
                name = self._reporter.name
                text = (
                    f"{name(touch)} can set {self._name(cke, bit)} before {name(epoch.take)} has "
                    "taken an earlier set of it: the two then merge, and one is lost"
                )
                is_local = touch.actor.rank == self._rank
                advice = _OWN_BITS if is_local else _ANSWER
                self._reporter.report(Code.NOTIFY_MERGED, [touch, epoch.take], text, advice)
            else:
                self._report_race(cke, bit, touch, "sets", epoch.take, "clears")
        for notify in epoch.zero_copies.values():
            if not touch.happens_after(notify):
                self._report_race(cke, bit, notify, "copies", touch, "sets")
        if epoch.first and not touch.happens_after(epoch.first.touch):
            epoch.rival = epoch.rival or touch
            if epoch.kept:
                self._report_merged_sets(cke, bit, epoch.first.touch, touch, epoch.kept)

    def set(self, cke: int, mask: int, made: FlagSet, by_peer: bool = False) -> None:
        touch = made.touch
        for bit in bits_of(mask):
            epoch = self.epochs[cke, bit]
            self._check_set(cke, bit, epoch, touch)
            epoch.first = epoch.first or made
            epoch.earliest_sets.setdefault(touch.tick.lane, touch)
            epoch.latest_sets[touch.tick.lane] = touch
            if by_peer:
                epoch.by_peer = touch
        self.values[cke] |= mask
        self._reporter.run.scheduler.fire(self.signals[cke])

    def _acquire_first_sets(self, epochs: list[Epoch], wait: CcuAccess, keeps: bool) -> None:
        """Order a wait after the first set of each epoch, by merging that set's clock."""
        if not epochs:
            return
        heard = []
        for epoch in epochs:
            assert epoch.first
            if keeps and not wait.happens_after(epoch.first.touch):
                epoch.kept = wait
            heard.append(epoch.first.snapshot)
        wait.lane_clock.learn(heard)

    def pass_wait(self, cke: int, mask: int, wait: CcuAccess, keeps: bool) -> list[FlagSet]:
        """Order a wait after the sets that released it, report races, and return those sets."""
        epochs = {bit: self.epochs[cke, bit] for bit in bits_of(mask)}
        # What one bit vouches for can settle another, so go round until no more are settled.
        doubtful = dict(epochs)
        while doubtful and (
            sure := [bit for bit, epoch in doubtful.items() if epoch.can_vouch(wait)]
        ):
            settled = [doubtful.pop(bit) for bit in sure]
            self._acquire_first_sets(
                [epoch for epoch in settled if epoch.rival is None], wait, keeps
            )
        for bit, epoch in doubtful.items():
            if epoch.take and not wait.happens_after(epoch.take):
                self._report_race(cke, bit, wait, "waits for", epoch.take, "takes")
            elif epoch.first and epoch.rival:
                self._report_merged_sets(cke, bit, epoch.first.touch, epoch.rival, wait)
        self._acquire_first_sets(list(doubtful.values()), wait, keeps)
        for epoch in epochs.values():
            epoch.awaited = True
            if keeps:
                epoch.looks[wait.tick.lane] = wait
        return [epoch.first for epoch in epochs.values() if epoch.first]

    def draw_arrows(self, sets: list[FlagSet], wait: CcuAccess) -> None:
        for actor, time in dict.fromkeys((made.touch.actor, made.time) for made in sets):
            self._reporter.run.arrows.append(Arrow(actor, time, wait.actor, wait.actor.time))

    def copied_bits(self, cke: int, mask: int, notify: CcuAccess) -> int:
        """Return the bits of `mask` that a notify finds set, and report races with that read."""
        for bit in bits_of(mask):
            epoch = self.epochs[cke, bit]
            if epoch.take and not notify.happens_after(epoch.take):
                self._report_race(cke, bit, notify, "copies", epoch.take, "takes")
            if epoch.first is None:
                epoch.zero_copies[notify.tick.lane] = notify
            elif not epoch.a_set_is_known(notify):
                self._report_race(cke, bit, notify, "copies", epoch.first.touch, "sets")
            epoch.looks[notify.tick.lane] = notify
        return self.values[cke] & mask

    def take(self, cke: int, mask: int, touch: CcuAccess, by_wait: bool) -> None:
        """Clear the bits and start a new epoch for each, reporting races with the old one."""
        does = "takes" if by_wait else "clears"
        for bit in bits_of(mask):
            epoch = self.epochs[cke, bit]
            if epoch.take and not touch.happens_after(epoch.take):
                self._report_race(cke, bit, touch, does, epoch.take, "takes")
            for made in epoch.latest_sets.values():
                if touch.happens_after(made):
                    continue
                if by_wait and epoch.first and made is not epoch.first.touch:
                    self._report_merged_sets(cke, bit, epoch.first.touch, made, touch)
                else:
                    self._report_race(cke, bit, touch, does, made, "sets")
            for look in epoch.looks.values():
                if not touch.happens_after(look):
                    self._report_race(cke, bit, touch, does, look, "reads")
            self.epochs[cke, bit] = Epoch(touch, by_wait, epoch.awaited)
        self.values[cke] &= ~mask

    def are_free(self, cke: int, mask: int, touch: CcuAccess) -> bool:
        """True if the bits are unset and unread since their last take, and `touch` follows it."""
        epochs = (self.epochs[cke, bit] for bit in bits_of(mask))
        return all(not (e.first or e.looks) and e.take_is_known(touch) for e in epochs)

    def set_and_take(self, cke: int, mask: int, wait: CcuAccess) -> None:
        """Records that free bits were set, and taken by `wait`, with nothing else between."""
        self.values.setdefault(cke, 0)
        for bit in bits_of(mask):
            self.epochs[cke, bit] = Epoch(wait, by_wait=True, awaited=True)

    def warn_of_leftovers(self) -> None:
        for (cke, bit), epoch in self.epochs.items():
            if epoch.first and (epoch.by_peer or epoch.awaited):
                setter = epoch.by_peer or epoch.first.touch
                text = (
                    f"{self._reporter.name(setter)} leaves {self._name(cke, bit)} set at the end, "
                    "so a wait of the next launch can pass early"
                )
                self._reporter.warn(Code.NOTIFY_LEFT_SET, [setter], text)
