"""Matches each snapshot to a process of the run."""

import os
import re
from collections import Counter, defaultdict

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, note
from ccutool.core.values import first_known
from ccutool.core.wording import shortened
from ccutool.diagnosis.frozen.snapshots import Snapshot
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.process import Process
from ccutool.formats.frozen.stacks import Frame
from ccutool.logs.attribution import Writer
from ccutool.logs.origin import host_label, origin_of
from ccutool.rules.stacks import WAITS, activity_of, working_thread

_WORKER_TITLE = re.compile(r"VLLM::Worker|sglang::scheduler")
_AXES = ("DP", "PP", "PCP", "TP")  # the slowest first
_NO_RANK = re.compile(
    r"torchrun|torch\.distributed\.(?:run|launch)|APIServer|api_server|resource_tracker|raylet"
    r"|vllm serve|sglang\.launch_server|sglang::detokenizer|^(?:\S*/)?(?:ba|z|da)?sh\b"
)


def _ranks_by_title(snapshots: list[Snapshot]) -> dict[Snapshot, int]:
    """Return ranks computed from vLLM and SGLang worker titles, such as `Worker_DP0_TP5`."""
    places = {
        each: {axis: int(at) for axis, at in re.findall(r"_([A-Z]{2,3})(\d{1,4})", each.title)}
        for each in snapshots
        if each.rank is None and _WORKER_TITLE.match(each.title)
    }
    ranks = dict.fromkeys(places, 0)
    for axis in _AXES:
        if axis == "DP" and any(each.title.startswith("sglang") for each in places):
            continue  # there TP counts across the whole job
        size = max((place.get(axis, 0) for place in places.values()), default=0) + 1
        ranks = {each: rank * size + places[each].get(axis, 0) for each, rank in ranks.items()}
    return {each: rank for each, rank in ranks.items() if rank < limits.LOG_RANKS}


def _frames(snapshot: Snapshot) -> tuple[Frame, ...]:
    thread = working_thread(snapshot.dumps[-1]) if snapshot.dumps else None
    return tuple(thread.frames) if thread else ()


def _is_assistant(snapshot: Snapshot) -> bool:
    """True for a DataLoader's worker, and for multiprocessing's resource tracker."""
    threads = (thread for dump in snapshot.dumps[:1] for thread in dump.threads)
    frames = (frame for thread in threads for frame in thread.frames)
    return any(f.name == "_worker_loop" or f.file.endswith("resource_tracker.py") for f in frames)


def _forget_inherited_ranks(snapshots: list[Snapshot]) -> None:
    """Take the rank from a family in which several children have it and wait in a collective."""
    families: dict[tuple[str, int | None, int], list[Snapshot]] = defaultdict(list)
    for each in snapshots:
        if each.rank is not None and each.parent is not None:
            families[each.folder, each.parent, each.rank].append(each)
    for (folder, _, rank), children in families.items():
        if len(children) > 1 and sum(activity_of(_frames(c)) in WAITS for c in children) > 1:
            for each in snapshots:
                if (each.folder, each.rank) == (folder, rank):
                    each.rank = each.path_rank = None


def _without_helpers(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Return the workers' snapshots. Drop launchers, and move children into `helpers`."""
    by_pid = {(each.folder, each.pid or -1): each for each in snapshots}
    children: dict[Snapshot, list[Snapshot]] = defaultdict(list)
    for each in snapshots:
        if parent := by_pid.get((each.folder, each.parent or 0)):
            children[parent].append(each)

    def is_launcher(each: Snapshot) -> bool:
        workers = [c for c in children[each] if not (_is_assistant(c) or _NO_RANK.search(c.title))]
        if each.rank is None and not _WORKER_TITLE.match(each.title):
            spawns = len(workers) > 1 or any(child.rank is not None for child in workers)
        else:
            spawns = bool({child.rank for child in workers} - {each.rank, None})
        return spawns or _NO_RANK.search(each.title) is not None

    workers = dict.fromkeys(each for each in snapshots if not is_launcher(each))
    for each in workers:
        each.helpers = [child for child in children[each] if child in workers]
    helpers = {helper for each in workers for helper in each.helpers}
    return [each for each in workers if each not in helpers and not _is_assistant(each)]


def _one_job(snapshots: list[Snapshot], notes: list[Finding]) -> list[Snapshot]:
    """Return one job's snapshots. Where a node runs several, keep the one that moves least."""
    sampled = [each for each in snapshots if each.samples and each.rank is not None]
    counts = Counter((each.folder, each.rank) for each in sampled)
    for folder in {folder for (folder, _), count in counts.items() if count > 1}:
        stillness: Counter[int | None] = Counter()
        for each in (each for each in sampled if each.folder == folder):
            stacks = {tuple(tuple(t.frames) for t in dump.threads) for dump in each.dumps}
            stillness[each.parent] += len(stacks) < len(each.dumps)
        kept = stillness.most_common(1)[0][0]
        snapshots = [each for each in snapshots if each.folder != folder or each.parent == kept]
        text = f"{host_label(folder)} runs several jobs; this is the one under pid {kept}"
        notes.append(note(Code.OTHER_RUNS, text, advice="Pick another with `collect --pid N`."))
    return snapshots


def _logged_process(snapshot: Snapshot, by_pid: dict[int | None, list[Process]]) -> Process | None:
    """Return the one logged process with this snapshot's pid and node, or None."""
    same = by_pid[snapshot.pid] + by_pid[snapshot.inner_pid]
    same = [each for each in same if snapshot.rank is None or each.rank in (None, snapshot.rank)]
    near = [
        p for p in same if f"{p.host}/".startswith(f"{snapshot.folder}/") or snapshot.host is None
    ]
    return near[0] if len(near) == 1 else None


def _new_process(snapshot: Snapshot, rank: int | None) -> Process:
    name = snapshot.place.file or ""
    origin = origin_of(name)._replace(host=snapshot.folder, name_rank=None, folder_rank=None)
    writer = Writer(snapshot.host or snapshot.folder, snapshot.pid, origin, given_rank=rank)
    if rank is None and snapshot.pid is None:
        writer.label = f"the stack at {os.path.basename(name)}:{snapshot.place.line or 1}"
    return Process(writer, [])


def place_snapshots(run: JobRun, taken: list[Snapshot]) -> list[Finding]:
    """Attach each snapshot to its process, creating one if needed. Return notes on assumptions."""
    notes: list[Finding] = []
    _forget_inherited_ranks(taken)
    snapshots = _one_job(_without_helpers(taken), notes)
    by_pid: dict[int | None, list[Process]] = defaultdict(list)
    for logged in run.roster.processes:
        if logged.pid is not None:
            by_pid[logged.pid].append(logged)
    titled, by_rank = _ranks_by_title(snapshots), dict(run.roster.by_rank)
    held: dict[Process, Snapshot] = {}
    for each in sorted(snapshots, key=lambda each: each.pid is None):
        process = _logged_process(each, by_pid)
        logged_rank = process.rank if process else None
        rank = first_known(each.rank, logged_rank, titled.get(each), each.path_rank)
        if rank is not None and rank == titled.get(each) and not (process or notes):
            text = "Ranks are worked out from the workers' titles, taking those seen to be all"
            notes.append(note(Code.ASSUMED_RANK, text))
        process = process or (None if rank is None else by_rank.get(rank))
        process = process or _new_process(each, rank)
        if rank is not None:
            process.given_rank = first_known(process.stated_rank, rank)
            by_rank[rank] = process
        if held.setdefault(process, each) is not each:
            held[process].absorb(each)
    # Beside ranks, a process that has none is no part of the job.
    has_ranks = any(process.given_rank is not None for process in held)
    held = {p: each for p, each in held.items() if p.given_rank is not None or not has_ranks}
    for process, each in held.items():
        process.snapshot = each
    if held:
        known = set(run.roster.processes)
        run.regroup([process for process in held if process not in known])
    return notes


def other_processes(run: JobRun, taken: list[Snapshot]) -> list[Process]:
    """Return a process for each snapshot with a stack that is no rank's, such as a launcher's."""
    placed = {process.snapshot for process in run.roster.processes}
    others = []
    for each in taken:
        if each.dumps and each.pid is not None and each not in placed:
            others.append(process := _new_process(each, None))
            process.snapshot, process.label = each, shortened(each.title, 40) or None
    return others
