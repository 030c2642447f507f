"""The CCU backend: instances, registered kernels, and each die's instruction memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ccutool.core.values import U32
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.formats.ccu.tags import hash_tag
from ccutool.rules.kernels import demand, shortfall
from ccutool.rules.runtime import Stream
from ccutool.sim.launch.request import Launch


class BackendFailure(Exception):
    """A backend call returned an error."""

    def __init__(self, text: str, result: str = "INTERNAL") -> None:
        super().__init__(text)
        self.result = result


class BackendCrash(Exception):
    """A backend call threw."""


@dataclass(frozen=True)
class RegisteredKernel:
    """A kernel that the backend has registered, and where its instructions lie."""

    name: str
    device: int
    instance: int
    die: int
    arg_count: int
    first_instruction: int
    instructions: int
    mission: int
    code: CcuKernel | None


class Backend:
    """A model of the CCU backend. Its calls take the launch, which says which of them fails."""

    def __init__(self) -> None:
        self._kernels: dict[int, RegisteredKernel] = {}
        self._registering: set[tuple[int, int]] = set()
        self._instructions: Counter[tuple[int, int]] = Counter()
        self._taken: dict[tuple[int, int, int], Counter[Space]] = defaultdict(Counter)
        self._missions: dict[tuple[int, int], int] = {}
        self._streams: dict[int, Stream] = {}

    def stream(self, device: int) -> Stream:
        return self._streams.setdefault(device, Stream(device))

    def registered(self, handle: int) -> RegisteredKernel | None:
        return self._kernels.get(handle)

    def register_start(self, launch: Launch) -> None:
        _fail_if(launch, "register-start")
        self._registering.add((launch.device, launch.instance))

    def register(self, launch: Launch, die: int) -> int:
        """Record the kernel once. Its instructions are never released."""
        _fail_if(launch, "register")
        if (launch.device, launch.instance) not in self._registering:
            raise BackendFailure("no registration is open on this instance")
        if launch.fail == "zero-handle":
            return 0
        handle, code = len(self._kernels) + 1, launch.code
        first, count = self._allocate(launch, die)
        mission = self._missions.setdefault((launch.device, launch.instance), len(self._missions))
        self._kernels[handle] = RegisteredKernel(
            launch.kernel or "",
            launch.device,
            launch.instance,
            die,
            launch.arg_count,
            first,
            count,
            mission % isa.MISSIONS,
            code,
        )
        return handle

    def _allocate(self, launch: Launch, die: int) -> tuple[int, int]:
        """Allocate the kernel's ids and registers. Return its task's first id and count."""
        code, memory = launch.code, (launch.device, die)
        first = code.entry if code else self._instructions[memory]
        end = code.end if code else first + launch.instructions
        if end > isa.INSTRUCTIONS:
            raise BackendFailure(
                f"its instructions would end at {end}, and a die holds {isa.INSTRUCTIONS}",
                "UNAVAIL",
            )
        if code:
            needed, taken = demand(code), self._taken[launch.device, launch.instance, die]
            if lacking := shortfall(needed, taken):
                raise BackendFailure(f"it needs {lacking}", "UNAVAIL")
            taken.update(needed)
        self._instructions[memory] = max(end, self._instructions[memory])
        return first, end - first

    def register_end(self, launch: Launch) -> None:
        self._registering.discard((launch.device, launch.instance))
        _fail_if(launch, "register-end")

    def task_args_num(self, launch: Launch, handle: int) -> int:
        _fail_if(launch, "task-args-num")
        return self._kernels[handle].arg_count if handle else 0

    def get_kernel(self, launch: Launch, handle: int) -> RegisteredKernel | None:
        kernel = self._kernels[handle]
        return None if launch.fail == "kernel-missing" or kernel.device != launch.device else kernel

    def generate(
        self, launch: Launch, kernel: RegisteredKernel
    ) -> list[tuple[dict[str, int], tuple[int, ...]]]:
        """The CcuTaskParams and argument words of each task. Words not given read as zeros."""
        _fail_if(launch, "generate")
        if launch.fail == "exception":
            raise BackendCrash("it threw an exception, as asked")
        words = tuple(launch.args or ())[: kernel.arg_count]
        parameters = {
            "dieId": kernel.die,
            "missionId": kernel.mission,
            "instStartId": kernel.first_instruction,
            "instCnt": kernel.instructions,
            "key": hash_tag(kernel.name.encode(errors="replace")) & U32,
            "argSize": launch.arg_size,
        }
        task = parameters, words + (0,) * (ARG_WORDS - len(words))
        return [task] * (2 if launch.fail == "multi-task" else 1)


def _fail_if(launch: Launch, step: str) -> None:
    if launch.failing_step == step:
        raise BackendFailure(f"it was made to fail ({step})", launch.failing_result)
