"""One rank's server for one group: a reader for each queue, and a stream that runs the work."""

from collections import deque
from collections.abc import Mapping
from functools import partial

from ccutool.formats import enums
from ccutool.formats.queue import area_layout, ext
from ccutool.formats.queue.area_layout import FINALIZED
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import DAMAGED, MASK, READ, Message, State, checksum
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import acquire, release
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait
from ccutool.sim.hccl import footprint
from ccutool.sim.hccl.communicator import Communicator
from ccutool.sim.hccl.footprint import receive_clash
from ccutool.sim.hccl.port import Port, Position, Work
from ccutool.sim.memory.races import Turn


class Reader(Actor):
    """The actor that reads one queue's messages, in slot order."""

    in_timeline = False

    def __init__(self, name: str, rank: int, queue: int) -> None:
        super().__init__(name, rank)
        self.queue = queue
        self.launch = self.slot = 0
        self.stalled = False


class Server:
    """Reads one rank's messages for one group, and runs them in order."""

    def __init__(
        self, run: Run, port: Port, communicator: Communicator, queues: list[int] | None
    ) -> None:
        """`queues` is None for the single-queue layout."""
        self.port, self.communicator = port, communicator
        self.siblings: Mapping[int, Port] = {}  # this rank's ports, by group index
        suffix = f"[{communicator.name}]" if communicator.name else ""
        self.readers = [
            Reader(f"reader{suffix}{'' if queues is None else queue}", port.rank, queue)
            for queue in queues or [0]
        ]
        self.stream = Actor(f"stream{suffix}", port.rank)
        self.current: Work | None = None
        self.uncommitted: Position | None = None
        self._run, self._multi_queue = run, queues is not None
        self._work: deque[Work] = deque()
        self._work_added = Signal()

    def start(self) -> None:
        for reader in self.readers:
            self._run.scheduler.spawn(reader, self._read(reader))
        self._run.scheduler.spawn(self.stream, self._stream())

    def blockers(self) -> list[str]:
        """Return the names of whatever keeps it from finishing its turn."""
        wait = self.stream.wait if self.current else self.readers[0].wait
        reason = wait and wait.reason()
        return list(reason.suppliers) if reason and reason.suppliers else ["the server"]

    def message_at(self, reader: Reader) -> Message:
        return Message.parse(self.port.image.message_bytes(reader.slot, reader.queue))

    def _readable(self, reader: Reader) -> bool:
        image = self.port.image
        if reader.stalled or image.valid(reader.slot, reader.queue) != MASK:
            return False
        raw = image.message_bytes(reader.slot, reader.queue)
        return checksum(raw) == int.from_bytes(raw[-4:], "little")

    def _read(self, reader: Reader) -> Body:
        port, run = self.port, self._run
        wait = Wait(
            port.slots_changed, lambda: self._readable(reader), lambda: self._why_unread(reader)
        )
        while True:
            reader.stalled = bool(
                port.faults_at("stall-server", reader.launch, reader.slot, reader.queue)
            )
            yield wait
            msg, reader.began = self.message_at(reader), reader.time
            work = Work(reader.launch, reader.slot, msg, port.sent[reader.queue, reader.slot])
            port.image.mark_read(reader.slot, reader.queue)
            if msg.type == enums.ALLTOALLV:
                ext.LAYOUT.write(
                    port.image.data, "valid", READ, area_layout.ext_offset(reader.slot)
                )
            run.scheduler.fire(port.slots_changed)
            if not self._multi_queue:  # a batch write has no counters and no peers to wait for
                self._work.append(work)
                run.scheduler.fire(self._work_added)
            run.spend(reader, f"read slot {reader.slot}: {msg.name}")
            closed = msg.type == enums.FINALIZE
            reader.launch += closed
            reader.slot = 0 if closed else (reader.slot + 1) % area_layout.SLOTS
            yield None

    def _why_unread(self, reader: Reader) -> Reason | None:
        if reader.launch > self.port.launch:
            return None
        state = self.message_at(reader).state
        if state == State.PENDING:
            return Reason(f"nothing: it is stalled at slot {reader.slot}")
        kernel = [f"rank{self.port.rank}"]
        if state in DAMAGED:
            return Reason(f"a good checksum on the message in slot {reader.slot}", kernel)
        return Reason(f"a message or finalize in slot {reader.slot}", kernel, routine=True)

    def _stream(self) -> Body:
        idle = Wait(self._work_added, self._work.__len__, lambda: None)
        while True:
            self.current = None
            yield idle
            work = self.current = self._work.popleft()
            self.stream.began = self.stream.time
            if work.message.type == enums.GROUP_SYNC:
                yield from self._sync(work)
            elif work.message.type == enums.FINALIZE:
                self._finish(work, FINALIZED, "finalize")
            elif not work.message.is_control:
                yield from self._collective(work)
            yield None

    def _finish(self, work: Work, count: int, label: str) -> None:
        work.sent.finishes.append(release(self.stream))
        self.port.image.set_counter("finished", work.slot, count)
        self._run.scheduler.fire(self.port.finished_changed)
        self._run.spend(self.stream, label)

    def _sync(self, work: Work) -> Body:
        group, handle = work.message.dep_group, work.message.dep_handle
        finished = self.siblings[group].finished_handles[work.launch]
        reason = Reason(f"handle {handle} of group {group} to finish", ["that group's stream"])
        yield Wait(
            self.siblings[group].finished_changed, lambda: handle in finished, lambda: reason
        )
        acquire(self.stream, finished[handle])
        self._run.spend(self.stream, f"sync on handle {handle} of group {group}")

    def _collective(self, work: Work) -> Body:
        port, image, msg, slot = self.port, self.port.image, work.message, work.slot
        if msg.type == enums.ALLTOALLV:
            work.ext = Ext.parse(image.data, area_layout.ext_offset(slot), len(port.members))
        turns = msg.repeat * (len(port.members) if work.stepped else 1)
        for turn in range(1, turns + 1):
            self.uncommitted = Position(work.launch, slot, turn)
            yield self._until_committed(slot, turn)
            self.uncommitted = None
            if turn == turns:
                image.set_counter("commit", slot, 0)
            if self.stream.clock:
                self._order(work, turn)
            if msg.type != enums.BATCH_WRITE:  # no peer takes part in that
                yield from self.communicator.meet(self.stream, port, work, turn)
            if turn == turns:
                port.finished_handles[work.launch][msg.handle] = self.stream.clock
            self._finish(work, turn, f"{msg.name} slot {slot} turn {turn}")

    def _until_committed(self, slot: int, turn: int) -> Wait:
        port = self.port
        return Wait(
            port.commit_changed,
            lambda: port.image.counter("commit", slot) >= turn,
            lambda: Reason(f"the commit of turn {turn} of slot {slot}", [f"rank{port.rank}"]),
        )

    def _order(self, work: Work, turn: int) -> None:
        """Order the stream after the commit that released this turn, and make its accesses."""
        commit = next((moment for total, moment in work.sent.commits if total >= turn), None)
        if commit:
            acquire(self.stream, commit.clock)
            if work.sent.tracked and work.sent.line:
                name = f"turn {turn} of the {work.message.name} from line {work.sent.line.number}"
                footprint.touch_turn(
                    self._run,
                    self.stream,
                    self.port,
                    work,
                    turn,
                    Turn(name, commit, partial(receive_clash, self.port, work, commit)),
                )
