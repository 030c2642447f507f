"""Builds a C++ program once, and runs it with each combination of values."""

import multiprocessing
import shutil
import signal
import tempfile
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ccutool.core.errors import CcuToolError
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.result import Simulation
from ccutool.source.build.program import BuiltProgram, OnProgress, ProgramBuild
from ccutool.source.build.sites import Sites
from ccutool.source.checks.coverage import LineCoverage, line_coverage, unreached_lines
from ccutool.source.emitting import emitted_scenario
from ccutool.source.host.allowances import Allowances, comments_in
from ccutool.source.host.process import ProgramOutput, hosted
from ccutool.source.outcome import result_of
from ccutool.source.request import MODE_VARIABLE, Combination, RunRequest
from ccutool.source.results import Sweep, SweepRun
from ccutool.source.services import generated_headers
from ccutool.source.serving import ProgramRun

_STDOUT, _STDERR = 1, 2

CoveredRun = tuple[SweepRun, LineCoverage]


def _portable(result: Simulation) -> Simulation:
    """Return a result that can go to another process: it has no live actors and no areas."""
    described = [span for span in result.spans if span.details]
    names = {span.actor: Actor(span.actor.name, span.actor.rank) for span in described}
    return replace(
        result, spans=[s._replace(actor=names[s.actor]) for s in described], arrows=[], areas=[]
    )


@dataclass
class Runner:
    """Runs one built program."""

    request: RunRequest
    program: BuiltProgram
    scratch: Path
    allowances: Allowances

    def run(self, values: Combination, output: ProgramOutput, sites: Sites) -> CoveredRun:
        variables = {MODE_VARIABLE: self.request.chosen_mode.upper()}
        with hosted(self.program.path, self.scratch, variables, output) as process:
            served = ProgramRun(self.request, values, process, sites, self.allowances)
            served.serve()
        run = SweepRun(*values, result_of(served))
        if self.request.emit:
            run.scenario = emitted_scenario(served, self.request.launches)
        kernels = (kernel.lowered for kernel in served.services.kernels.kernels)
        return run, line_coverage(kernels, served.world.machine.fetched)

    def _output_file(self, number: int, descriptor: int) -> Path:
        return self.scratch / f"output-{number}-{descriptor}"

    def run_in_worker(self, number: int, values: Combination) -> CoveredRun:
        """Run with the program's output kept in files, so that runs do not mix theirs."""
        with (
            self._output_file(number, _STDOUT).open("wb") as stdout,
            self._output_file(number, _STDERR).open("wb") as stderr,
        ):
            try:
                output = ProgramOutput(stdout.fileno(), stderr.fileno())
                run, coverage = self.run(values, output, _workers_sites[0])
            except CcuToolError as refusal:
                return SweepRun.refused(*values, refusal), LineCoverage(set(), set())
            finally:
                _workers_sites[0].resolver.save()
        return replace(run, result=_portable(run.result)), coverage

    def _pass_on_output(self, number: int, output: ProgramOutput) -> None:
        for descriptor, target in zip((_STDOUT, _STDERR), output, strict=True):
            path = self._output_file(number, descriptor)
            with path.open("rb") as kept, open(target or descriptor, "wb", closefd=False) as shown:
                shutil.copyfileobj(kept, shown)
            path.unlink()

    def run_all(self, output: ProgramOutput) -> Generator[CoveredRun, None, None]:
        """Yield the runs in order. They go side by side, each in a process."""
        combinations, others = self.request.combinations(), multiprocessing.active_children()
        workers, forking = (
            min(self.request.workers, len(combinations)),
            multiprocessing.get_context("fork"),
        )
        pool = ProcessPoolExecutor(workers, forking, _start_worker, (self.program,))
        try:
            futures = [pool.submit(self.run_in_worker, *each) for each in enumerate(combinations)]
            for number, future in enumerate(futures):
                finished = future.result()
                self._pass_on_output(number, output)
                yield finished
        except BrokenProcessPool:
            raise CcuToolError(
                "a run's process was killed, perhaps for lack of memory: lower -j"
            ) from None
        finally:
            for worker in set(multiprocessing.active_children()) - set(others):
                worker.kill()  # its program dies with it
            pool.shutdown(cancel_futures=True)


_workers_sites: list[Sites] = []


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGKILL)


def _start_worker(program: BuiltProgram) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for ending in (signal.SIGINT, signal.SIGHUP):  # the parent answers these, and ends its workers
        signal.signal(ending, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _workers_sites[:] = [Sites(program)]


def _quietly(what: str, done: int, total: int) -> None:
    """Show no progress."""


def _note_unused(allowances: Allowances, sweep: Sweep) -> None:
    """Give every run a note for each allowance that no run has used."""
    found = [finding for run in sweep.runs for finding in run.result.findings]
    unused = list(allowances.unused_notes(found))
    for run in sweep.runs:
        run.result.findings += unused


def run_sweep(
    request: RunRequest, output: ProgramOutput | None = None, on_progress: OnProgress = _quietly
) -> Sweep:
    """Build and run a program. No process or temporary file is left, however it ends.

    What stops a single run is raised. One of several is kept as that run's `refusal`.
    """
    output, finished = output or ProgramOutput(), []
    with tempfile.TemporaryDirectory(prefix="ccutool-") as scratch:
        build = ProgramBuild(request.sources, generated_headers(), Path(scratch))
        program = build.program(request.workers, on_progress)
        allowances = Allowances([*comments_in(program.users_files), *request.allowances])
        runner = Runner(request, program, Path(scratch), allowances)
        if request.run_count == 1:
            on_progress("running", 0, 1)
            sites = Sites(runner.program)
            with closing(sites.resolver):
                finished.append(runner.run(request.combinations()[0], output, sites))
        else:
            with closing(runner.run_all(output)) as runs:
                for run in runs:
                    finished.append(run)
                    on_progress("running", len(finished), request.run_count)
    sweep = Sweep([run for run, _ in finished], unreached_lines(lines for _, lines in finished))
    _note_unused(allowances, sweep)
    return sweep
