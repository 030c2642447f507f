"""Splits what one host and pid wrote into the processes that wrote it."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from operator import attrgetter

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, note
from ccutool.core.thresholds import EARLY_DEBUG_FILE, SAME_START
from ccutool.diagnosis.identify.process import Membership, Process, claimed_rank
from ccutool.logs.attribution import Writer
from ccutool.logs.events import TIMEOUTS, Event, Kind

_SHOW_PROGRESS = TIMEOUTS | {Kind.RESUMED, Kind.DUMP}


def _start_key(event: Event) -> str | None:
    """Return a key for a line that a process prints only once, or None for any other line."""
    if event.kind == Kind.STARTUP:
        return str(event.values["setting"]).lower()
    return event.get("group") if event.kind == Kind.JOINING else None


def _restart_times(writer: Writer, events: list[Event]) -> list[float]:
    """Return the times at which a new process began under this writer's pid."""
    file_starts: dict[str, float] = {}
    seen: dict[str, Event] = {}
    starts: list[float] = []
    for event in events:
        if event.time is None:
            break
        file_starts.setdefault(event.file, event.time)
        if (key := _start_key(event)) is None:
            continue
        before = seen.get(key)
        if before and before.time is not None and event.time - before.time > SAME_START:
            same_file = before.file == event.file
            rejoined = same_file and event.kind == Kind.JOINING and writer.has_own_files
            if not rejoined:
                opened = event.time if same_file else file_starts[event.file]
                restarted_at = opened if opened > before.time else event.time
                starts.append(restarted_at - EARLY_DEBUG_FILE)
                seen = {}
        seen[key] = event
    return starts


def _split_by_claimed_rank(writer: Writer, events: list[Event]) -> list[Process] | None:
    """Split pasted lines into a process per claimed rank. Return None if no split is needed."""
    ranks: dict[str, set[int]] = defaultdict(set)
    for claim in filter(None, map(claimed_rank, events)):
        ranks[claim[0]].add(claim[1])
    if writer.has_own_files or all(len(claimed) == 1 for claimed in ranks.values()):
        return None
    by_claim: dict[tuple[str, int] | None, list[Event]] = defaultdict(list)
    claims = {
        (event.file, event.line): stated for event in events if (stated := claimed_rank(event))
    }
    for event in events:
        owner = claims.get((event.file, event.line))
        if owner or event.kind not in (Kind.TASK, Kind.IDENTITY, Kind.CCU_STEP):
            by_claim[owner].append(event)
    # With several groups, one process is several here, and looks silent in all but one.
    unplaced = any(event.kind in _SHOW_PROGRESS for event in by_claim.get(None, ()))
    nameless = replace(writer, job_rank=None, incomplete=len(ranks) > 1 or unplaced)
    return [Process(nameless, own) for own in by_claim.values()]


def processes_of(writer: Writer) -> tuple[list[Process], Finding | None]:
    """Split a writer into processes. Also return a note if some lines could not be used."""
    events = sorted(writer.events, key=attrgetter("order"))
    starts = _restart_times(writer, events)
    events_by_process: list[list[Event]] = [[] for _ in range(len(starts) + 1)]
    for event in events:
        events_by_process[bisect_right(starts, event.order[0])].append(event)
    processes: list[Process] = []
    doubt = None
    for own_events in events_by_process:
        if shared := _split_by_claimed_rank(writer, own_events):
            processes += shared
            who = "One output" if writer.pid is None else f"Pid {writer.pid}"
            text = (
                f"{who} claims several ranks of one group, so only its lines that state their own "
                f"rank are used"
            )
            doubt = note(
                Code.ASSUMED_RANK, text, advice="Give each host's logs as files of their own."
            )
            continue
        process = Process(writer, own_events)
        if (
            processes
            and not process.groups
            and process.values_of(Kind.STARTUP, "setting") == ["start"]
        ):
            # It started afresh in order to resume, and got no further. It keeps its earlier ranks.
            process.restarted = True
            process.groups = {
                name: Membership(own.rank, own.size) for name, own in processes[-1].groups.items()
            }
        processes.append(process)
    return processes, doubt
