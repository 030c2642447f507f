"""The one scheduler for everything that blocks: clients, servers, cores and threads.

An actor is a generator. It yields a `Wait` to block, or None to let others run. It is woken
only when the signal it waits on fires and its condition holds, so nothing polls. Time is virtual.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar


class Reason(NamedTuple):
    """Why an actor cannot move, and who should have supplied what it needs."""

    what: str
    suppliers: Sequence[str] = ()
    routine: bool = False  # it is this actor's usual state, worth telling only if nothing else is


class Signal:
    """Something that actors wait on. Firing it wakes those whose condition holds."""

    __slots__ = ("time", "waiters")

    def __init__(self) -> None:
        self.waiters: list[Any] = []
        self.time = 0


class Wait(NamedTuple):
    """What an actor yields to block until `ready()` is true."""

    signal: Signal
    ready: Callable[[], object]
    # Asked only at the end. None means that the actor is merely idle.
    reason: Callable[[], Reason | None]


Body = Iterator[Wait | None]


class Schedulable:
    """What the scheduler keeps for an actor: its generator, its wait and its virtual time."""

    def __init__(self) -> None:
        self.body: Body = iter(())
        self.wait: Wait | None = None
        self.time = 0


ActorT = TypeVar("ActorT", bound=Schedulable)


class Scheduler(Generic[ActorT]):
    """Runs actors in turn or, with a seed, in a random order that is the same on every run."""

    def __init__(self, seed: int | None = None) -> None:
        self.actors: list[ActorT] = []
        self._ready: deque[ActorT] = deque()
        self._random = None if seed is None else random.Random(seed)
        # Even odds almost never let one actor get far ahead, and overflows need just that.
        self._stickiness = 0.0 if seed is None else (1.0, 0.0, 0.9, 0.5)[seed % 4]
        self._current: ActorT | None = None

    def spawn(self, actor: ActorT, body: Body) -> None:
        self.actors.append(actor)
        self.restart(actor, body)

    def restart(self, actor: ActorT, body: Body) -> None:
        """Give more work to an actor that has finished."""
        actor.body = body
        self._ready.append(actor)

    def fire(self, signal: Signal) -> None:
        """Wake the signal's waiters whose conditions now hold."""
        if self._current and self._current.time >= signal.time:
            signal.time = self._current.time + 1
        if waiters := signal.waiters:
            signal.waiters = []
            for actor in waiters:
                (self._ready if actor.wait and actor.wait.ready() else signal.waiters).append(actor)

    def _pick(self) -> ActorT:
        ready, chance = self._ready, self._random
        if chance is None:
            return ready.popleft()
        if ready[-1] is not self._current or chance.random() >= self._stickiness:
            index = chance.randrange(len(ready))
            ready[index], ready[-1] = ready[-1], ready[index]
        return ready.pop()

    def step(self) -> bool:
        """Run one actor until it yields or blocks. False when none can move."""
        if not self._ready:
            return False
        actor = self._current = self._pick()
        while True:
            if wait := actor.wait:
                if not wait.ready():  # perhaps another actor took what woke this one
                    wait.signal.waiters.append(actor)
                    return True
                actor.time, actor.wait = max(actor.time, wait.signal.time), None
            try:
                actor.wait = next(actor.body)
            except StopIteration:
                return True
            if actor.wait is None:
                self._ready.append(actor)
                return True

    def run(self) -> list[tuple[ActorT, Reason]]:
        """Run until nothing can move, and return the blocked actors with their reasons."""
        while self.step():
            pass
        reasons = ((actor, actor.wait.reason()) for actor in self.actors if actor.wait)
        return [(actor, reason) for actor, reason in reasons if reason]
