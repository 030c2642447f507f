"""The kernel's side of the queue: prepare, commit, wait, query and finalize."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ccutool.core.codes import Code
from ccutool.core.findings import Severity
from ccutool.formats import enums
from ccutool.formats.queue.area_layout import COMMIT_VALID, FINALIZED, SLOTS
from ccutool.formats.queue.message import LAST_HANDLE, Message
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Moment, acquire, now, release, unordered
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Wait
from ccutool.sim.hccl import footprint
from ccutool.sim.hccl.port import Sent
from ccutool.sim.hccl.prepared import Prepared
from ccutool.sim.hccl.sender import Sender

_NO_REPEAT = "repeat is 0"


@dataclass(eq=False)
class Handle:
    """A prepared call, with its counts of commits and waits."""

    number: int
    slot: int
    message: Message
    sent: Sent
    turns: int
    step: int
    commits: int = 0
    waits: int = 0
    slices: int = 0  # how many Iterate has given


class Client:
    """One core's queue state for one launch and group. Only a writing core changes the area."""

    def __init__(
        self,
        run: Run,
        sender: Sender,
        debug: bool,
        blockers: Callable[[], list[str]],
        from_source: bool = False,
    ) -> None:
        self.names: dict[int | str, Handle | None] = {}  # None: its prepare was refused
        self._run, self._sender, self._port = run, sender, sender.port
        self._debug, self._blockers = debug, blockers
        self._handles: list[Handle] = []
        self._from_source = from_source
        self._finalize: tuple[int, Sent] | None = None  # its slot and its message, once it is sent
        self.is_finalized = False
        self._uses_counters = sender.writes and not sender.queues

    @property
    def writes(self) -> bool:
        return self._sender.writes

    @property
    def next_slot(self) -> int:
        return self._sender.next_slot[0]

    def _refuse(self, actor: Actor, text: str, slot: int | None = None) -> None:
        # The vendor's kernels have such calls, which do no harm.
        is_harmless = self._from_source and (text == _NO_REPEAT or not self._sender.writes)
        severity = Severity.WARNING if is_harmless else Severity.ERROR
        self._run.report(severity, Code.REFUSED_CALL, actor, f"refused: {text}", slot=slot)

    def _slot_refusal(self, queue: int) -> str | None:
        if self.is_finalized:
            starter = "a new Hccl object" if self._from_source else "a `launch` line"
            return f"this launch is already finalized; {starter} starts the next"
        full = self._sender.next_slot[queue] >= SLOTS - 1
        return f"a launch has {SLOTS} slots, and the last is finalize's" if full else None

    def _refusal(self, call: Prepared) -> str | None:
        if not call.message.repeat:
            return _NO_REPEAT
        if len(self._handles) > LAST_HANDLE:
            return f"a launch has {LAST_HANDLE + 1} handles"
        if self._debug and call.oddities:
            return f"a debug build checks this: {call.oddities[0].message}"
        return self._slot_refusal(call.queue)

    def _check(self, actor: Actor, call: Prepared) -> list[str]:
        """Warn of suspect arguments. Return the sides (`send`, `recv`) to track."""
        for oddity in call.oddities:
            self._run.warn(oddity.code, actor, oddity.message, key=actor.line and actor.line.number)
        if call.ignored:
            text = f"{call.word} has no {' or '.join(call.ignored)}; it is ignored"
            self._run.warn(Code.BAD_ARGUMENT, actor, text)
        return footprint.check_call(self._run, actor, self._port, call)

    def prepare(self, actor: Actor, call: Prepared) -> Body:
        handle = None
        if refusal := self._refusal(call):
            self._refuse(actor, refusal)
        else:
            msg, sent = replace(call.message, handle=len(self._handles)), Sent(actor.line, call)
            sent.tracked = self._check(actor, call) if self._sender.writes else ()
            slot, turns = self._sender.next_slot[call.queue], call.turns(len(self._port.members))
            yield from self._sender.send(msg, call.ext, sent, call.queue)
            handle = Handle(msg.handle, slot, msg, sent, turns, call.step or 1)
            self.names[msg.handle] = handle
            self._handles.append(handle)
            if call.commit:
                self._add_commits(actor, handle, turns)
        if call.name:
            self.names[call.name] = handle

    def _add_commits(self, actor: Actor, handle: Handle, turns: int) -> None:
        handle.commits += turns
        if self._uses_counters:
            handle.sent.commits.append((handle.commits, now(actor)))
            release(actor)
            image = self._port.image
            image.set_counter("commit", handle.slot, handle.commits)
            image.set_counter("commit", handle.slot, COMMIT_VALID, "valid")
            image.add("commit_stats", handle.message.type, turns)
            self._run.scheduler.fire(self._port.commit_changed)

    def use_handle(
        self, actor: Actor, name: int | str, action: Callable[[Actor, Handle], Body | None]
    ) -> Body:
        if (handle := self.names.get(name)) is None:
            self._refuse(
                actor, f"no prepare of this core has given handle {name}; handles belong to a core"
            )
        else:
            yield from action(actor, handle) or ()

    def query(self, actor: Actor, handle: Handle) -> None:
        self._run.value(actor, 0 if self._sender.queues else self._finished(handle.slot))

    def commit(self, actor: Actor, handle: Handle) -> None:
        if handle.commits >= handle.turns:
            self._refuse(
                actor,
                f"all {handle.turns} turns of handle {handle.number} are already committed",
                handle.slot,
            )
        else:
            self._add_commits(actor, handle, handle.step)

    def _finished(self, slot: int) -> int:
        return self._port.image.counter("finished", slot)

    def wait(self, actor: Actor, handle: Handle) -> Body:
        if self._sender.queues:
            return
        if handle.waits >= handle.commits:
            text = (
                f"this is wait {handle.waits // handle.step + 1} on handle {handle.number}, which "
                f"has {handle.commits // handle.step} commits"
            )
            self._refuse(actor, text, handle.slot)
            return
        if self._uses_counters:
            self._port.image.add("wait_stats", handle.message.type)
        handle.waits += handle.step
        self.note_wait(actor)
        yield from self._until_finished(actor, handle, handle.waits)

    def note_wait(self, actor: Actor) -> None:
        """Keep a read of the finished counters, which must come before finalize zeroes them."""
        port = self._port
        port.waits[actor] = now(actor)
        if port.zeroed:
            self.report_late_wait(port.waits[actor], port.zeroed)

    def report_late_wait(self, wait: Moment, finalize: Moment) -> None:
        text = (
            f"nothing puts this wait before the finalize at {finalize.place} on "
            f"{finalize.actor.name or 'this rank'}, which zeroes its counter"
        )
        current, wait.actor.line = wait.actor.line, wait.line
        self._run.error(Code.WAIT_AFTER_FINALIZE, wait.actor, text)
        wait.actor.line = current

    def iterate(self, actor: Actor, handle: Handle, slices: int | None, waits: bool) -> Body:
        """Report the next steps' peers: those received from if it waits, else those sent to."""
        own, ranks = self._port.own, len(self._port.members)
        if not (handle.sent.call and handle.sent.call.step) or ranks < 2:
            self._refuse(
                actor, f"handle {handle.number} is not of an alltoallv with steps", handle.slot
            )
            return
        peers = []
        for _ in range((slices or handle.step) if handle.slices < handle.turns else 0):
            if waits and (handle.slices + 1) % handle.step == 0:
                yield from self.wait(actor, handle)
            peers.append((own + (-handle.slices if waits else handle.slices)) % ranks)
            handle.slices += 1
        self._run.value(actor, peers)

    def _until_finished(self, actor: Actor, handle: Handle, turn: int) -> Body:
        def why() -> Reason:
            what = f"turn {turn} of the {handle.message.name} in slot {handle.slot}"
            if zeroed := port.zeroed:
                return Reason(
                    f"{what}, whose counter the finalize at {zeroed.place} has already zeroed"
                )
            return Reason(what, self._blockers())

        port, sent = self._port, handle.sent
        yield Wait(port.finished_changed, lambda: self._finished(handle.slot) >= turn, why)
        sent = sent if self._sender.writes else port.sent.get((0, handle.slot), sent)
        if actor.clock and len(sent.finishes) >= turn:
            acquire(actor, sent.finishes[turn - 1])

    def control(self, actor: Actor, message: Message, queue: int = 0) -> Body:
        """Send an inter-group sync or a barrier, which takes a slot but no handle."""
        if refusal := self._slot_refusal(queue):
            self._refuse(actor, refusal)
            return
        yield from self._sender.send(message, None, Sent(actor.line), queue)
        if self._sender.counts_calls:
            self._port.image.add("control_stats", enums.CONTROLS.index(message.type))

    def barrier(self, actor: Actor, queue: int) -> Body:
        last = self._sender.last or Message(handle=-1)
        return self.control(actor, replace(last, type=enums.BARRIER, tiling=0, repeat=1), queue)

    def finalize(self, actor: Actor, waits: bool = True) -> Body:
        """Send finalize. Unless it `waits`, call `await_finalize` and `zero_counters` later."""
        if not self._sender.writes:
            return
        if self.is_finalized:
            self._refuse(actor, "this launch is already finalized")
            return
        self.is_finalized = True
        sender, image, sent = self._sender, self._port.image, Sent(actor.line)
        waits = waits and self._uses_counters
        if waits and self._handles:
            last = self._handles[-1]
            yield from self._until_finished(actor, last, last.message.repeat)
        self._finalize = sender.next_slot[0], sent
        for queue in range(sender.queues or 1):
            yield from sender.send(Message(type=enums.FINALIZE), None, sent, queue)
        if waits:
            yield from self.await_finalize(actor)
            self.zero_counters()
            self._port.zeroed = now(actor)
            for wait in self._port.waits.values():
                if unordered(wait, actor):
                    self.report_late_wait(wait, self._port.zeroed)
        if sender.counts_calls:
            image.add("control_stats", enums.CONTROLS.index(enums.FINALIZE))
            for handle in self._handles:
                image.add_snapshot(handle.message.type)

    def await_finalize(self, actor: Actor) -> Body:
        assert self._finalize is not None
        slot, sent = self._finalize
        yield Wait(
            self._port.finished_changed,
            lambda: self._finished(slot) == FINALIZED,
            lambda: Reason(f"the answer to finalize in slot {slot}", self._blockers()),
        )
        acquire(actor, sent.finishes[0] if sent.finishes else ())

    def zero_counters(self) -> None:
        """Zero the finished counters up to finalize's slot, if it has been sent."""
        if self._finalize and self._uses_counters:
            for used in range(self._finalize[0] + 1):
                self._port.image.set_counter("finished", used, 0)

    def reset_seq(self) -> None:
        if self._sender.writes:
            self._port.image.set_control("reset_seq", 1)
