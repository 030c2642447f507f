"""Findings that a team has judged harmless, by `--allow` or by a comment in the source."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Allowance, CodePlace, Finding, Severity, note
from ccutool.core.spelling import choose, suggestion
from ccutool.core.values import integer
from ccutool.files.source_text import source_lines

_MARKER = b"ccutool:"
_COMMENT = re.compile(
    r"ccutool:\s*allow\s+(?P<codes>[\w-]+(?:\s*,\s*\w+-[\w-]+)*)(?P<reason>.*)", re.A
)
_LITERAL_OR_COMMENT = re.compile(r"""  "(?:\\.|[^"\\])*"  |  '\\?.'  |  (/[/*].*)  """, re.X)
_CODES = [code.value for code in Code]


def parse_allowance(text: str) -> Allowance:
    """Read `CODE[@FILE[:LINE]]`.

    >>> parse_allowance("stale-cache@op/kernel.cc:12")[:3]
    ('stale-cache', 'op/kernel.cc', 12)
    """
    with located("--allow"):
        name, has_place, place = text.partition("@")
        code = choose(name, "code", _CODES)
        file, has_line, line = place.partition(":")
        if has_place and not file:
            raise CcuToolError("a file must follow the @, as in CODE@FILE or CODE@FILE:LINE")
        return Allowance(code, file or None, integer(line, "line", 1) if has_line else None)


def _has_marker(file: str) -> bool:
    with suppress(OSError):
        return _MARKER in Path(file).read_bytes()
    return False


def _comment_of(line: str) -> str:
    """Return a line from the start of its first comment, or ""."""
    return "".join(_LITERAL_OR_COMMENT.findall(line))


def comments_in(files: Iterable[str]) -> Iterator[Allowance]:
    """Yield an allowance for each code of each `// ccutool: allow CODE` in these files."""
    for file in filter(_has_marker, files):
        for number, line in enumerate(source_lines(file), 1):
            if "ccutool:" in line and (match := _COMMENT.search(_comment_of(line))):
                reason = match["reason"].partition("*/")[0].lstrip(" \t:,-\uff1a\uff0c").rstrip()
                for code in match["codes"].split(","):
                    yield Allowance(code.strip(), file, number, True, reason)


def _is_at(allowance: Allowance, place: str) -> bool:
    file, _, line = place.rpartition(":")
    if allowance.file is None or allowance.line not in (None, int(line)):
        return False
    path = os.path.abspath(file)
    is_its_end = not allowance.is_comment and path.endswith(f"/{os.path.normpath(allowance.file)}")
    return is_its_end or path == os.path.abspath(allowance.file)


def _matches(allowance: Allowance, finding: Finding) -> bool:
    if allowance.code != finding.code:
        return False
    places = [*(finding.places or ()), *(finding.edge.places if finding.edge else ())]
    return allowance.file is None or any(_is_at(allowance, place) for place in places)


def _unused_note(allowance: Allowance, is_refused: bool) -> Finding:
    subject = "This comment" if allowance.is_comment else str(allowance)
    if allowance.code not in _CODES:
        text = f"{subject} names no code: {suggestion(allowance.code, _CODES)}"
    elif is_refused:
        text = f"{subject} cannot allow a hang, or what keeps a kernel from running to its end"
    else:
        text = f"{subject} matches no {allowance.code} finding"
    finding = note(Code.UNUSED_ALLOWANCE, text, places=[])
    if allowance.is_comment:
        finding.file, finding.line = allowance.file, allowance.line
        finding.file_line = allowance.line
        finding.places = [CodePlace(f"{allowance.file}:{allowance.line}")]
    return finding


class Allowances:
    """Every allowance of one program."""

    def __init__(self, allowances: Iterable[Allowance] = ()) -> None:
        self._all = list(dict.fromkeys(allowances))

    def __bool__(self) -> bool:
        return bool(self._all)

    def apply(self, finding: Finding) -> None:
        """Make a finding a note if it is allowed. Call this before anything stops for it."""
        if finding.is_fatal or finding.allowance:
            return
        finding.allowance = next((each for each in self._all if _matches(each, finding)), None)
        if finding.allowance:
            finding.severity = Severity.NOTE
            reason = f": {finding.allowance.reason}" if finding.allowance.reason else ""
            finding.evidence.append(f"allowed by {finding.allowance}{reason}")

    def unused_notes(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Yield a note for each allowance that has allowed none of these findings."""
        for allowance in self._all:
            matched = [finding for finding in findings if _matches(allowance, finding)]
            if not any(finding.allowance for finding in matched):
                yield _unused_note(allowance, is_refused=bool(matched))
