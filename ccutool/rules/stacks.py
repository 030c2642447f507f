"""What a stack means: which thread works, what it is doing, and where."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from ccutool.core.word import Word
from ccutool.formats.frozen.stacks import Frame, StackDump, ThreadStack

Frames = tuple[Frame, ...]  # the innermost first

FILE_LOCK = r"filelock|\b(?:flock|lockf)\("


class Activity(Word):
    """What a thread is doing."""

    DEBUGGER = "debugger"
    EXITING = "exiting"
    STORE = "store"
    COLLECTIVE = "collective"
    DEVICE = "device"  # it waits for its device, or for a call that it made earlier
    IDLE = "idle"
    LOADER = "loader"
    COMPILE = "compile"
    LOCK = "lock"
    IO = "io"
    OWN = "own"


WAITS = (Activity.COLLECTIVE, Activity.DEVICE)

# The first row that matches wins. Each looks at the innermost Python frame (`leaf`), at any Python
# frame, at the native frames inside the leaf, or at the leaf's source line. A frame is `FILE NAME`.
_MEGATRON_WAITS = "_communicate(_shapes)?|finish_(grad|param)_sync|_maybe_dtoh_and_synchronize"
_ROWS = [
    (Activity.DEBUGGER, "any", r"\b[pb]db\.py "),
    (Activity.EXITING, "any", r"threading\.py _shutdown$"),
    (Activity.STORE, "native", r"c10d::\w*Store::(wait|get|doWait)"),
    (
        Activity.STORE,
        "leaf",
        r" (_create_c10d_store|_store_based_barrier|_new_process_group_helper)$",
    ),
    (Activity.COLLECTIVE, "leaf", r"distributed_c10d\.py "),
    (Activity.DEVICE, "native", r"c10d\w*::.*Work\w*::wait|rt\w*Synchronize|npuSynchronizeDevice"),
    (Activity.DEVICE, "native", r"MakeSureQueueEmpty"),
    (Activity.DEVICE, "any", r"_functional_collectives\w*\.py _?wait_tensor$"),
    (Activity.DEVICE, "leaf", r"(npu|cuda)/(utils|streams|__init__)\.py synchronize$"),
    (Activity.DEVICE, "leaf", rf" ({_MEGATRON_WAITS})$"),
    (
        Activity.DEVICE,
        "line",
        r"\.(item|tolist|cpu|synchronize)\(\)|(work|handle|req)\w*\.wait\(\)",
    ),
    (
        Activity.DEVICE,
        "backward",
        r" (_engine_run_backward|custom_backward)$|parallel/distributed\.py",
    ),
    (Activity.IDLE, "idle", r"shm_broadcast\.py (dequeue|acquire_read)$"),
    (Activity.LOADER, "any", r"torch/utils/data/|^(\S*/)?(dataloader|_utils/fetch)\.py "),
    (Activity.COMPILE, "any", r"_inductor/|_dynamo/convert_frame|triton/compiler|\btbe/|torchair"),
    (Activity.COMPILE, "any", r"cpp_extension\.py "),
    (Activity.LOCK, "native", r"PyThread_acquire_lock"),
    (
        Activity.LOCK,
        "leaf",
        r"(threading|queue)\.py (acquire|wait|join|get|_wait_for_tstate_lock)$",
    ),
    (Activity.LOCK, "any", r"filelock"),
    (Activity.LOCK, "line", FILE_LOCK),
    (Activity.IO, "native", r"libc[.-].* _*(open\w*|read|write|fsync|recv|connect)$"),
    (Activity.IO, "leaf", r"\b(socket|ssl|subprocess|serialization)\.py "),
]
_PATTERNS = [(activity, where, re.compile(pattern, re.M)) for activity, where, pattern in _ROWS]
# py-spy gives a library's file from its package on, and the standard library's by name alone.
_LIBRARY = re.compile(
    r"(^|/)torch(_npu)?/|/python3[\d.]*/(?!site-|dist-)|^<|^(multiprocessing|concurrent|asyncio)/"
    r"|^(threading|queue|selectors|socket|ssl|subprocess|contextlib|runpy|dataloader|fetch)\.py$"
    r"|^(pdb|bdb|cmd)\.py$"
)
_GETS_A_REQUEST = re.compile(
    r"queues?\.py get$|connection\.py (recv|poll|wait)$|selectors\.py select$"
    r"|zmq/\S* (poll|recv\w*)$"
)
_AWAITS_WORKERS = re.compile(r"shm_broadcast\.py | (collective_rpc|get_response|execute_model)$")


def python_frames(frames: Sequence[Frame]) -> Frames:
    return tuple(frame for frame in frames if frame.is_python)


def working_thread(dump: StackDump) -> ThreadStack | None:
    """Return the main thread or, if that only runs an actor's `main_loop`, the one in torch."""

    def runs_torch(thread: ThreadStack) -> bool:
        return any("torch" in frame.file for frame in thread.frames)

    def is_spawned(thread: ThreadStack) -> bool:
        return any(
            frame.function == "_bootstrap" and "threading" in frame.file for frame in thread.frames
        )

    threads = [thread for thread in dump.threads if any(f.is_python for f in thread.frames)]
    named = [t for t in threads if t.name == "MainThread" or t.id == str(dump.pid)]
    main = next(iter(named or [thread for thread in threads if not is_spawned(thread)]), None)
    serves = main is None or python_frames(main.frames)[0].function == "main_loop"
    return next(filter(runs_torch, threads), main) if serves else main


def awaits_requests(frames: Frames) -> bool:
    """True if an engine with these Python frames waits at a queue or socket, and for no worker."""
    calls = [f"{frame.file} {frame.function}" for frame in frames]
    return any(map(_GETS_A_REQUEST.search, calls[:6])) and not any(
        map(_AWAITS_WORKERS.search, calls)
    )


@lru_cache(maxsize=4096)
def own_frames(frames: Frames) -> Frames:
    """Return the frames outside torch and the standard library, or all if there is none."""
    return tuple(frame for frame in frames if not _LIBRARY.search(frame.file)) or frames


@lru_cache(maxsize=4096)
def activity_of(frames: Frames, source_line: str = "") -> Activity:
    """Classify what a thread is doing from its frames, which may include native ones."""

    def text(some: Sequence[Frame]) -> str:
        return "\n".join(f"{frame.file} {frame.function}" for frame in some)

    python = python_frames(frames)
    native = text(list(takewhile(lambda frame: not frame.is_python, frames)))
    views = {"leaf": text(python[:1]), "any": text(python), "native": native, "line": source_line}
    # Backward runs on other threads, for which this one waits, unless it is seen to compute.
    views["backward"] = views["leaf"] if not native or re.search("wait|futex", native) else ""
    views["idle"] = views["any"] if "worker_busy_loop" in views["any"] else ""
    rows = (activity for activity, where, pattern in _PATTERNS if pattern.search(views[where]))
    return next(rows, Activity.OWN)


@lru_cache(maxsize=4096)
def site_of(samples: tuple[Frames, ...]) -> Frame | None:
    """The innermost frame outside torch and the standard library that all samples share."""
    functions = [{(frame.file, frame.function) for frame in frames} for frames in samples]
    shared = [f for f in samples[-1] if all((f.file, f.function) in each for each in functions)]
    return next(iter(own_frames(tuple(shared))), None)
