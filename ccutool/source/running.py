"""Builds a C++ program, runs it against the simulator, and returns the result."""

import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Finding, Record, Verdict, by_severity, error, warning
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.core.wording import joined, numbered
from ccutool.sim.engine.result import Simulation
from ccutool.sim.launch.request import CACHE_KEYS
from ccutool.source.building import Toolchain
from ccutool.source.complaints import Complaints, Misuse, at_sites
from ccutool.source.devices import Device
from ccutool.source.emitting import emitted_scenario
from ccutool.source.expecting import ProgramExpectation
from ccutool.source.host_calls import Handler, HostCalls
from ccutool.source.hosting import HostMessage, HostProcess, hosted
from ccutool.source.kernel_calls import CallFailed, KernelCalls, Stop
from ccutool.source.resources import RankResources
from ccutool.source.sites import Site, Sites
from ccutool.source.syncs import Syncs
from ccutool.source.threads import HostThreads

# A rank whose thread has ended may be about to get a new one.
_GRACE_SECONDS = 0.5


@dataclass
class RunRequest:
    """The source files and options of one `ccutool run`."""

    files: Sequence[str]
    ranks: int
    includes: Sequence[str] = ()
    defines: Sequence[str] = ()
    params: Mapping[str, int] = field(default_factory=dict)
    expect: str | None = None
    launches: int | None = None
    timeout: int = limits.HOST_SECONDS
    cache_key: str = "tag"
    trace: bool = False
    steps: bool = False
    output: int | None = None  # the descriptor for the program's stdout, if not ours

    def __post_init__(self) -> None:
        if sys.platform != "linux":
            raise CcuToolError("`run` works on Linux only")
        self.ranks = integer(self.ranks, "ranks", 1, limits.HOST_RANKS)
        self.timeout = integer(self.timeout, "timeout", 1)
        self.launches = None if self.launches is None else integer(self.launches, "launches", 1, 2)
        self.params = {name: integer(value, name) for name, value in self.params.items()}
        self.cache_key = choose(self.cache_key, "cache key", CACHE_KEYS)


class ProgramRun:
    """One run of the user's program: answers its host calls and collects the findings."""

    def __init__(self, request: RunRequest, host: HostProcess, sites: Sites) -> None:
        self._request, self._host, self._sites = request, host, sites
        ranks = range(request.ranks)
        self._devices = [Device(rank, RankResources(rank, request.ranks)) for rank in ranks]
        self._complaints, self._threads = Complaints(), HostThreads(host.main_thread, request.ranks)
        self._calls = HostCalls(host, self._devices, sites, request.params)
        self._kernels = KernelCalls(self._calls, sites, self._complaints, request.cache_key)
        self._syncs = Syncs(self._devices, request.launches, request.trace, request.steps)
        self._syncs.expect = ProgramExpectation(request.expect) if request.expect else None
        self._crash = Site()
        self._overrun: Finding | None = None
        self._handlers: dict[str, Handler] = self._calls.handlers | self._kernels.handlers
        self._handlers |= {"set-device": self._set_device, "expect": self._set_expectation}

    def _set_device(self, message: HostMessage) -> None:
        if (rank := message.numbers[0]) >= len(self._devices):
            text = f"there is no device {rank}: --ranks is {len(self._devices)}"
            raise Misuse(Code.BAD_HOST_CALL, text)
        self._threads.set_device(message.thread, rank)

    def _set_expectation(self, message: HostMessage) -> None:
        expect = ProgramExpectation(message.text or "")
        if self._syncs.expect is None and self._syncs.count:
            raise CcuToolError("call expect before the first synchronisation: it fills `send`")
        self._syncs.expect = self._syncs.expect or expect
        if expect.values != self._syncs.expect.values and not self._request.expect:
            raise CcuToolError("a run checks one `expect`, the same on every rank")

    def _synchronize(self, message: HostMessage) -> None:
        device, mission = self._calls.stream(message.numbers[0])
        if any(task.mission == mission for task in device.tasks):
            self._threads.syncing[message.thread] = device.rank
        else:
            self._host.reply(message.thread)

    def _dispatch(self, message: HostMessage) -> None:
        if message.name in self._handlers:
            self._host.reply(message.thread, 0, self._handlers[message.name](message) or 0)
        elif message.name == "synchronize":
            self._synchronize(message)
        elif message.name == "thread-end":
            self._threads.end(message.thread)
        elif message.name == "crash":
            self._crash = self._sites.of(message.frames)
        elif message.name == "bad-index":
            raise Stop(
                Code.BAD_ARGUMENT, "index {} is outside an Array of {}".format(*message.numbers)
            )
        elif message.name == "unsupported":
            raise CcuToolError(f"ccutool does not model {message.text}")
        elif message.name == "no-entry":
            raise CcuToolError("the files define neither main() nor ccutool_rank(ccutool::Rank&)")
        else:
            self._kernels.statement(message)

    def _handle(self, message: HostMessage) -> bool:
        """Handle one message. Return False if the program cannot go on."""
        is_awaited = message.name in self._handlers or message.name == "synchronize"
        try:
            self._dispatch(message)
        except CallFailed as failure:
            self._host.reply(message.thread, failure.status)
        except Misuse as misuse:
            self._complaints.misuse(misuse, message.rank, self._sites.of(message.frames))
            if isinstance(misuse, Stop):
                return False
            if is_awaited:
                self._host.reply(message.thread, 1)
        except CcuToolError as refusal:
            refusal.where = (*map(str, self._sites.of(message.frames).lines[:1]), *refusal.where)
            raise
        return True

    def _run_tasks(self) -> bool:
        """Simulate the queued tasks. Return False if they failed or must not be run."""
        if self._complaints.has_error:
            return False
        if self._syncs.count >= limits.HOST_SYNCS:
            text = f"The program has synchronised {limits.HOST_SYNCS:,} times, and goes on"
            self._overrun = error(Code.HOST_TIMEOUT, text)
            return False
        done = self._syncs.run(self._threads.may_go_on())
        if self._syncs.total.verdict != Verdict.OK:
            return False
        for thread, rank in list(self._threads.syncing.items()):
            if rank in done:
                del self._threads.syncing[thread]
                self._host.reply(thread)
        return True

    def _timed_out(self) -> Finding:
        text = f"The program has not ended after {self._request.timeout} s"
        late = self._threads.awaited(self._calls.has_group) if self._threads.syncing else []
        if late:
            waiting = numbered("rank", sorted(set(self._threads.syncing.values())))
            text += (
                f": aclrtSynchronizeStream on {waiting} waits for {numbered('rank', late)} to get "
                "there"
            )
        return error(Code.HOST_TIMEOUT, text, ranks=late)

    def serve(self) -> None:
        """Answer the program's calls until it ends, fails or times out.

        Time spent simulating does not count towards the timeout.
        """
        threads, deadline = self._threads, time.monotonic() + self._request.timeout
        while self._host.status is None:
            if (seconds := deadline - time.monotonic()) <= 0:
                self._overrun = self._timed_out()
                return
            all_wait = threads.syncing and not threads.awaited(self._calls.has_group)
            live = threads.may_go_on() if all_wait else []
            is_settled = all_wait and all(d.tasks or d.rank in live for d in self._devices)
            message = (
                None if is_settled else self._host.receive(_GRACE_SECONDS if all_wait else seconds)
            )
            if message and not self._handle(message):
                return
            if all_wait and not message and self._host.status is None:
                began = time.monotonic()
                if not self._run_tasks():
                    return
                deadline += time.monotonic() - began
        if self._host.status == 0 and any(device.tasks for device in self._devices):
            threads.syncing.clear()
            while any(device.tasks for device in self._devices) and self._run_tasks():
                pass

    def _report_one_sided_channels(self) -> None:
        for device in self._devices:
            for end in device.resources.channels.values():
                theirs = self._devices[end.peer].resources.channels.values()
                if all(other.number != end.peers_number for other in theirs):
                    text = (
                        f"rank {device.rank} acquires a channel to rank {end.peer}, which "
                        "acquires none back"
                    )
                    self._complaints.add(error(Code.ONE_SIDED_CHANNEL, text), device.rank, end.site)

    def _host_failure(self) -> Iterator[Finding]:
        status = self._host.status
        if self._overrun:
            yield self._overrun
        elif status and status > 0:
            yield error(Code.HOST_FAILED, f"The program exited with status {status}", found=status)
        elif status:
            name = signal.strsignal(-status) or "unknown"
            text = f"the program was killed by signal {-status} ({name})"
            yield at_sites(error(Code.HOST_FAILED, text, found=status), [self._crash])

    def _unused_input_findings(self) -> Iterator[Finding]:
        """Yield findings for what an error-free run left unused: no launch, or unread params.

        Raises CcuToolError if `expect` was given but never applied.
        """
        expect = self._syncs.expect
        if not self._kernels.has_queued:
            yield error(Code.NOTHING_LAUNCHED, "The program ended, and launched or copied nothing")
        elif expect and expect.findings is None:
            names = joined(self._syncs.buffers[0], 20)
            raise CcuToolError(f"expect: not every rank had those buffers; rank 0 had {names}")
        for name in self._request.params.keys() - self._calls.params_read:
            yield warning(
                Code.NOT_CHECKED,
                f"The driver never reads the param {name}",
                advice="Check its name.",
            )

    def result(self) -> Simulation:
        total, expect = self._syncs.total, self._syncs.expect
        if not (self._complaints.has_error or self._overrun or (self._host.status or 0) < 0):
            self._report_one_sided_channels()
        findings = [*self._complaints.findings(), *total.findings]
        if expect and total.verdict == Verdict.OK and not self._overrun:
            findings += expect.findings or []
        for failure in self._host_failure():
            failure.consequence = any(finding.is_error for finding in findings)
            findings.append(failure)
        if not any(finding.is_error for finding in findings):
            findings += self._unused_input_findings()
        for finding in findings:
            finding.places = finding.places or []
        total.findings = by_severity(findings)
        if total.verdict == Verdict.OK and any(finding.is_error for finding in findings):
            total.verdict = Verdict.ERROR
        total.extra["syncs"] = self._syncs.count
        return total

    def scenario(self) -> Record:
        return emitted_scenario(self._syncs, self._request.launches)


def run_program(request: RunRequest) -> ProgramRun:
    """Build and run a program. No process or temporary file is left, however it ends."""
    if request.expect:
        with located("expect"):
            ProgramExpectation(request.expect)
    with tempfile.TemporaryDirectory(prefix="ccutool-") as scratch:
        program = Toolchain(Path(scratch), request.includes, request.defines).program(request.files)
        with hosted(program, request.output) as host:
            run = ProgramRun(request, host, Sites(program, request.files))
            run.serve()
    return run
