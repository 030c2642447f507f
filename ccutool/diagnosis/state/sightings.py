"""Works out what each process is doing from its stacks and samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ccutool.diagnosis.frozen.snapshots import Snapshot
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.facts import Fact, quotable
from ccutool.formats.frozen.stacks import Frame, StackDump, ThreadStack
from ccutool.logs.events import Event
from ccutool.rules.stacks import (
    WAITS,
    Activity,
    Frames,
    activity_of,
    awaits_requests,
    own_frames,
    python_frames,
    site_of,
    working_thread,
)

_HOST_SIDE_WAIT = "_sync_metadata_across_dp"  # vLLM's all-reduce on gloo
_FEWEST_SAMPLES = 2


@dataclass(frozen=True, eq=False)
class Sighting(Fact):
    """What one process is doing, according to its snapshot."""

    snapshot: Snapshot
    samples: tuple[Frames, ...] = ()  # of its working thread's Python frames
    activity: Activity | None = None  # None with no stack
    waits: tuple[bool, ...] = ()  # for each sample
    is_waiting: bool = False

    @property
    def frames(self) -> Frames:
        return self.samples[-1] if self.samples else ()

    @property
    def path(self) -> tuple[tuple[str, int], ...]:
        """Its frames in a form that is equal whichever tool printed them."""
        return _path(self.frames)

    @property
    def own_path(self) -> tuple[tuple[str, int], ...]:
        """Its `path` without the frames of torch and the standard library."""
        return _path(own_frames(self.frames))

    @property
    def never_waits(self) -> bool:
        return bool(self.samples) and not any(self.waits)

    @property
    def awaits_requests(self) -> bool:
        return awaits_requests(self.frames)

    @property
    def site(self) -> Frame | None:
        return site_of(self.samples) if self.samples else None

    @property
    def is_still(self) -> bool:
        return len(set(map(_path, self.samples))) == 1

    @property
    def call(self) -> str | None:
        return self.frames[0].function if self.activity == Activity.COLLECTIVE else None

    @property
    def kernel_state(self) -> str | None:
        """The kernel state that it had in every sample, such as T for stopped, or None."""
        states = [sample.state for sample in self.snapshot.samples]
        return states[0] if len(states) >= _FEWEST_SAMPLES and len(set(states)) == 1 else None

    def rate(self, counter: str) -> float:
        """Return the growth per second of a counter in its samples."""
        known = [(s.time, getattr(s, counter)) for s in self.snapshot.samples]
        known = [pair for pair in known if pair[1] is not None]
        (began, first), (ended, last) = (known[0], known[-1]) if known else ((0, 0), (0, 0))
        return (last - first) / (ended - began) if ended > began else 0


@lru_cache(maxsize=4096)
def _path(frames: Frames) -> tuple[tuple[str, int], ...]:
    return tuple((frame.function, frame.line) for frame in frames)


def _is_native(thread: ThreadStack) -> bool:
    return not all(frame.is_python for frame in thread.frames)


def _root(thread: ThreadStack) -> str:
    return next(frame.function for frame in reversed(thread.frames) if frame.is_python)


def _is_whole(thread: ThreadStack, dump: StackDump, others: Iterable[ThreadStack]) -> bool:
    """False if the stack looks cut: last in its dump, without the others' `<module>` root."""
    if thread is not dump.threads[-1] or _root(thread) == "<module>":
        return True
    return "<module>" not in map(_root, others)


def working_threads(snapshot: Snapshot) -> list[ThreadStack]:
    found = [(thread, dump) for dump in snapshot.dumps if (thread := working_thread(dump))]
    return [t for t, dump in found if _is_whole(t, dump, (other for other, _ in found))]


def _sighting(process: Process, snapshot: Snapshot, natives: Mapping[object, Frames]) -> Sighting:
    threads = working_threads(snapshot)
    threads = [thread for thread in threads if not _is_native(thread)] or threads
    if not threads:
        return Sighting(process, quotable(snapshot.place, "no stack of it was taken"), snapshot)
    samples = tuple(python_frames(thread.frames) for thread in threads)
    activities = [
        activity_of(natives.get(_path(frames), frames), thread.source_line)
        for frames, thread in zip(samples, threads, strict=True)
    ]
    activity = max(reversed(activities), key=activities.count)
    line = quotable(snapshot.place, " < ".join(map(str, samples[-1][:4])))
    waits = tuple(each in WAITS for each in activities)
    return Sighting(process, line, snapshot, samples, activity, waits, all(waits))


def traceback_sighting(process: Process, timeout: Event) -> Sighting:
    """Return the sighting that a traceback gives, which ends in a timeout or a lost peer."""
    activity = activity_of(timeout.stack)
    activity = activity if activity in (*WAITS, Activity.STORE) else Activity.DEVICE
    snapshot = Snapshot(process.host, timeout.place)
    return Sighting(process, timeout, snapshot, (timeout.stack,), activity, (True,), True)


def sightings_of(processes: Iterable[Process]) -> dict[Process, Sighting]:
    """Return each process's sighting.

    Native frames taken of one rank are used for every rank with the same Python frames.
    """
    snapshots = {process: process.snapshot for process in processes if process.snapshot}
    natives: dict[object, Frames] = {
        _path(python_frames(thread.frames)): tuple(thread.frames)
        for snapshot in snapshots.values()
        for thread in working_threads(snapshot)
        if _is_native(thread)
    }
    seen = {process: _sighting(process, each, natives) for process, each in snapshots.items()}
    on_the_host = any(f.function == _HOST_SIDE_WAIT for each in seen.values() for f in each.frames)
    one_never_waits = any(each.never_waits for each in seen.values())
    for process, each in seen.items():
        is_awaited = on_the_host and each.activity == Activity.DEVICE
        if is_awaited or each.kernel_state in ("T", "Z"):
            seen[process] = replace(each, is_waiting=False)
        elif any(each.waits) and not each.is_waiting:
            has_arrived = one_never_waits and each.waits[-1]  # it only passed through its own code
            activity = activity_of(each.frames) if has_arrived else each.activity
            activity = Activity.OWN if activity in WAITS and not has_arrived else activity
            seen[process] = replace(each, activity=activity, is_waiting=has_arrived)
    return seen


def is_moving(sightings: Iterable[Sighting]) -> bool:
    """True if at least half the sampled ranks move, and the rest are not just waiting for them."""
    sampled = [each for each in sightings if len(each.samples) >= _FEWEST_SAMPLES]
    still = [each for each in sampled if each.is_still]
    moved = (frames for each in sampled if not each.is_still for frames in each.samples)
    is_held_up = any(each.is_waiting for each in still) and not any(
        activity_of(frames) in WAITS for frames in moved
    )
    return bool(sampled) and 2 * len(still) <= len(sampled) and not is_held_up
