"""Answers a launch in one call, as by `<<<>>>`, through the steps of `ccutool launch`."""

from dataclasses import replace

from ccutool.core.codes import Code
from ccutool.core.findings import error
from ccutool.formats.ccu.tags import hash_tag
from ccutool.sim.launch.host import Launcher
from ccutool.sim.launch.request import Launch
from ccutool.source.ccu import messages
from ccutool.source.ccu.kernel_calls import KernelCalls
from ccutool.source.ccu.pools import InstanceHandle
from ccutool.source.host.calls import Answer, Caller, CallFailed, answers
from ccutool.source.host.streams import Streams
from ccutool.source.host.world import HostWorld


class HostLaunches:
    """The process's cache of kernels by tag, and the launches that go through it."""

    def __init__(
        self, world: HostWorld, streams: Streams, kernels: KernelCalls, cache_key: str
    ) -> None:
        self._world, self._streams, self._kernels = world, streams, kernels
        self._launcher, self._cache_key = Launcher(), cache_key
        self._handles: dict[int, int] = {}  # the program's, by the launch model's
        self._begun: dict[int, messages.BeginHostLaunch] = {}  # by thread

    def _launch_of(
        self, call: messages.BeginHostLaunch, words: list[int], caller: Caller
    ) -> Launch:
        return Launch(
            kernel=self._kernels.start_of(call.function).name if call.function else None,
            args=words if call.has_args else None,
            num_blocks=call.num_blocks,
            die_mask=call.die_mask,
            cache_tag=call.cache_tag,
            cfg=bool(call.has_config),
            stream=bool(call.stream),
            device=caller.device,
            instance=call.instance,
            cache_key=self._cache_key,
        )

    def _take_steps(self, launch: Launch, handle: int, caller: Caller) -> None:
        """Run the launch model, and report what it finds. Raises CallFailed if a step fails."""
        result, complaints = self._launcher.launch(launch), self._world.complaints
        if result.handle:
            self._handles[result.handle] = handle
        for finding in result.findings:
            complaints.add(replace(finding), caller.rank, caller.site)
        if not result.ok:
            step = next(step for step in result.steps if not step.ok)
            text = (
                f"the launch returns {result.result} at step {step.number} ({step.name}): "
                f"{step.detail}"
            )
            finding = error(Code.LAUNCH_FAILED, text, advice=result.fix, found=result.result)
            finding.is_fatal = True
            complaints.add(finding, caller.rank, caller.site)
            raise CallFailed(result.code)

    @answers(messages.HashTag)
    def _hash_tag(self, call: messages.HashTag, caller: Caller) -> Answer:
        return hash_tag(call.tag)

    @answers(messages.BeginHostLaunch)
    def _begin(self, call: messages.BeginHostLaunch, caller: Caller) -> Answer:
        launch = self._launch_of(call, [], caller)
        if not self._launcher.reaches_cache(launch):
            self._take_steps(launch, 0, caller)
        self._begun[call.sender] = call
        if cached := self._launcher.cached_handle(launch):
            kernel = self._world.handles.find(self._handles[cached])
            if kernel and kernel.device != caller.device:
                self._take_steps(launch, kernel.handle, caller)
            return self._handles[cached]
        instance = self._world.handles.get(InstanceHandle, call.instance, caller)
        die = None if instance.is_default else call.die_mask.bit_length() - 1
        self._kernels.begin_alone(caller.device, call.function, caller, instance, die)
        return 0

    @answers(messages.FinishHostLaunch)
    def _finish(self, call: messages.FinishHostLaunch, caller: Caller) -> Answer:
        begun = self._begun.pop(call.sender)
        self._take_steps(self._launch_of(begun, call.words, caller), call.kernel, caller)
        self._kernels.launch(
            self._streams.get(begun.stream, caller), call.kernel, call.words, caller
        )
        return None
