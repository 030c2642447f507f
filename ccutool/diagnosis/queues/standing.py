"""Compares a group's ranks: who is ahead, which slot is the head, and who has started it."""

from collections.abc import Mapping
from functools import cached_property

from ccutool.core.wording import RankNames
from ccutool.formats.enums import ALLTOALLV, BARRIER, BATCH_WRITE, FINALIZE, GROUP_SYNC
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.area_layout import FINALIZED, SLOTS
from ccutool.formats.queue.message import Message


class QueueState:
    """One rank's queue counters. The area must have both its commit and its finished row."""

    def __init__(self, area: Area) -> None:
        self.area = area
        self.commit = area.commit or [0] * SLOTS
        self.finished = area.finished or [0] * SLOTS
        # Between the server's answer to finalize and the client's clean-up.
        self.finishing = FINALIZED in self.finished

    @property
    def has_statistics(self) -> bool:
        return self.area.commit_stats is not None and self.area.control_stats is not None

    @property
    def launches(self) -> int:
        """The number of finished launches. Without statistics, it is only 0 or 1."""
        if self.area.control_stats is None:
            return any(msg.type == FINALIZE for msg, _ in self.area.messages.values())
        return self.area.control_stats[0] + self.finishing

    @property
    def cleared(self) -> int:
        """The number of turns whose commit counter the server has zeroed, over all launches."""
        return sum(self.area.commit_stats or ()) - sum(self.commit)

    @property
    def idle(self) -> bool:
        return self.finishing or not (any(self.commit) or any(self.finished))

    def collective(self, slot: int) -> Message | None:
        msg = self.area.message(slot)
        return None if msg is None or msg.is_control else msg

    def is_stepped(self, slot: int) -> bool:
        msg = self.collective(slot)
        if msg is None or msg.type != ALLTOALLV:
            return False
        commit, finished = self.commit[slot], self.finished[slot]
        still_committed = commit > 0 and finished == msg.repeat  # a last turn would zero it
        return max(commit, finished) > msg.repeat or still_committed

    def never_committed(self, slot: int) -> bool:
        """True if the slot's commit counter was never written. Only a memory dump can show this."""
        marked = self.area.commit_marked
        return marked is not None and slot not in marked


class Standing:
    """The progress of one group's ranks. Those `ahead` have finalized more launches."""

    def __init__(self, areas: Mapping[int, Area], size: int, names: RankNames) -> None:
        self.ranks = {rank: QueueState(area) for rank, area in areas.items()}
        self.size, self.names = size, names
        self.exact = all(state.has_statistics for state in self.ranks.values())
        self._steps: dict[int, int] = {}
        self.ahead = self._ahead()
        self.behind = {rank: state for rank, state in self.ranks.items() if rank not in self.ahead}
        self.first_launch = not any(state.launches for state in self.behind.values())

    def _ahead(self) -> list[int]:
        states = self.ranks.items()
        if self.exact:
            least = min(state.launches for _, state in states)
            return [rank for rank, state in states if state.launches > least]
        # A turn finishes on every rank or none, so only a finalize can have zeroed it on some.
        in_launch = [rank for rank, state in states if any(state.finished) and not state.finishing]
        if not in_launch:
            return []
        return [rank for rank, state in states if state.launches and rank not in in_launch]

    def steps(self, slot: int) -> int:
        """Return the turns per repeat: the group's size for a stepped alltoallv, else 1."""
        if slot not in self._steps:
            stepped = any(state.is_stepped(slot) for state in self.behind.values())
            self._steps[slot] = self.size if stepped else 1
        return self._steps[slot]

    def turns(self, state: QueueState, slot: int) -> int:
        msg = state.collective(slot)
        return msg.repeat * self.steps(slot) if msg else 0

    def is_done(self, state: QueueState, slot: int) -> bool:
        if (msg := state.area.message(slot)) is None:
            return False
        if msg.type in (GROUP_SYNC, BARRIER, BATCH_WRITE):  # these have no counters
            return self.first_launch or any(
                any(s.finished[slot:]) or any(s.commit[slot:]) for s in self.behind.values()
            )
        return not msg.is_control and state.finished[slot] >= self.turns(state, slot)

    @cached_property
    def head(self) -> int:
        """The lowest slot that some rank behind has not finished."""
        states = self.behind.values()
        for slot in range(SLOTS):
            if not all(self.is_done(state, slot) for state in states):
                return slot
        return SLOTS - 1

    @cached_property
    def _cleared(self) -> set[int]:
        return {state.cleared for state in self.behind.values()}

    @cached_property
    def _none_committed(self) -> bool:
        return not any(state.commit[self.head] for state in self.behind.values())

    def has_started(self, state: QueueState) -> bool:
        """True if the rank has committed the head's next turn. The last turn zeroes `commit`."""
        head, turns = self.head, self.turns(state, self.head)
        commit, finished = state.commit[head], state.finished[head]
        if not turns:
            return False
        if finished >= turns:
            return True
        if commit:
            return commit > finished
        # From here on, commit is 0: either the last turn is under way, or nothing was committed.
        if self.exact and self.first_launch:
            earlier_turns = sum(self.turns(state, slot) for slot in range(head))
            return state.cleared > earlier_turns
        if finished != turns - 1:
            return False
        if finished:
            return True
        if state.never_committed(head):
            return False
        if not self.exact:
            return True
        ahead_of_some = state.cleared > min(self._cleared)
        all_alike = len(self._cleared) == 1 and self._none_committed
        return ahead_of_some or all_alike

    @property
    def under_way(self) -> bool:
        states = self.behind.values()
        if all(state.finishing for state in states):
            return False
        return self.first_launch or not all(state.idle for state in states)
