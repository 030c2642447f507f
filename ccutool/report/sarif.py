"""Findings as SARIF 2.1.0, which code review tools show beside the lines."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

import xxhash

from ccutool import __version__
from ccutool.core.codes import Code
from ccutool.core.findings import Allowance, Finding, Record
from ccutool.core.wording import on_one_line
from ccutool.report.junit import Outcome
from ccutool.report.source_lines import SourceFiles, SourcePlace, caller_places, named_places

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_FINGERPRINT = "ccutool/v1"  # change the number if the recipe changes
_COMMENT_OR_SPACE = re.compile(r"//.*|/\*.*?(?:\*/|$)|\s")
_STDIN = "-"


def _message(*lines: str) -> Record:
    """In SARIF, single braces mark a placeholder, and `](` a link."""
    text = "\n".join(map(on_one_line, lines))
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _uri(file: str) -> str:
    return quote(os.fsencode(os.path.relpath(file)))


def _location(place: SourcePlace) -> Record:
    physical: Record = {"artifactLocation": {"uri": _uri(place.file), "uriBaseId": "%SRCROOT%"}}
    if place.line:
        physical["region"] = {"startLine": place.line}
    return {"physicalLocation": physical}


def _related(finding: Finding, others: Sequence[SourcePlace]) -> list[Record]:
    """Some viewers show only a result's first location, so the others are also given here."""
    sides = (finding.edge.source, finding.edge.target) if finding.edge else ()
    words = {side.place: f"{side.who}: {side.does}" for side in sides}
    labelled = [(place, words.get(str(place), "Also involved")) for place in others]
    labelled += [(place, "Called from here") for place in caller_places(finding)]
    return [
        {"id": number, **_location(place), "message": _message(text)}
        for number, (place, text) in enumerate(labelled, 1)
    ]


def _suppression(allowance: Allowance) -> Record:
    kind = "inSource" if allowance.is_comment else "external"
    return {"kind": kind, "status": "accepted", "justification": allowance.reason or str(allowance)}


def _rule(code: Code) -> Record:
    return {
        "id": code.value,
        "shortDescription": _message(code.meaning),
        "fullDescription": _message(code.meaning),
        "help": _message(code.advice),
    }


class _Fingerprints:
    """Names a finding by its code and the text of its lines, wherever in the file they are."""

    def __init__(self) -> None:
        self._files = SourceFiles()
        self._seen: Counter[str] = Counter()

    def of(self, code: Code, places: Sequence[SourcePlace]) -> str:
        """Findings on lines that read alike are numbered in the order in which they are given."""
        texts = {(_uri(at.file), _COMMENT_OR_SPACE.sub("", self._files.text(at))) for at in places}
        digest = xxhash.xxh3_64_hexdigest(json.dumps([code.value, sorted(texts)]).encode())
        self._seen[digest] += 1
        return f"{digest}:{self._seen[digest]}"


def _places(finding: Finding, input_file: str) -> list[SourcePlace]:
    """A finding about no line is placed at its input, since GitHub refuses one with no place."""
    places = named_places(finding) or [SourcePlace(input_file)]
    return [place for place in places if place.file != _STDIN]


def _result(finding: Finding, places: Sequence[SourcePlace], fingerprint: str) -> Record:
    is_in_bytes = finding.offset is not None and finding.line is None and finding.file
    text = f"At offset {finding.offset}: {finding.message}" if is_in_bytes else finding.message
    result = {
        "ruleId": finding.code.value,
        "level": finding.severity.value,
        "message": _message(f"{text}.", *finding.evidence, f"Try: {finding.next_step}"),
        "locations": list(map(_location, places)),
        "relatedLocations": _related(finding, places[1:]),
        "partialFingerprints": {_FINGERPRINT: fingerprint},
        "properties": {"ranks": finding.ranks, "consequence": finding.consequence},
    }
    if finding.allowance:
        result["suppressions"] = [_suppression(finding.allowance)]
    return result


def _results(found: Sequence[tuple[str, Finding]]) -> list[Record]:
    placed = [(finding, _places(finding, input_file)) for input_file, finding in found]
    fingerprints, names = _Fingerprints(), {}
    lines = [[at.line or 0 for at in (*own, *caller_places(each))] for each, own in placed]
    by_line = sorted(range(len(placed)), key=lambda at: lines[at])
    for index in by_line:  # the order of lines outlasts that of findings
        finding, places = placed[index]
        names[index] = fingerprints.of(finding.code, places)
    return [_result(*each, names[index]) for index, each in enumerate(placed)]


def sarif_log(
    command: str, found: Sequence[tuple[str, Finding]], outcomes: Sequence[Outcome]
) -> bytes:
    """Return the log. `found` has each finding, after the input that it is about."""
    refusals = [
        {"level": "error", "message": _message(each.unreadable)}
        for each in outcomes
        if each.unreadable
    ]
    codes = dict.fromkeys(finding.code for _, finding in found)
    driver = {"name": "ccutool", "version": __version__, "rules": list(map(_rule, codes))}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not refusals, "toolExecutionNotifications": refusals}
        ],
        "results": _results(found),
        "properties": {"command": command},
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2).encode() + b"\n"
