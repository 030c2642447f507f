"""The threads of a scenario running their tasks, and what they report."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ccutool.core.findings import Record
from ccutool.core.spelling import suggestion
from ccutool.core.wording import quote
from ccutool.sim.engine.program import Line, named
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body
from ccutool.sim.memory.guarded import Memory
from ccutool.sim.threads.registry import Thread, ThreadCallFailed


class Worker(NamedTuple):
    """What a task's handler is given."""

    thread: Thread
    queues: "TaskQueues"


class TaskQueues:
    """Each thread's queued tasks, and the reports of those that have run."""

    def __init__(
        self, run: Run, threads: Mapping[str, Thread], memory: Memory, aicpu_reports: bool
    ) -> None:
        self.run, self.memory = run, memory
        self.reports: list[Record] = []
        self.programs: dict[Thread, list[Line]] = {}
        # Who has queued a record for each notify, so that a deadlock can name them.
        self.recorders: dict[tuple[Thread, int], dict[str, None]] = defaultdict(dict)
        self.records_again = False  # whether any notify is recorded more than once
        self._threads, self._aicpu_reports = threads, aicpu_reports
        self._details: Record | None = None

    def live_thread(self, name: str) -> Thread:
        found = named(name, self._threads)
        if found is None:
            raise ThreadCallFailed(
                "PTR", f"there is no thread {quote(name)}; {suggestion(name, self._threads)}"
            )
        if not self._threads[found].live:
            raise ThreadCallFailed("PTR", f"{found} is freed, and a device would use freed memory")
        return self._threads[found]

    def is_reported(self, thread: Thread) -> bool:
        return self._aicpu_reports or not thread.on_aicpu

    def body(self, thread: Thread) -> Body:
        worker = Worker(thread, self)
        for line in self.programs[thread]:
            thread.line, thread.began = line, thread.time
            yield from line.call.run(worker) or ()
            self.run.spend(thread, line.text, self._details)
            self._details = None
            yield None

    def report(self, thread: Thread, details: Record) -> None:
        """Record the report that the ending task gives to the thread's callback."""
        if not self.is_reported(thread):
            return
        own: Record = {"queue_id": thread.handle}
        if not thread.on_aicpu:
            own = {"stream_id": thread.handle, "master": thread is next(iter(self.programs))}
        times = {"task_id": thread.tasks, "begin": thread.began, "end": thread.time + 1}
        thread.tasks += 1
        self._details = {"thread": thread.name, **details, **times, **own}
        self.reports.append(self._details)
