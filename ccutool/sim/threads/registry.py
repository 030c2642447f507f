"""Communication threads: which engines can have them, and the per-device registry."""

from dataclasses import dataclass, field
from itertools import count

from ccutool.core.codes import Code
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Clock, Moment
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Signal

# In the order of their values, from -1.
ENGINES = ("reserved", "cpu", "cpu_ts", "aicpu", "aicpu_ts", "aiv", "ccu")
TYPES = ("invalid", "ts", "cpu")
MOST_THREADS, MOST_NOTIFIES = 1000, 64

_ENGINES_BY_FORM = {
    "engine": ("cpu", "cpu_ts", "aicpu", "aicpu_ts", "ccu"),
    # The lookup by type also knows aiv and ccu, but this form refuses them before it.
    "config": ("cpu", "aicpu"),
    "stream": ("cpu", "cpu_ts", "ccu"),
}


class ThreadCallFailed(Exception):
    """Raised when a thread call would return an HcclResult other than success."""

    def __init__(self, result: str, why: str) -> None:
        super().__init__(why)
        self.result = f"HCCL_E_{result}"

    def report(self, run: Run, actor: Actor) -> None:
        run.error(Code.THREAD_CALL_FAILED, actor, f"{self.result}: {self}", found=self.result)


@dataclass
class Request:
    """The arguments of a call that allocates threads."""

    form: str
    engine: str
    count: int = 1
    notifies: int = 0
    type: str = "ts"
    fail: str | None = None

    @property
    def on_aicpu(self) -> bool:
        return self.engine in ("aicpu", "aicpu_ts")


class Thread(Actor):
    """A communication thread, with its handles and notifies."""

    def __init__(
        self, name: str, request: Request, device: int, handle: int, origin: Line | None
    ) -> None:
        super().__init__(name)
        self.engine, self.notify_count, self.device = request.engine, request.notifies, device
        self.handle = handle  # the one that the caller holds
        self.origin = origin
        self.on_aicpu = request.on_aicpu
        self.wraps_stream = request.form == "stream"
        self.live = True
        self.has_callback = True
        self.on_engines: dict[str, int] = {}
        self.notifies: dict[int, Clock] = {}  # the ones that are set
        self.last_records: dict[int, Moment] = {}
        self.last_waits: dict[int, Moment] = {}
        self.changed = Signal()
        self.tasks = 0


@dataclass
class Registry:
    """The threads of every device. Handles are never reused, so a stale one is always noticed."""

    device: int = 0
    threads: dict[str, Thread] = field(default_factory=dict)
    created: list[Thread] = field(default_factory=list)
    _host_handles: dict[tuple[int, int], int] = field(default_factory=dict)
    _by_handle: dict[int, Thread] = field(default_factory=dict)
    _handles: "count[int]" = field(default_factory=lambda: count(1))

    def alloc(self, names: list[str], request: Request, origin: Line | None) -> None:
        for name in names:
            host = next(self._handles)
            held = next(self._handles) if request.on_aicpu else host
            thread = self.threads[name] = Thread(name, request, self.device, held, origin)
            self.created.append(thread)
            if not thread.wraps_stream:
                self._by_handle[host] = thread
                self._host_handles |= {(self.device, host): host, (self.device, held): host}

    def free(self, names: list[str]) -> None:
        """Free the threads, stopping at the first that the current device does not know."""
        if not 1 <= len(names) <= MOST_THREADS:
            raise ThreadCallFailed(
                "PARA", f"a free takes 1 to {MOST_THREADS} threads, not {len(names)}"
            )
        for name in names:
            known = self.threads.get(name)
            host = self._host_handles.get((self.device, known.handle if known else 0))
            if host is None:
                raise ThreadCallFailed(
                    "NOT_FOUND",
                    f"{name} is not registered on device {self.device}: {_why_unknown(known)}",
                )
            thread = self._by_handle.pop(host)
            for handle in {host, thread.handle}:
                del self._host_handles[self.device, handle]
            thread.live = False


def _why_unknown(thread: Thread | None) -> str:
    if thread is None:
        return "it was never created"
    if thread.wraps_stream:
        return "a thread around a caller's stream is never registered"
    return f"it lives on device {thread.device}" if thread.live else "it is already freed"


def check_request(request: Request) -> None:
    """Raise what the allocation call would return. A refused call creates nothing."""
    if request.fail == "null":
        raise ThreadCallFailed("PTR", "a pointer argument is null")
    if request.form != "stream" and not (
        1 <= request.count <= MOST_THREADS and 0 <= request.notifies <= MOST_NOTIFIES
    ):
        raise ThreadCallFailed("PARA", f"count is 1-{MOST_THREADS} and notifies 0-{MOST_NOTIFIES}")
    if request.engine not in _ENGINES_BY_FORM[request.form] or request.type != "ts":
        takes = ", ".join(_ENGINES_BY_FORM[request.form])
        raise ThreadCallFailed(
            "PARA",
            f"this form of the call takes the engines {takes}"
            + (", and the type ts" if request.form == "config" else ""),
        )
    if request.fail == "no-binary" and request.on_aicpu:
        raise ThreadCallFailed("PTR", "the AICPU kernel binary is not loaded")
    if request.fail == "launch" and request.on_aicpu:
        raise ThreadCallFailed("RUNTIME", "the AICPU kernel that creates the threads failed")
    if request.fail == "start":
        raise ThreadCallFailed("RUNTIME", "a thread failed to start")
    if request.fail == "registered":
        raise ThreadCallFailed("INTERNAL", "its handle is already registered")
