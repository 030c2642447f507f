"""Answers the calls that record, register and launch kernels."""

from dataclasses import replace

from ccutool.core.catalog import code_tables
from ccutool.core.codes import Code
from ccutool.core.findings import error
from ccutool.core.wording import counted
from ccutool.sim.launch.host import Launcher
from ccutool.sim.launch.request import Launch
from ccutool.source.assembling import CppStatement, LoweredKernel
from ccutool.source.complaints import Complaints, Misuse
from ccutool.source.host_calls import Handler, HostCalls
from ccutool.source.hosting import HostMessage
from ccutool.source.lowering import Lowering
from ccutool.source.sites import Sites

_MOST_STATEMENTS = 200_000


class CallFailed(Exception):
    """Makes a host call return `status`. The cause is reported elsewhere, as a finding."""

    def __init__(self, status: int = 1) -> None:
        self.status = status


class Stop(Misuse):
    """A misuse after which the program cannot go on."""


def _result_name(number: int) -> str:
    names = (name for name, entry in code_tables()["ccu"].items() if entry["number"] == number)
    return next(names, str(number))


class KernelCalls:
    """The handlers of the host calls that record, register and launch kernels."""

    def __init__(
        self, calls: HostCalls, sites: Sites, complaints: Complaints, cache_key: str
    ) -> None:
        self._calls, self._sites, self._complaints = calls, sites, complaints
        self._launcher, self._cache_key = Launcher(), cache_key
        self._kernels: dict[int, LoweredKernel] = {}  # by the program's handle
        self._launchers_kernels: dict[int, int] = {}  # those handles, by the launch model's
        self._recordings: dict[int, list[HostMessage]] = {}  # by thread: "record", then statements
        self.has_queued = False
        self.handlers: dict[str, Handler] = {
            "record": self._begin,
            "recorded": self._lower,
            "bad-registration": self._refuse_registration,
            "argument-count": lambda message: self._kernel(message.numbers[0]).arg_count,
            "launch": self._launch,
            "local-copy": self._local_copy,
            "cached-kernel": self._cached_kernel,
            "host-launch": self._host_launch,
        }

    def statement(self, message: HostMessage) -> None:
        recording = self._recordings.get(message.thread)
        if recording is None:
            what = "object is made" if message.name == "new" else "statement runs"
            raise Misuse(Code.OUTSIDE_KERNEL, f"this {what} while no kernel is being recorded")
        recording.append(message)
        if len(recording) > _MOST_STATEMENTS:
            text = (
                f"the kernel has passed {_MOST_STATEMENTS:,} statements, far more than a die holds"
            )
            raise Stop(Code.TOO_MANY_RESOURCES, text)

    def _begin(self, message: HostMessage) -> None:
        if message.thread in self._recordings:
            raise Stop(Code.BAD_HOST_CALL, "a kernel is registered while another is being recorded")
        self._recordings[message.thread] = [message]

    def _start_of(self, function: int) -> CppStatement:
        site = self._sites.of([function])
        return CppStatement(site.lines[0].function if site.lines else f"{function:#x}", site)

    def _lower(self, message: HostMessage) -> int:
        begun, *statements = self._recordings.pop(message.thread)
        (function, instance), (result,) = begun.numbers, message.numbers
        self._sites.learn([function, *(at for each in (begun, *statements) for at in each.frames)])
        start, site = self._start_of(function), self._sites.of(message.frames)
        lowering = Lowering(
            self._calls.device(message).resources, instance, start, self._complaints
        )
        outside = set(site.lines)
        for each in statements:
            lines = self._sites.of(each.frames).lines
            # The host's frames are the same for every statement, and say nothing of it.
            lowering.add(
                each,
                site._replace(lines=lines[:1] + tuple(x for x in lines[1:] if x not in outside)),
            )
        if result:
            text = f"{start.name} returned {_result_name(result)} while it was recorded"
            raise Misuse(Code.KERNEL_RETURNED, text, start.site)
        if (kernel := lowering.finish(site)) is None:
            raise CallFailed
        self._kernels[len(self._kernels) + 1] = kernel
        return len(self._kernels)

    def _refuse_registration(self, message: HostMessage) -> None:
        count = message.numbers[0]
        text = (
            f"a kernel takes one pointer or none, not {count}" if count > 1 else "a pointer is null"
        )
        raise Misuse(Code.BAD_HOST_CALL, text)

    def _kernel(self, handle: int) -> LoweredKernel:
        if handle in self._kernels:
            return self._kernels[handle]
        if self._complaints.has_error:  # its registration failed
            raise CallFailed
        raise Misuse(Code.BAD_HOST_CALL, f"{handle:#x} is not a registered kernel")

    def _queue(self, stream: int, kernel: LoweredKernel, words: list[int]) -> None:
        device, mission = self._calls.stream(stream)
        if kernel.rank != device.rank:
            text = (
                f"{kernel.name} was registered on rank {kernel.rank}, and this stream is rank "
                f"{device.rank}'s"
            )
            raise Misuse(Code.BAD_HOST_CALL, text)
        device.queue(kernel, mission, words)
        self.has_queued = True

    def _launch(self, message: HostMessage) -> None:
        stream, handle, *words = message.numbers
        kernel = self._kernel(handle)
        if len(words) != kernel.arg_count:
            text = (
                f"{kernel.name} loads {counted(kernel.arg_count, 'argument')}, and {len(words)} "
                "are given"
            )
            raise Misuse(Code.ARGUMENT_COUNT, text)
        self._queue(stream, kernel, words)

    def _local_copy(self, message: HostMessage) -> None:
        stream, to, source, size = message.numbers
        start = CppStatement("HcommLocalCopyOnThread", self._sites.of(message.frames))
        lowering = Lowering(self._calls.stream(stream)[0].resources, 0, start, self._complaints)
        if size:
            lowering.primitives.copy_and_wait(to, source, size)
        if kernel := lowering.finish(start.site):
            self._queue(stream, kernel, [])

    def _request(self, message: HostMessage) -> Launch:
        function, has_config, has_args, blocks, die_mask, tag, instance, stream = message.numbers[
            :8
        ]
        return Launch(
            kernel=self._start_of(function).name if function else None,
            args=message.numbers[9:] if has_args else None,
            num_blocks=blocks,
            die_mask=die_mask,
            cache_tag=tag,
            cfg=bool(has_config),
            stream=bool(stream),
            device=self._calls.device(message).rank,
            instance=instance,
            cache_key=self._cache_key,
        )

    def _cached_kernel(self, message: HostMessage) -> int:
        """Return the handle of the cached kernel, or 0 if the kernel must be recorded."""
        request = self._request(message)
        if not self._launcher.reaches_cache(request):
            raise CallFailed
        return self._launchers_kernels.get(self._launcher.cached_handle(request) or 0, 0)

    def _host_launch(self, message: HostMessage) -> None:
        request, (stream, handle, *words) = self._request(message), message.numbers[7:]
        if not handle and self._launcher.reaches_cache(request):
            raise CallFailed  # it could not be recorded
        result, site = self._launcher.launch(request), self._sites.of(message.frames)
        if result.handle:
            self._launchers_kernels[result.handle] = handle
        for finding in result.findings:
            self._complaints.add(replace(finding), message.rank, site)
        if not result.ok:
            step = next(step for step in result.steps if not step.ok)
            text = (
                f"the launch returns {result.result} at step {step.number} ({step.name}): "
                f"{step.detail}"
            )
            finding = error(Code.LAUNCH_FAILED, text, advice=result.fix, found=result.result)
            self._complaints.add(finding, message.rank, site)
            raise CallFailed(result.code)
        self._queue(stream, self._kernels[handle], words)
