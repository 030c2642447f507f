"""The counters behind hardware cross-core flags, for one launch."""

import operator
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.wording import fold_names
from ccutool.sim.cores.actor import CoreActor
from ccutool.sim.cores.topology import CoreId, Topology
from ccutool.sim.engine.ordering import Clock, Moment, acquire, merged, now, release, unordered
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait

IDS = 16
MOST_CREDITS = 15
ALL_OF_A_KIND, BLOCK_AIVS, AIC_AND_AIVS, ONE_AIV = 0, 1, 2, 4  # the modes


class FlagCounter(NamedTuple):
    """Identifies one core's counter for one flag."""

    core: CoreId
    separate: bool  # one of mode 4's own
    flag: int


class Setter(NamedTuple):
    """Which cores a barrier expects a set from."""

    kind: str
    mode: int


@dataclass(eq=False)
class FlagChannel:
    """A route for sets: once every sender has one pending, each receiver's counter gains one."""

    mode: int
    flag: int
    senders: tuple[CoreId, ...]
    receivers: tuple[FlagCounter, ...]
    pending: dict[CoreId, deque[Clock]] = field(default_factory=dict)
    last_setter: tuple[CoreActor, Line | None] | None = None


class Flags:
    """One device's cross-core flags: pending sets, and the credits that waits take."""

    def __init__(
        self, run: Run, topology: Topology, planned: Mapping[CoreId, Collection[tuple[int, int]]]
    ) -> None:
        """`planned` has the mode and id of each set in each core's program."""
        self.last_used: dict[tuple[CoreId, int], FlagChannel] = {}
        self._run, self._topology, self._planned = run, topology, planned
        self._channels: dict[tuple[int, int, CoreId], FlagChannel] = {}
        self._credits: dict[FlagCounter, deque[Clock]] = defaultdict(deque)
        self._last_sets: dict[tuple[FlagChannel, CoreId], Moment] = {}
        self._last_credits: dict[FlagCounter, tuple[FlagChannel, Moment, Clock]] = {}
        self._changed: dict[CoreId, Signal] = defaultdict(Signal)

    def _senders(self, core: CoreId, mode: int) -> tuple[CoreId, ...]:
        if mode == ALL_OF_A_KIND:
            return self._topology.by_kind[core.kind]
        return (core,) if mode == ONE_AIV else self._topology.in_block(core, core.kind)

    def _receivers(self, core: CoreId, mode: int, flag: int) -> list[FlagCounter]:
        if mode in (ALL_OF_A_KIND, BLOCK_AIVS):
            return [FlagCounter(peer, False, flag) for peer in self._senders(core, mode)]
        peers = self._topology.in_block(core, "aic" if core.kind == "aiv" else "aiv")
        if mode == AIC_AND_AIVS:
            return [FlagCounter(peer, False, flag) for peer in peers]
        if core.kind == "aiv":  # the AIC has 16 counters for each of its AIVs
            return [FlagCounter(peer, True, flag + IDS * (core.number % 2)) for peer in peers]
        sub_block, own_id = divmod(flag, IDS)
        return [FlagCounter(peer, True, own_id) for peer in peers[sub_block : sub_block + 1]]

    def channel(self, core: CoreId, mode: int, flag: int) -> FlagChannel:
        """The channel that a set by `core` goes to."""
        senders = self._senders(core, mode)
        key = (mode, flag, senders[0])
        if key not in self._channels:
            self._channels[key] = FlagChannel(
                mode, flag, senders, tuple(self._receivers(core, mode, flag))
            )
        return self._channels[key]

    def holders(self, channel: FlagChannel) -> list[str]:
        """The receivers that have credits which they have not waited for."""
        return [str(counter.core) for counter in channel.receivers if self._credits[counter]]

    def _warn_of_unordered_set(self, core: CoreActor, rival: Moment, flag: int) -> None:
        text = (
            f"{rival} sets flag {flag} for the same core, and nothing orders the two: either can "
            f"satisfy a wait"
        )
        core.warn(Code.EITHER_SETTER, text, key=f"flag {flag}")

    def _check_credit(
        self,
        core: CoreActor,
        channel: FlagChannel,
        counter: FlagCounter,
        clock: Clock,
        moment: Moment,
    ) -> None:
        """Warn if this credit and the last come from different channels, in no fixed order."""
        other, rival, earlier = self._last_credits.get(counter, (channel, moment, clock))
        if other is not channel and any(map(operator.gt, earlier, clock)):
            self._warn_of_unordered_set(core, rival, counter.flag)
        self._last_credits[counter] = channel, moment, clock

    def set(self, core: CoreActor, mode: int, flag: int, pipe: str | None = None) -> None:
        channel, moment = self.channel(core.id, mode, flag), now(core)
        on_other_pipe = self._last_sets.get((channel, core.id))
        if on_other_pipe and unordered(on_other_pipe, core):
            self._warn_of_unordered_set(core, on_other_pipe, flag)
        self._last_sets[channel, core.id] = moment
        channel.pending.setdefault(core.id, deque()).append(
            core.writes.as_seen_by(pipe, release(core))
        )
        channel.last_setter = core, core.line
        if len(channel.pending) < len(channel.senders):
            return
        clock = merged([sets.popleft() for sets in channel.pending.values()])
        channel.pending = {sender: sets for sender, sets in channel.pending.items() if sets}
        for counter in channel.receivers:
            if len(self._credits[counter]) == MOST_CREDITS:
                text = (
                    f"flag {counter.flag} of {counter.core} passes {MOST_CREDITS}: its waits are "
                    f"that far behind"
                )
                core.error(
                    Code.COUNTER_OVERFLOW,
                    text,
                    key=flag + 1,
                    expected=MOST_CREDITS,
                    found=MOST_CREDITS + 1,
                )
            self._check_credit(core, channel, counter, clock, moment)
            self._credits[counter].append(clock)
            self._run.scheduler.fire(self._changed[counter.core])

    def wait(self, core: CoreActor, mode: int, flag: int, barrier: Setter | None = None) -> Body:
        counter = FlagCounter(core.id, mode == ONE_AIV, flag)
        credits = self._credits[counter]
        yield Wait(self._changed[core.id], credits.__len__, lambda: self._why(counter, barrier))
        acquire(core, credits.popleft())

    def _channels_into(self, counter: FlagCounter, barrier: Setter | None) -> Iterator[FlagChannel]:
        """Every channel through which a set could reach this counter."""
        modes = (ONE_AIV,) if counter.separate else (ALL_OF_A_KIND, BLOCK_AIVS, AIC_AND_AIVS)
        low_id = counter.flag % IDS
        for mode, kind in product(modes, ("aiv", "aic")):
            if (kind, mode) == ("aic", BLOCK_AIVS) or barrier not in (None, (kind, mode)):
                continue
            ids = (low_id, low_id + IDS) if counter.separate and kind == "aic" else (low_id,)
            for sender, flag in product(self._topology.in_block(counter.core, kind), ids):
                channel = self.channel(sender, mode, flag)
                if counter in channel.receivers:
                    yield channel

    def _is_planned(self, channel: FlagChannel) -> bool:
        wanted = (channel.mode, channel.flag % IDS)
        return any(wanted in self._planned.get(sender, ()) for sender in channel.senders)

    def _why(self, counter: FlagCounter, barrier: Setter | None) -> Reason:
        what = f"flag {counter.flag}" + (" of SyncAll" if barrier else "")
        feeding = list(self._channels_into(counter, barrier))
        begun = [channel for channel in feeding if channel.pending]
        likely = begun or [channel for channel in feeding if barrier or self._is_planned(channel)]
        if likely:
            silent = [
                str(sender) for sender in likely[0].senders if sender not in likely[0].pending
            ]
            return Reason(f"{what} in mode {likely[0].mode}", silent)
        if barrier:
            return Reason(f"{what}, but there is no {barrier.kind.upper()} to set it")
        return Reason(f"{what}, which no core that reaches it ever sets")

    def check_drained(self) -> None:
        """Warn of flags still set at the end of a launch, which is undefined on a device."""
        for channel in self._channels.values():
            holders = self.holders(channel)
            if channel.last_setter and (channel.pending or holders):
                core, line = channel.last_setter
                left = (
                    f"never awaited by {fold_names(holders)}"
                    if holders
                    else "not set by every sender"
                )
                current, core.line = core.line, line
                core.warn(
                    Code.FLAG_MISUSE,
                    f"at exit, flag {channel.flag} is {left}",
                    key=("left", channel.flag),
                )
                core.line = current
