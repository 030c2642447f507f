"""One run of a built program: answers its calls, runs its queues, and collects the findings."""

from collections.abc import Iterator, Sequence

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict, by_severity, error, warning
from ccutool.core.wording import numbered
from ccutool.sim.ccu.halt import Halt
from ccutool.sim.ccu.steps import RankProgram
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Run
from ccutool.source.build.sites import Sites
from ccutool.source.conclusion import join_tracks, queues_result
from ccutool.source.dispatch import Dispatcher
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
    """Call `serve`, and then `result`."""

    def __init__(
        self, request: RunRequest, values: Combination, process: HostProcess, sites: Sites
    ) -> None:
        self._request, self._values, self._process = request, values, process
        run = Run(None, None, request.timeline or request.steps)
        world = self.world = HostWorld(process, sites, values.ranks, request.launches, run)
        world.machine.describes = request.steps
        self.services = Services(world, request, values.params)
        self._dispatcher = Dispatcher(world, self.services)
        self._batches, self._cores = world.batches, self.services.cores
        self._is_stuck = False  # what is blocked now will stay so
        self._has_exited = False
        self._overrun: Finding | None = None
        self._replaced_result: Finding | None = None

    @property
    def _programs(self) -> list[RankProgram]:
        return [kernel.program for kernel in self.services.kernels.launched]

    @property
    def _has_error(self) -> bool:
        relaunches = self._batches.relaunch_findings.values()
        checkers = (self.world.complaints, self.world.machine.run, self._cores.records)
        has_failed = any(each.has_error for each in checkers)
        return has_failed or bool(self._replaced_result) or any(f.is_error for f in relaunches)

    def _relaunch_result(self, queues: StreamQueues, busy: Sequence[int]) -> Simulation:
        return queues_result(queues, Halt(queues.machine), self._programs, busy)

    def _wait_for_cores(self) -> bool:
        """Answer the cores' thread until it is idle. Return False if the run is over."""
        process = self._process
        programs_seconds = process.seconds
        longest = programs_seconds + _CORES_PATIENCE * self._request.timeout
        while not self._cores.is_idle:
            if process.seconds > longest:  # their own watchdog counts only time on a processor
                self._overrun = error(Code.HOST_TIMEOUT, "A kernel is asleep, or waits for a lock")
            is_over = self._overrun or self._dispatcher.stopped_at is not None
            if is_over or process.status is not None:
                return False
            if not all(map(self._dispatcher.handle, process.receive(_LONGEST_PAUSE))):
                return False
        process.seconds = programs_seconds
        return True

    def _run_cores(self, released: list[HostWait]) -> bool:
        """Run the launches that the queues reach, and add the hosts that may then go on."""
        while self._cores.has_work(host_can_move=bool(released) and not self._has_error):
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
            self._replaced_result = expectation.after_batch(self._has_error)
            self.world.memory.release_freed()
        return released

    def _advance(self) -> bool:
        """Move the queues if every thread waits. Return False if the run is over."""
        state = self.world.threads.state()
        if state is ProgramState.BUSY:
            return True
        if self._has_error or self._dispatcher.stopped_at is not None:
            return False
        released = []
        if (self._batches.needs_run or self._cores.is_unsettled) and self._batches.waits:
            if self._batches.runs >= limits.HOST_SYNCS:
                text = f"The program has synchronised {limits.HOST_SYNCS:,} times, and goes on"
                self._overrun = error(Code.HOST_TIMEOUT, text)
                return False
            released = self._run_queues()
            if self._dispatcher.stopped_at is not None or self._process.status is not None:
                return False
        self._is_stuck = not released and state is ProgramState.STUCK
        if self._has_error or self._is_stuck or self._overrun:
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
        self._is_stuck = bool(is_waited_for) and not late
        self._overrun = error(Code.HOST_TIMEOUT, text, ranks=late)

    def _exit(self) -> None:
        """Run what the program has left queued, and read its result."""
        if self._batches.is_open and not self._has_error:
            self._run_queues(is_exit=True)
            self._is_stuck = True
        if not (self._batches.is_open or self._has_error):
            self.services.expectation.read_result()

    def _let_exit(self, thread: ProgramThread, status: int) -> None:
        """Run the queues while the cores' thread still lives, and then let the program end."""
        self._cores.exiting, self._has_exited = None, True
        if status == 0:
            self._exit()
        # A host's last accesses are still to be checked, and may be why it fails.
        if self._cores.outside.untold and not self._has_error:
            self._run_cores(self._batches.run())
        self.world.threads.release(thread)

    def _has_stopped(self, is_quiet: bool) -> bool:
        """Return whether a thread was stopped, and the others have had their turn."""
        if self._dispatcher.stopped_at is None:
            return False
        is_late = self._process.seconds > self._dispatcher.stopped_at + _SECONDS_AFTER_A_STOP
        return is_late or (is_quiet and self.world.threads.state() is not ProgramState.BUSY)

    def serve(self) -> None:
        """Answer the program's calls until it ends, fails or times out."""
        self._answer_calls()
        if self._process.status == 0 and not self._has_exited:
            self._exit()
        refusals = self._dispatcher.refusals
        if refusals and not self._has_error:  # an error may have led there
            raise refusals[min(refusals)]

    def _answer_calls(self) -> None:
        process, pause = self._process, _SHORTEST_PAUSE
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

    def _unused_input_findings(self) -> Iterator[Finding]:
        """Yield findings for what an error-free run left unused: no launch, or unread params.

        Raises CcuToolError if `expect` was given but never applied.
        """
        if self.world.has_work:
            self.services.expectation.require_applied()
        else:
            yield error(Code.NOTHING_LAUNCHED, "The program ended, and launched or copied nothing")
        for name in sorted(self._values.params.keys() - self.services.driver.params_read):
            text = f"The driver never reads the param {name}"
            yield warning(Code.NOT_CHECKED, text, advice="Check its name.")

    def _simulated(self) -> Simulation:
        machine, batches = self.world.machine, self._batches
        halt = Halt(machine, self._is_stuck)
        stalls = []
        if self._is_stuck:
            stalls += [*self.services.communicators.stalls(), *self.services.driver.stalls()]
        if self._is_stuck or (self._cores.records.has_error and not self._process.status):
            stalls += self._cores.records.stalls()
        result = queues_result(batches.queues, halt, self._programs, batches.busy, stalls)
        halt.add_state(result, list(machine.dies.values()) if batches.runs else [])
        result.extra["instructions_run"] += batches.instructions_run
        result.extra["syncs"] = batches.runs
        join_tracks(result)
        self._cores.add_to(result)
        result.findings += batches.relaunch_findings.values()
        return result

    def result(self) -> Simulation:
        result, complaints = self._simulated(), self.world.complaints
        has_ended_well = not (self._has_error or self._overrun) and result.verdict == Verdict.OK
        # In a program that was cut short, a peer may have been about to acquire its end.
        is_complete = self._process.status == 0 or (self._is_stuck and not self._overrun)
        if is_complete and not complaints.has_error:
            self.services.channels.report_one_sided()
        findings = [
            *complaints.findings(),
            *result.findings,
            *filter(None, [self._replaced_result]),
        ]
        if has_ended_well:
            findings += self.services.expectation.findings or []
        if failure := self._overrun or self.services.lifecycle.failure():
            failure.consequence = any(finding.is_error for finding in findings)
            findings.append(failure)
        if not any(finding.is_error for finding in findings):
            findings += self._unused_input_findings()
        for finding in findings:
            finding.places = finding.places or []
        result.findings = by_severity(findings)
        if result.verdict == Verdict.OK and any(finding.is_error for finding in findings):
            result.verdict = Verdict.ERROR
        return result
