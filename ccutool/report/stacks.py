"""The groups of ranks with equal stacks."""

from collections import defaultdict

from ccutool.core.findings import Record
from ccutool.diagnosis.identify.process import job_ranks_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.sightings import Sighting


def stack_groups(result: RunVerdict) -> list[Record]:
    """Return the groups of equal stacks, smallest first, each with its frames, innermost first."""
    alike: dict[object, list[Sighting]] = defaultdict(list)
    for seen in result.case.sightings.values():
        if seen.samples:
            alike[seen.path, seen.kernel_state == "T"].append(seen)
    return [
        {
            "ranks": job_ranks_of(seen.who for seen in group),
            "who": result.case.names.brief([seen.who for seen in group]),
            "activity": str(group[0].activity),
            "still": len(group[0].samples) > 1 and all(seen.is_still for seen in group),
            "frames": list(map(str, group[0].frames)),
        }
        for group in sorted(alike.values(), key=len)
    ]


def stack_sections(
    result: RunVerdict, most_groups: int, most_frames: int
) -> list[tuple[str, list[str]]]:
    """Return a title and frames for each of the first groups, and a last title for the rest."""
    groups, sections = stack_groups(result), []
    for group in groups[:most_groups]:
        frames = group["frames"]
        if len(frames) > most_frames:
            frames = [*frames[: most_frames - 1], f"and {len(frames) - most_frames + 1} more"]
        still = ", in every sample" if group["still"] else ""
        sections.append((f"{group['who']} ({group['activity']}{still})", frames))
    if len(groups) > most_groups:
        sections.append((f"and {len(groups) - most_groups} more groups: --json gives them all", []))
    return sections
