"""The host's launch path, step by step, numbered as in docs/launch.md."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.rules.runtime import RuntimeRefusal
from ccutool.sim.launch import traps
from ccutool.sim.launch.backend import Backend, BackendCrash, BackendFailure, RegisteredKernel
from ccutool.sim.launch.request import Launch
from ccutool.sim.launch.result import LaunchResult, Step

_TIMEOUT = 1836
_DIE_OF_MASK = {1: 0, 2: 1}
_STEPS = {
    1: ("pointers", "Pass a kernel, a config and an args pointer, even with no arguments."),
    2: ("config", "Set num_blocks to 1, and the die mask to 1 (die 0) or 2 (die 1)."),
    3: ("backend API", "Install an HCOMM library that has the CCU registration calls."),
    4: ("cache lookup", ""),
    5: ("RegisterStart", "Check that the instance is live and no other registration is open."),
    6: ("Register", "The kernel body failed while it was recorded: see the host plog."),
    7: ("RegisterEnd", "The kernel could not be loaded; the die may be out of resources."),
    8: ("GetTaskArgsNum", "The backend does not know the handle; register under a new tag."),
    9: ("cache store", ""),
    10: ("handle", "Registration gave handle 0. Fix that, then use a new tag or process."),
    11: ("argument count", "Pass at most 13 words: put the rest in memory, and use a new tag."),
    12: ("GetKernel", "Launch on the device that registered the kernel; use a tag a device."),
    13: ("GeneTaskParams", "Check the args against what the kernel's body loads."),
    14: ("exception", "The backend threw: the host plog has the exception's text."),
    15: ("task count", "This path launches one task: split the kernel, or load fewer args."),
    16: ("stream", "Create a stream and put it in the config."),
    17: ("rtCCULaunch", "The launch hides the runtime's code: find rtCCULaunch in the plog."),
}


def step_name(number: int) -> str:
    return _STEPS[number][0]


class _Refused(Exception):
    pass


class _Attempt:
    """Records the steps and the result of one launch."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.result = LaunchResult(cache_tag=launch.cache_tag)

    def passed(self, number: int, detail: str = "") -> None:
        self.result.steps.append(Step(number, _STEPS[number][0], True, detail))

    def refuse(self, number: int, result: str, detail: str) -> _Refused:
        name, self.result.fix = _STEPS[number]
        self.result.steps.append(Step(number, name, False, detail))
        self.result.result = f"CCU_E_{result}"
        return _Refused()

    def require(self, number: int, holds: bool, result: str, otherwise: str, detail: str) -> None:
        if not holds:
            raise self.refuse(number, result, otherwise)
        self.passed(number, detail)

    @contextmanager
    def call(self, number: int) -> Iterator[None]:
        self.result.calls.append(_STEPS[number][0])
        try:
            yield
        except BackendFailure as failure:
            refusal = self.refuse(number, failure.result, str(failure))
            if failure.result == "UNAVAIL":
                self.result.fix = (
                    "Make the kernel smaller, or launch with a tag: tag 0 registers again each "
                    "time, and nothing is released."
                )
            raise refusal from None
        except BackendCrash as crash:
            raise self.refuse(14, "INTERNAL", f"{_STEPS[number][0]}: {crash}") from None
        except RuntimeRefusal as cause:
            raise self.refuse(number, "RUNTIME", str(cause)) from None


class Launcher:
    """One process's handle cache and backend. It may be shared between threads."""

    def __init__(self) -> None:
        self._backend = Backend()
        self._cache: dict[tuple[int, ...], int] = {}
        self._untagged: Counter[tuple[int, str | None]] = Counter()
        self._lock = threading.Lock()

    def launch(self, launch: Launch) -> LaunchResult:
        attempt = _Attempt(launch)
        with self._lock, suppress(_Refused):
            handle, arg_count = self._handle(attempt, _checked_die(attempt))
            try:
                self._submit(attempt, self._kernel(attempt, handle, arg_count))
            except _Refused:
                if launch.cache_tag:
                    spoiled = not handle or arg_count > ARG_WORDS
                    attempt.result.findings.append(traps.kept_after_failure(launch, spoiled))
        return attempt.result

    def reaches_cache(self, launch: Launch) -> bool:
        """Whether it passes the checks that come before any kernel is looked up or recorded."""
        try:
            _checked_die(_Attempt(launch))
        except _Refused:
            return False
        return True

    def cached_handle(self, launch: Launch) -> int | None:
        return self._cache.get(_cache_key(launch))

    def _handle(self, attempt: _Attempt, die: int) -> tuple[int, int]:
        launch, result = attempt.launch, attempt.result
        handle = self.cached_handle(launch)
        if launch.cache_tag:
            result.cache = "miss" if handle is None else "hit"
        else:
            result.cache = "off"
        attempt.passed(4, "off: the tag is 0" if result.cache == "off" else result.cache)
        if handle is None:
            handle = self._register(attempt, die)
        elif cached := self._backend.registered(handle):
            result.findings += traps.reuse_traps(launch, die, cached)
        with attempt.call(8):
            arg_count = self._backend.task_args_num(launch, handle)
            attempt.passed(8, f"n = {arg_count}")
        if result.cache == "miss":
            self._cache[_cache_key(launch)] = handle
            attempt.passed(9, f"handle {handle}")
        result.handle = handle
        return handle, arg_count

    def _register(self, attempt: _Attempt, die: int) -> int:
        launch, backend = attempt.launch, self._backend
        with attempt.call(5):
            backend.register_start(launch)
            attempt.passed(5, f"instance {launch.instance} on device {launch.device}")
        try:
            with attempt.call(6):
                handle = backend.register(launch, die)
                attempt.passed(6, f"handle {handle} on die {die}")
        except _Refused:
            with attempt.call(7), suppress(BackendFailure):
                attempt.passed(7, "still called; its result is ignored")
                backend.register_end(launch)
            raise
        with attempt.call(7):
            backend.register_end(launch)
            attempt.passed(7)
        if not launch.cache_tag:
            self._untagged[launch.device, launch.kernel] += 1
            if (times := self._untagged[launch.device, launch.kernel]) > 1:
                attempt.result.findings.append(traps.registered_again(launch, times))
        return handle

    def _kernel(self, attempt: _Attempt, handle: int, arg_count: int) -> RegisteredKernel:
        attempt.require(10, handle != 0, "PARA", "the handle is 0", "not 0")
        too_many = f"{arg_count} arguments, and a task holds {ARG_WORDS}"
        attempt.require(11, arg_count <= ARG_WORDS, "NOT_SUPPORT", too_many, f"at most {ARG_WORDS}")
        with attempt.call(12):
            kernel = self._backend.get_kernel(attempt.launch, handle)
        if kernel is None:
            raise attempt.refuse(
                12, "PTR", f"device {attempt.launch.device} has no handle {handle}"
            )
        attempt.passed(12, kernel.name)
        return kernel

    def _submit(self, attempt: _Attempt, kernel: RegisteredKernel) -> None:
        launch, result = attempt.launch, attempt.result
        with attempt.call(13):
            tasks = self._backend.generate(launch, kernel)
            attempt.passed(
                13, f"{kernel.instructions} instructions from {kernel.first_instruction}"
            )
        attempt.require(15, len(tasks) == 1, "NOT_SUPPORT", f"{len(tasks)} tasks were made", "one")
        attempt.require(16, launch.stream, "PTR", "the stream is null", "not null")
        parameters, args = tasks[0]
        info = parameters | {"timeout": _TIMEOUT}
        result.die = kernel.die
        stream = self._backend.stream(launch.device + launch.foreign_stream)
        with attempt.call(17):
            if launch.fail == "runtime":
                raise RuntimeRefusal(None, "it was made to fail (runtime)")
            result.sqe = stream.launch(info, args, launch.device if launch.context else None)
            attempt.passed(17, f"task {result.sqe.task_id} queued on die {kernel.die}")
        if kernel.code:
            from ccutool.sim.ccu.alone import run_alone  # it needs numpy

            result.run = {"kernel": kernel.name} | run_alone(kernel.code, kernel.die, args)
            if result.cache != "hit":
                result.findings += traps.program_doubts(launch, kernel.code)


def _cache_key(launch: Launch) -> tuple[int, ...]:
    scope = (launch.instance, launch.die_mask) if launch.cache_key == "scoped" else ()
    return (launch.cache_tag, *scope)


def _checked_die(attempt: _Attempt) -> int:
    launch = attempt.launch
    given = {
        "kernel": launch.kernel is not None,
        "cfg": launch.cfg,
        "args": launch.args is not None,
    }
    null = [name for name, present in given.items() if not present]
    entry = "HcommCcuHostKernelLaunch forwards; " if launch.legacy else ""
    attempt.require(1, not null, "PTR", f"null: {', '.join(null)}", f"{entry}none is null")
    if launch.num_blocks != 1:
        raise attempt.refuse(2, "PARA", f"num_blocks is {launch.num_blocks}, not 1")
    if (die := _DIE_OF_MASK.get(launch.die_mask)) is None:
        raise attempt.refuse(2, "PARA", f"the die mask {launch.die_mask:#x} is not exactly one die")
    attempt.passed(2, f"one block on die {die}")
    missing = "the backend lacks a registration call"
    attempt.require(3, launch.fail != "api-missing", "NOT_SUPPORT", missing, "present")
    return die
