"""`kind: "threads"`: set-up steps, then each thread's tasks."""

from collections.abc import Mapping
from typing import Any, cast

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.tables import mapping, required
from ccutool.core.values import boolean
from ccutool.core.wording import ranges
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import calls_in
from ccutool.sim.engine.ordering import track
from ccutool.sim.engine.program import Language, Line, calls_of
from ccutool.sim.engine.result import Simulation, conclude
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.buffers import Buffers, Options, Scope
from ccutool.sim.threads import steps, tasks
from ccutool.sim.threads.queues import TaskQueues, Worker
from ccutool.sim.threads.registry import MOST_THREADS, Thread, ThreadCallFailed
from ccutool.sim.threads.steps import AllocStream, Setup
from ccutool.sim.threads.tasks import Task

THREAD_STEPS, THREAD_TASKS = calls_in(steps), calls_in(tasks)
KEYS = ("steps", "programs", "buffers", "aicpu_reports")
# Each thread's vector clock has an entry for every other.
_MOST_TRACKED = 2 * MOST_THREADS


class ThreadsScenario:
    """A parsed `threads` scenario, which can be run with any seed."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        self.options = options
        self.buffers = Buffers(values.get("buffers", {}), options)
        self.aicpu_reports = boolean(values.get("aicpu_reports", True), "aicpu_reports")
        self.steps = Language(THREAD_STEPS).read(required(values, "steps"), "steps")
        language = Language(THREAD_TASKS, Scope(self.buffers))
        programs = mapping(values.get("programs") or {}, "programs")
        self.programs = {name: language.read(lines, name[:40]) for name, lines in programs.items()}
        counts = (call.request().count for call in calls_of(AllocStream, self.steps))
        if sum(count for count in counts if 0 < count <= MOST_THREADS) > limits.THREADS:
            raise CcuToolError(f"the steps make more than the limit of {limits.THREADS:,} threads")
        if self.buffers.specs and len(self.programs) > _MOST_TRACKED:
            raise CcuToolError(f"with buffers, at most {_MOST_TRACKED} threads may have programs")

    def _queue(self, run: Run, queued: TaskQueues) -> bool:
        """Queue every program's tasks. True if all were accepted."""
        accepted = True
        for name, lines in self.programs.items():
            try:
                thread = queued.live_thread(name)
            except ThreadCallFailed as failure:
                run.error(Code.THREAD_CALL_FAILED, Actor(""), f"A program cannot run: {failure}")
                accepted = False
                continue
            queued.programs.setdefault(thread, [])
            for line in lines:
                accepted &= _accept(queued, thread, line)
        return accepted

    def run(self, seed: int | None) -> Simulation:
        run, memories = Run(self.options.file, seed, self.options.trace), self.buffers.memories()
        setup = Setup(run)
        for line in self.steps:
            setup.perform(line)
        queued = TaskQueues(run, setup.registry.threads, memories[0], self.aicpu_reports)
        if self._queue(run, queued):
            if self.buffers.specs or (
                queued.records_again and len(queued.programs) <= _MOST_TRACKED
            ):
                track(list(queued.programs))
            elif queued.records_again:
                text = (
                    f"With over {_MOST_TRACKED:,} threads, records that only may merge or compete "
                    f"are not looked for"
                )
                run.note(Code.NOT_CHECKED, Actor(""), text)
            for thread in queued.programs:
                thread.time = setup.time
                run.scheduler.spawn(thread, queued.body(thread))
        blocked = run.scheduler.run()
        _check_leftovers(run, setup, bool(blocked))
        result = conclude(run, blocked)
        result.extra = {"results": setup.results, "reports": queued.reports}
        result.read_arrays = lambda: self.buffers.arrays(memories, by_rank=False)
        return result


def _accept(queued: TaskQueues, thread: Thread, line: Line) -> bool:
    """Queue a task and check its arguments, even if it never runs. True if they are valid."""
    queued.programs[thread].append(line)
    thread.line = line
    try:
        cast(Task, line.call).check(Worker(thread, queued))
        if not thread.has_callback and queued.is_reported(thread):
            raise ThreadCallFailed("PTR", "the thread has no callback to report to")
    except ThreadCallFailed as failure:
        failure.report(queued.run, thread)
        return False
    return True


def _check_leftovers(run: Run, setup: Setup, deadlocked: bool) -> None:
    for thread in setup.registry.created:
        setup.line = thread.origin
        if thread.notifies and not deadlocked:
            run.warn(
                Code.NOTIFY_LEFT_SET,
                setup,
                f"{thread.name} ends with these notifies set: {ranges(thread.notifies)}",
                key=thread.name,
            )
        if thread.live and not thread.wraps_stream:
            run.warn(Code.LEAK, setup, f"{thread.name} is never freed")
