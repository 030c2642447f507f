"""The groups of ranks with equal stacks."""

from collections import defaultdict

from ccutool.core.findings import Record
from ccutool.core.wording import numbered
from ccutool.diagnosis.identify.process import job_ranks_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.rules.stacks import Activity, own_frames

_IN_WORDS = {
    Activity.OWN: "in its own code",
    Activity.DEVICE: "waiting for its device or a peer",
    Activity.COLLECTIVE: "in a collective",
    Activity.STORE: "at PyTorch's store",
    Activity.LOADER: "loading data",
    Activity.COMPILE: "compiling",
    Activity.LOCK: "at a lock",
    Activity.IO: "in input or output",
    Activity.DEBUGGER: "in a debugger",
}


def _alike(result: RunVerdict) -> list[list[Sighting]]:
    alike: dict[object, list[Sighting]] = defaultdict(list)
    for seen in result.case.stacks.values():
        alike[seen.path, seen.kernel_state == "T"].append(seen)
    return sorted(alike.values(), key=len)


def _record(who: str, group: list[Sighting]) -> Record:
    return {
        "ranks": job_ranks_of(seen.who for seen in group),
        "who": who,
        "activity": str(group[0].activity),
        "still": len(group[0].samples) > 1 and all(seen.is_still for seen in group),
        "frames": list(map(str, group[0].frames)),
    }


def stack_groups(result: RunVerdict) -> list[Record]:
    """Return the groups of equal stacks, smallest first, each with its frames, innermost first."""
    brief = result.case.names.brief
    return [_record(brief([seen.who for seen in group]), group) for group in _alike(result)]


def other_stacks(result: RunVerdict) -> list[Record]:
    """Return the stacks of collected processes that are no ranks, such as engines and helpers."""
    alike: dict[object, list[Sighting]] = defaultdict(list)
    for seen in result.case.others:
        alike[seen.who.label, seen.path].append(seen)
    records = []
    for group in (group for group in alike.values() if group[0].samples):
        pids, label = numbered("pid", [seen.who.pid or 0 for seen in group]), group[0].who.label
        records.append(_record(f"{pids} ({label})" if label else pids, group))
    return records


def _trimmed(seen: Sighting, most: int) -> list[str]:
    """Return at most so many lines of its frames, always with the innermost of the user's code."""
    frames = list(map(str, seen.frames))
    if len(frames) <= most:
        return frames
    own = seen.frames.index(own_frames(seen.frames)[0])
    if own < most - 1:
        return [*frames[: most - 1], f"and {len(frames) - most + 1} more"]
    inner, outer = frames[: most - 3], len(frames) - own - 1
    rest = [f"and {outer} more"] if outer else []
    return [*inner, f"({own - len(inner)} of libraries)", frames[own], *rest]


def stack_sections(
    result: RunVerdict, most_groups: int, most_frames: int
) -> list[tuple[str, list[str]]]:
    """Return a title and frames for each of the first groups, and a last title for the rest."""
    groups, sections = _alike(result), []
    for record, (seen, *_) in zip(stack_groups(result), groups[:most_groups], strict=False):
        doing = _IN_WORDS.get(seen.activity or Activity.OWN, record["activity"])
        still = ", in every sample" if record["still"] else ""
        sections.append((f"{record['who']} ({doing}{still})", _trimmed(seen, most_frames)))
    if len(groups) > most_groups:
        sections.append((f"and {len(groups) - most_groups} more groups: --json gives them all", []))
    return sections
