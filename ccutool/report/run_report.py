"""The runs of a program as a file to share: Markdown, or one self-contained HTML page."""

from textwrap import wrap

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Record, Side
from ccutool.core.wording import counted, numbered, shortened
from ccutool.report.rendering import rendered
from ccutool.report.source_lines import SourceFiles, SourcePlace, caller_places, named_places
from ccutool.report.sweep_table import sweep_rows
from ccutool.source.results import DistinctFinding, Sweep

_LINES_AROUND, _LONGEST_LINE, _MOST_PIECES = 3, 240, 4
_BOX_COLUMNS, _EDGE_COLUMNS, _OVERHANG = 34, 26, 4  # of text in a picture


def _piece(files: SourceFiles, place: SourcePlace) -> Record:
    """Return the lines around a place, each with its number, less the indent that they share."""
    own, lines = place.line or 0, files.lines(place.file)
    numbers = range(max(own - _LINES_AROUND, 1), min(own + _LINES_AROUND, len(lines)) + 1)
    texts = [lines[number - 1].expandtabs(4).rstrip() for number in numbers]
    indent = min((len(text) - len(text.lstrip()) for text in texts if text), default=0)
    rows = [
        (number, shortened(text[indent:], _LONGEST_LINE), number == own)
        for number, text in zip(numbers, texts, strict=True)
    ]
    return {"place": str(place), "lines": rows}


def _edge_of(finding: Finding) -> MissingEdge | None:
    """Return the finding's edge. Of a host's or a stream's wait, only one end is known."""
    if finding.code != Code.BLOCKED:
        # A call that is missing only because its core is stuck would be drawn as the cause.
        return None if finding.consequence else finding.edge
    if finding.edge:
        return finding.edge
    waiter = Side(numbered("rank", finding.ranks), "waits", next(iter(finding.places or ()), None))
    return MissingEdge(Side("no rank", "provides it"), waiter, str(finding.expected))


def _wrapped(text: str, columns: int) -> list[str]:
    lines = wrap(text, columns, break_long_words=False, break_on_hyphens=False)
    return [shortened(line, columns + _OVERHANG) for line in lines]


def _picture(edge: MissingEdge) -> Record:
    boxes = [
        {"who": shortened(side.who, _BOX_COLUMNS), "lines": _wrapped(side.does, _BOX_COLUMNS)}
        for side in (edge.source, edge.target)
    ]
    label = _wrapped(edge.name, _EDGE_COLUMNS)
    return {
        **edge._asdict(),
        "boxes": boxes,
        "label": label,
        "rows": max(2 * len(label) - 2, *(len(box["lines"]) for box in boxes)),
    }


def _finding(distinct: DistinctFinding, files: SourceFiles) -> Record:
    finding, edge = distinct.finding, _edge_of(distinct.finding)
    # The pieces stand in the order of the picture's boxes.
    places = [*map(SourcePlace.parse, edge.places if edge else ()), *named_places(finding)]
    shown = [place for place in dict.fromkeys(places) if place.line][:_MOST_PIECES]
    if edge and edge.source.place is None:
        shown[:2] = reversed(shown[:2])
    return {
        "label": finding.label,
        "severity": str(finding.severity),
        "code": finding.code.value,
        "message": finding.message,
        "evidence": list(map(str, finding.evidence)),
        "next": finding.next_step,
        "picture": _picture(edge) if edge else None,
        "pieces": [_piece(files, place) for place in shown],
        "callers": ", ".join(map(str, caller_places(finding))),
        "runs": counted(len(distinct.runs), "run"),
        "command": "" if finding.code == Code.UNUSED_ALLOWANCE else distinct.runs[0].command,
    }


def run_report_text(sweep: Sweep, name: str, format_name: str) -> str:
    files, total = SourceFiles(), counted(len(sweep.runs), "run")
    failed = sum(not run.result.ok for run in sweep.runs)
    values = {
        "name": name,
        "verdict": "FAILED" if failed else "OK",
        "answer": f"{failed} of {total}" if failed else f"{total} ran to the end",
        "headers": ["ranks", *sweep.runs[0].params, "result", "findings"],
        "rows": sweep_rows(sweep.runs),
        "refusals": [f"With {run.label}: {run.refusal}" for run in sweep.runs if run.refusal],
        "findings": [_finding(each, files) for each in sweep.findings],
        # After an error, lines are unreached only because the run was stopped.
        "unreached": [] if failed else list(map(str, sweep.coverage)),
    }
    return rendered("run", format_name, values)


def refusal_report_text(refusal: str, name: str, format_name: str) -> str:
    """Return the report on a program that could not be built or run."""
    values: Record = {"name": name, "verdict": "NOT CHECKED", "answer": refusal}
    empty = ("headers", "rows", "refusals", "findings", "unreached")
    return rendered("run", format_name, values | {key: [] for key in empty})
