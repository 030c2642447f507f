"""One run of a built program: answers its calls and runs its queues."""

from collections.abc import Sequence

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import numbered
from ccutool.sim.ccu.halt import Halt
from ccutool.sim.ccu.steps import RankProgram
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Run
from ccutool.source.build.sites import Sites
from ccutool.source.conclusion import queues_result
from ccutool.source.dispatch import Dispatcher
from ccutool.source.host.allowances import Allowances
from ccutool.source.host.batches import HostWait
from ccutool.source.host.process import HostProcess
from ccutool.source.host.queues import StreamQueues
from ccutool.source.host.threads import ProgramState, ProgramThread
from ccutool.source.host.world import HostWorld
from ccutool.source.request import Combination, RunRequest
from ccutool.source.services import Services

# A thread that joins or ends sends no message, so silence is when to look at the threads.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.05
_SECONDS_AFTER_A_STOP = 1.0  # for the other threads to come to rest
_CORES_PATIENCE = 20  # times --timeout


class ProgramRun:
    """A program with its host. Call `serve`, and then `outcome.result_of`."""

    def __init__(
        self,
        request: RunRequest,
        values: Combination,
        process: HostProcess,
        sites: Sites,
        allowances: Allowances,
    ) -> None:
        self._request, self.values, self.process = request, values, process
        run = Run(None, None, request.timeline or request.steps)
        world = self.world = HostWorld(
            process, sites, values.ranks, request.launches, run, allowances
        )
        world.machine.describes = request.steps
        self.services = Services(world, request, values.params)
        self._dispatcher = Dispatcher(world, self.services)
        self._batches, self._cores = world.batches, self.services.cores
        self.is_stuck = False  # what is blocked now will stay so
        self._has_exited = False
        self.overrun: Finding | None = None
        self.replaced_results: list[Finding] = []  # wrong, and then overwritten

    @property
    def programs(self) -> list[RankProgram]:
        return [kernel.program for kernel in self.services.kernels.launched]

    @property
    def has_error(self) -> bool:
        of_batches = (*self._batches.relaunch_findings.values(), *self.replaced_results)
        checkers = (self.world.complaints, self.world.machine.run, self._cores.records)
        has_failed = any(each.has_error for each in checkers)
        return has_failed or any(finding.is_error for finding in of_batches)

    def _relaunch_result(self, queues: StreamQueues, busy: Sequence[int]) -> Simulation:
        return queues_result(queues, Halt(queues.machine), self.programs, busy)

    def _wait_for_cores(self) -> bool:
        """Answer the cores' thread until it is idle. Return False if the run is over."""
        process = self.process
        programs_seconds = process.seconds
        longest = programs_seconds + _CORES_PATIENCE * self._request.timeout
        while not self._cores.is_idle:
            if process.seconds > longest:  # their own watchdog counts only time on a processor
                self.overrun = error(Code.HOST_TIMEOUT, "A kernel is asleep, or waits for a lock")
            is_over = self.overrun or self._dispatcher.stopped_at is not None
            if is_over or process.status is not None:
                return False
            if not all(map(self._dispatcher.handle, process.receive(_LONGEST_PAUSE))):
                return False
        process.seconds = programs_seconds
        return True

    def _run_cores(self, released: list[HostWait]) -> bool:
        """Run the launches that the queues reach, and add the hosts that may then go on."""
        while self._cores.has_work(host_can_move=bool(released) and not self.has_error):
            self.services.expectation.before_cores()
            if not self._wait_for_cores():
                return False
            self._cores.start()
            if not self._wait_for_cores():
                return False
            released += self._batches.resume()
        return True

    def _run_queues(self, is_exit: bool = False) -> list[HostWait]:
        """Run the tasks, check the batch if it has ended, and return the hosts that may go on."""
        expectation = self.services.expectation
        self.world.memory.note_run()
        expectation.before_tasks()
        released = self._batches.run()
        if not self._run_cores(released):
            return []
        expectation.after_tasks()
        if is_exit:
            self._batches.end_ranks(range(self.world.devices))
        if self._batches.has_ended:
            for buffer, read in expectation.result_reads():
                self._cores.outside.add(buffer, read)
            if not self._run_cores(released):
                return []
            self._cores.end_batch()
            self._batches.close(self._relaunch_result)
            self.replaced_results += filter(None, [expectation.after_batch(self.has_error)])
            self.world.memory.release_freed()
        return released

    def _advance(self) -> bool:
        """Move the queues if every thread waits. Return False if the run is over."""
        state = self.world.threads.state()
        if state is ProgramState.BUSY:
            return True
        if self.has_error or self._dispatcher.stopped_at is not None:
            return False
        released = []
        if (self._batches.needs_run or self._cores.is_unsettled) and self._batches.waits:
            if self._batches.runs >= limits.HOST_SYNCS:
                text = f"The program has synchronised {limits.HOST_SYNCS:,} times, and goes on"
                self.overrun = error(Code.HOST_TIMEOUT, text)
                return False
            released = self._run_queues()
            if self._dispatcher.stopped_at is not None or self.process.status is not None:
                return False
        self.is_stuck = not released and state is ProgramState.STUCK
        if self.has_error or self.is_stuck or self.overrun:
            return False
        for wait in released:
            wait.release()
        return True

    def _time_out(self) -> None:
        text = f"The program has not ended after {self._request.timeout} s"
        waiting = {wait.device for wait in self._batches.waits.values()}
        is_waited_for = waiting or self.services.has_meeting
        late = self.world.threads.late_devices() if is_waited_for else []
        if waiting and late:
            text += (
                f": the synchronisation on {numbered('rank', waiting)} waits for a thread of "
                f"{numbered('rank', late)}, which is still running or sleeping"
            )
        self.is_stuck = bool(is_waited_for) and not late
        self.overrun = error(Code.HOST_TIMEOUT, text, ranks=late)

    def _exit(self) -> None:
        """Run what the program has left queued, and read its result."""
        if self._batches.is_open and not self.has_error:
            self._run_queues(is_exit=True)
            self.is_stuck = True
        if not (self._batches.is_open or self.has_error):
            self.services.expectation.read_result()

    def _let_exit(self, thread: ProgramThread, status: int) -> None:
        """Run the queues while the cores' thread still lives, and then let the program end."""
        self._cores.exiting, self._has_exited = None, True
        if status == 0:
            self._exit()
        # A host's last accesses are still to be checked, and may be why it fails.
        if self._cores.outside.untold and not self.has_error:
            self._run_cores(self._batches.run())
        self.world.threads.release(thread)

    def _has_stopped(self, is_quiet: bool) -> bool:
        """Return whether a thread was stopped, and the others have had their turn."""
        if self._dispatcher.stopped_at is None:
            return False
        is_late = self.process.seconds > self._dispatcher.stopped_at + _SECONDS_AFTER_A_STOP
        return is_late or (is_quiet and self.world.threads.state() is not ProgramState.BUSY)

    def serve(self) -> None:
        """Answer the program's calls until it ends, fails or times out."""
        self._answer_calls()
        if self.process.status == 0 and not self._has_exited:
            self._exit()
        refusals = self._dispatcher.refusals
        if refusals and not self.has_error:  # an error may have led there
            raise refusals[min(refusals)]

    def _answer_calls(self) -> None:
        process, pause = self.process, _SHORTEST_PAUSE
        while process.status is None:
            messages = process.receive(pause)
            if not all(map(self._dispatcher.handle, messages)) or self._has_stopped(not messages):
                return
            if self._cores.exiting:
                self._let_exit(*self._cores.exiting)
            pause = _SHORTEST_PAUSE if messages else min(2 * pause, _LONGEST_PAUSE)
            is_waiting = self._batches.waits or self.services.has_meeting
            if is_waiting and not messages and process.status is None and not self._advance():
                return
            if process.seconds > self._request.timeout and process.status is None:
                self._time_out()
                return
