"""The tasks that threads queue: notifies, local copies and reduces."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.core.values import U64
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES, OP
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.ordering import acquire, now, release, unordered
from ccutool.sim.engine.program import Pointer
from ccutool.sim.engine.scheduler import Body, Reason, Wait
from ccutool.sim.memory.accesses import BufferPointer
from ccutool.sim.memory.guarded import in_bounds, touch
from ccutool.sim.threads.queues import Worker
from ccutool.sim.threads.registry import MOST_NOTIFIES, Thread, ThreadCallFailed

_TYPES = [DTYPE[name] for name in ("int8", "int16", "int32", "fp16", "fp32", "bfp16")]
_OPS = [OP[name] for name in ("sum", "max", "min")]


class Task(Call):
    """A call that is queued on a thread and runs there later."""

    def check(self, worker: Worker) -> None:
        """Raise what the call that queues the task would return."""


def _check_index(owner: Thread, index: int) -> None:
    if not 0 <= index < owner.notify_count:
        raise ThreadCallFailed(
            "PTR", f"{owner.name} has {owner.notify_count} notifies, so no index {index}"
        )


def _check_size(size: int) -> None:
    if size < 0:
        raise ThreadCallFailed("PARA", "a size or timeout may not be negative")


def _notify_report(task: str, owner: Thread, index: int) -> Record:
    return {"task": task, "notify_id": hex(owner.handle * MOST_NOTIFIES + index), "value": 1}


class RecordNotify(Task, word="record"):
    """Set one of a thread's notifies."""

    thread: str
    index: int

    def check(self, worker: Worker) -> None:
        thread, queues = worker
        owner = queues.live_thread(self.thread)
        _check_index(owner, self.index)
        if owner.device != thread.device:
            raise ThreadCallFailed(
                "PARA",
                f"{owner.name} is on device {owner.device}, not {thread.device} (unconfirmed on a "
                f"device)",
            )
        if owner.on_aicpu != thread.on_aicpu and thread.engine not in owner.on_engines:
            text = (
                f"{owner.name} is of the other class, and has no handle mapped for {thread.engine}"
            )
            queues.run.warn(Code.THREAD_MISUSE, thread, text)
        queues.records_again |= bool(queues.recorders[owner, self.index])
        queues.recorders[owner, self.index][thread.name] = None

    def run(self, worker: Worker) -> None:
        thread, queues = worker
        owner = queues.live_thread(self.thread)
        if self.index in owner.notifies:
            text = f"notify {self.index} of {owner.name} is still set, so this record is lost"
            queues.run.warn(Code.NOTIFY_MERGED, thread, text)
        elif unordered(wait := owner.last_waits.get(self.index), thread):
            text = (
                f"nothing puts this record after {wait}, so it can merge with the record before it"
            )
            queues.run.warn(Code.NOTIFY_MERGED, thread, text)
        if unordered(rival := owner.last_records.get(self.index), thread):
            text = (
                f"{rival} records that notify too, and nothing orders the two: either can satisfy "
                f"a wait"
            )
            queues.run.warn(Code.EITHER_SETTER, thread, text)
        owner.last_records[self.index] = now(thread)
        # Only the first of two merged records is sure to come before the wait.
        owner.notifies.setdefault(self.index, release(thread))
        queues.run.scheduler.fire(owner.changed)
        queues.report(thread, _notify_report("TASK_NOTIFY_RECORD", owner, self.index))


class WaitNotify(Task, word="wait"):
    """In a thread, wait for its notify of that index."""

    index: int
    timeout: int = 0

    def check(self, worker: Worker) -> None:
        _check_index(worker.thread, self.index)
        _check_size(self.timeout)

    def run(self, worker: Worker) -> Body:
        thread, queues = worker

        def why() -> Reason:
            recorders = list(queues.recorders[thread, self.index])
            what = f"its notify {self.index}"
            what += f" (a device gives up after {self.timeout} s)" if self.timeout else ""
            return Reason(what if recorders else f"{what}, which no thread records", recorders)

        yield Wait(thread.changed, lambda: self.index in thread.notifies, why)
        acquire(thread, thread.notifies.pop(self.index))
        thread.last_waits[self.index] = now(thread)
        queues.report(thread, _notify_report("TASK_NOTIFY_WAIT", thread, self.index))


class LocalTask(Task):
    """A task that moves data from `src` to `dst` within the device."""

    _: KW_ONLY
    dst: BufferPointer | None = None
    src: BufferPointer | None = None

    def check(self, worker: Worker) -> None:
        if Pointer(None, 0) in (self.dst, self.src):
            raise ThreadCallFailed("PTR", "an address is null")

    def move(self, worker: Worker, size: int, reads_dst: bool) -> tuple[Record, list[Any]]:
        """Make the accesses. Gives the report's addresses, and the data of src and dst if any."""
        thread, queues = worker
        addresses: Record = {"src": None, "dst": None}
        views = []
        for key, at in (("src", self.src), ("dst", self.dst)):
            if at is None:
                continue
            buffer = queues.memory.buffers[at.name] if at.name else None
            addresses[key] = hex(((buffer.address if buffer else 0) + at.offset) & U64)
            if buffer and in_bounds(
                queues.run, thread, buffer, at.offset, size, f"the {key} range"
            ):
                if key == "src" or reads_dst:
                    touch(queues.run, thread, buffer, at.offset, size, writes=False)
                if key == "dst":
                    touch(queues.run, thread, buffer, at.offset, size, writes=True)
                if buffer.data is not None:
                    views.append(buffer.data[at.offset : at.offset + size])
        return addresses | {"bytes": size, "link": "ONCHIP"}, views if len(views) == 2 else []


class LocalCopy(LocalTask, word="copy"):
    """Copy bytes within the device."""

    bytes: int

    def check(self, worker: Worker) -> None:
        _check_size(self.bytes)
        super().check(worker)

    def run(self, worker: Worker) -> None:
        in_place = self.dst is not None and self.dst == self.src
        if not worker.thread.on_aicpu and (not self.bytes or in_place):
            return
        moved, views = self.move(worker, self.bytes, reads_dst=False)
        if views:
            views[1][:] = views[0]
        worker.queues.report(
            worker.thread, {"task": "TASK_SDMA", **moved, "op": "read", "notify_id": hex(U64)}
        )


class LocalReduce(LocalTask, word="reduce"):
    """Reduce `src` into `dst` within the device."""

    count: int
    type: Annotated[int, lambda text, key, scope: DTYPE.parse(text)]
    op: Annotated[int, lambda text, key, scope: OP.parse(text)]

    def check(self, worker: Worker) -> None:
        _check_size(self.count)
        super().check(worker)
        if self.type not in _TYPES or self.op not in _OPS:
            raise ThreadCallFailed(
                "PARA",
                "a reduce takes int8, int16, int32, fp16, fp32 or bfp16, with sum, max or min",
            )

    def run(self, worker: Worker) -> None:
        moved, views = self.move(worker, self.count * ELEMENT_BYTES[self.type], reads_dst=True)
        if views:
            from ccutool.sim.memory import data

            views[1][:] = data.reduced(views[::-1], self.type, self.op)
        how = {"dtype": DTYPE.name(self.type), "op": OP.name(self.op), "notify_id": hex(U64)}
        worker.queues.report(worker.thread, {"task": "TASK_REDUCE_INLINE", **moved, **how})
