"""The set-up steps of a `threads` scenario: choosing a device, allocating and freeing."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

from ccutool.core.codes import Code
from ccutool.core.spelling import choose
from ccutool.core.values import boolean, is_integer
from ccutool.core.wording import fold_names, quote
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import Call, Converter, any_number, within
from ccutool.sim.engine.program import Line, named
from ccutool.sim.engine.run import Run
from ccutool.sim.threads.registry import (
    ENGINES,
    TYPES,
    Registry,
    Request,
    Thread,
    ThreadCallFailed,
    check_request,
)

_DOCUMENTED_THREADS = 200
_FAILURES = ("null", "no-binary", "start", "launch", "registered")


def _enum(names: tuple[str, ...], prefix: str) -> Converter:
    """Return a converter for a name, or a value from -1. It lets unknown values through."""

    def convert(text: str, key: str, scope: object) -> str:
        if is_integer(text):
            return dict(enumerate(names, -1)).get(any_number(text, key), text)
        return choose(text.lower().removeprefix(prefix), key, names)

    return convert


def _numbers(text: str, key: str, scope: object) -> list[int]:
    return [any_number(item, key) for item in text.split(",")]


Engine = Annotated[str, _enum(ENGINES, "comm_engine_")]


class Setup(Actor):
    """Runs every step, even after a failure, and keeps each one's HcclResult."""

    def __init__(self, run: Run) -> None:
        super().__init__("steps")
        self.run = run
        self.registry = Registry()
        self.results: list[str] = []

    def perform(self, line: Line) -> None:
        self.line = line
        try:
            line.call.run(self)
            self.results.append("HCCL_SUCCESS")
        except ThreadCallFailed as failure:
            self.results.append(failure.result)
            failure.report(self.run, self)
        self.run.spend(self, line.text)

    def warn(self, text: str) -> None:
        self.run.warn(Code.THREAD_MISUSE, self, text)

    def thread(self, text: str) -> Thread:
        name = named(text, self.registry.threads)
        if name is None or not self.registry.threads[name].live:
            raise ThreadCallFailed("NOT_FOUND", f"{quote(text)} is not a live thread")
        return self.registry.threads[name]


class SetDevice(Call, word="device"):
    """Make a device current."""

    number: Annotated[int, within(0)]

    def run(self, setup: Setup) -> None:
        setup.registry.device = self.number


class AllocStream(Call, word="alloc_stream"):
    """Wrap a caller's stream in a thread."""

    prefix: str
    _: KW_ONLY
    engine: Engine = "cpu_ts"
    notifies: Annotated[Sequence[int], _numbers] = (0,)
    fail: Annotated[str, lambda text, key, scope: choose(text, key, _FAILURES)] | None = None

    def request(self) -> Request:
        return Request("stream", self.engine, notifies=self.notifies[0], fail=self.fail)

    def run(self, setup: Setup) -> None:
        request = self.request()
        if request.fail == "launch" and request.on_aicpu:
            text = (
                "after this failure the vendor's code leaves the threads registered; here none is "
                "made"
            )
            setup.run.warn(Code.VENDOR_QUIRK, setup, text)
        check_request(request)
        setup.registry.alloc(
            [f"{self.prefix}{n}" for n in range(request.count)], request, setup.line
        )
        undocumented = request.count > _DOCUMENTED_THREADS or request.engine == "ccu"
        if len(set(self.notifies)) > 1:
            setup.warn(f"every thread gets the first notify count, {self.notifies[0]}")
        elif request.form == "engine" and undocumented:
            setup.warn(
                f"this works, but the vendor documents at most {_DOCUMENTED_THREADS} threads and "
                f"no ccu engine"
            )


class AllocThreads(AllocStream, word="alloc"):
    """Allocate threads, named by the prefix and a number."""

    _: KW_ONLY
    count: int = 1
    type: Annotated[str, _enum(TYPES, "thread_type_")] | None = None

    def request(self) -> Request:
        form = "engine" if self.type is None else "config"
        return Request(
            form, self.engine, self.count, self.notifies[0], self.type or "ts", self.fail
        )


class FreeThreads(Call, word="free"):
    """Free threads."""

    names: tuple[str, ...]
    _: KW_ONLY
    fail: Annotated[str, lambda text, key, scope: choose(text, key, ["launch"])] | None = None

    def run(self, setup: Setup) -> None:
        threads = setup.registry.threads
        names = [named(name, threads) or name for name in self.names]
        on_aicpu = [
            threads[name]
            for name in names
            if name in threads and threads[name].on_aicpu and threads[name].live
        ]
        try:
            setup.registry.free(names)
            if self.fail and on_aicpu:
                raise ThreadCallFailed(
                    "RUNTIME", "the AICPU kernel that destroys the threads failed"
                )
        except ThreadCallFailed:
            if leaked := [thread.name for thread in on_aicpu if not thread.live]:
                setup.run.warn(
                    Code.VENDOR_QUIRK,
                    setup,
                    f"on a device, the AICPU side of {fold_names(leaked)} now leaks",
                )
            raise


class MapHandle(Call, word="map"):
    """Give a thread its handle on another engine."""

    thread: str
    engine: Engine
    handle: int

    def run(self, setup: Setup) -> None:
        handles = setup.thread(self.thread).on_engines
        if handles.get(self.engine, self.handle) != self.handle:
            setup.warn(f"this overwrites handle {handles[self.engine]} for {self.engine}")
        handles[self.engine] = self.handle


class Lookup(Call, word="lookup"):
    """Report the thread's handle on that engine."""

    thread: str
    engine: Engine

    def run(self, setup: Setup) -> None:
        setup.run.value(setup, setup.thread(self.thread).on_engines.get(self.engine))


class Callback(Call, word="callback"):
    """Set or remove the thread's report callback."""

    thread: str
    present: Annotated[bool, lambda text, key, scope: boolean(text, key)]

    def run(self, setup: Setup) -> None:
        setup.thread(self.thread).has_callback = self.present
