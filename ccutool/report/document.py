"""A diagnosis as a file to share: Markdown, or one self-contained HTML page."""

from itertools import islice

from ccutool.core.findings import Finding, Place, Quote, Record, Verdict, worth_showing
from ccutool.core.wording import ranges, sentence, shortened
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.answer import answer_of, findings_of, heading_of, next_step
from ccutool.report.chains import chain_lines
from ccutool.report.code import code_sections
from ccutool.report.grid import Grid, grid_of
from ccutool.report.pictures import lanes, towers
from ccutool.report.processes import PROCESS_HEADERS, process_rows, spans_dates, timeline_rows
from ccutool.report.record import Diagnosis
from ccutool.report.redaction import Redactor
from ccutool.report.rendering import rendered
from ccutool.report.signature import former_signature_of, signature_of
from ccutool.report.stacks import stack_sections
from ccutool.report.surroundings import surroundings
from ccutool.report.why import reasons_of

_MOST_FINDINGS, _MOST_CHAINS, _MOST_GROUPS, _LONGEST_QUOTE = 12, 8, 3, 600
_MOST_FRAMES = 40


class _Quotes:
    """Turns evidence lines into template records, and later adds the lines around them."""

    def __init__(self) -> None:
        self._given: list[tuple[Place, Record]] = []

    def of(self, line: str) -> Record:
        if not isinstance(line, Quote):
            return {"place": "", "text": line, "around": []}
        text = shortened(line.text, _LONGEST_QUOTE)
        self._given.append((line.place, {"place": str(line.place), "text": text, "around": []}))
        return self._given[-1][1]

    def add_surroundings(self, inputs: list[str]) -> None:
        near = surroundings(inputs, (place for place, _ in self._given))
        for place, quote in self._given:
            lines = near.get(place, {}).items()
            quote["around"] = [(at, text, at == place.line) for at, text in lines]


def _evidence(finding: Finding, quotes: _Quotes) -> list[Record]:
    lines = list(map(quotes.of, finding.evidence))
    if finding.file and not any(line["place"] for line in lines):
        lines.insert(0, quotes.of(Quote(finding.place, "")))
    return lines


def _why(result: RunVerdict, quotes: _Quotes) -> Record:
    reasons = reasons_of(result)
    shown = {key: entries[:_MOST_FINDINGS] for key, entries in reasons.items()}
    for state in shown["states"]:
        state["because"] = list(map(quotes.of, state["because"]))
    for entry in shown["set_aside"]:
        entry["line"] = quotes.of(entry["line"])
    left_out = sum(map(len, reasons.values())) - sum(map(len, shown.values()))
    return shown | {"left_out": left_out}


def _grid(grid: Grid) -> Record:
    return {
        "group": grid.group,
        "headers": ["ranks", *(f"slot {slot}" for slot in grid.slots)],
        "rows": [
            {"at_fault": row.at_fault, "cells": [ranges(row.ranks, 6), *row.cells]}
            for row in grid.rows
        ],
        "left_out": grid.left_out,
    }


def _processes(result: RunVerdict, dated: bool) -> Record:
    rows = process_rows(result.case, dated)
    used = [index for index in range(len(PROCESS_HEADERS)) if any(row[index] for row in rows)]
    return {
        "headers": [PROCESS_HEADERS[i] for i in used],
        "rows": [{"at_fault": False, "cells": [row[i] for i in used]} for row in rows],
    }


def _section(diagnosis: Diagnosis, result: RunVerdict, quotes: _Quotes) -> Record:
    lead, *others = findings = findings_of(diagnosis, result)
    dated, shown = spans_dates(diagnosis), worth_showing(others, _MOST_FINDINGS)
    grids = (grid_of(group) for group in result.groups if group.verdict != Verdict.OK)
    return {
        "run": sentence(str(result.run)) if len(diagnosis.results) > 1 else None,
        "verdict": heading_of(result),
        "answer": answer_of(lead),
        "next": next_step(findings, result.verdict),
        "code": lead.code.value,
        "group": lead.group,
        "signature": signature_of(result),
        "former_signature": former_signature_of(result),
        "evidence": _evidence(lead, quotes),
        "why": _why(result, quotes),
        "timeline": timeline_rows(result, dated),
        "lanes": lanes(result),
        "towers": list(towers(result)),
        "chains": list(islice(chain_lines(result), _MOST_CHAINS)),
        "grids": [_grid(grid) for grid in islice(filter(None, grids), _MOST_GROUPS)],
        "code_sections": list(code_sections(result)),
        "stacks": stack_sections(result, _MOST_FINDINGS, _MOST_FRAMES),
        "processes": _processes(result, dated),
        "others": [
            {
                "label": each.label,
                "code": each.code.value,
                "message": each.message,
            }
            for each in shown
        ],
        "left_out": len(others) - len(shown),
    }


def report_text(
    diagnosis: Diagnosis, inputs: list[str], format_name: str, redactor: Redactor | None
) -> str:
    quotes = _Quotes()
    values = {
        "sections": [_section(diagnosis, result, quotes) for result in diagnosis.results],
        "unreadable": list(map(str, diagnosis.errors[:5])),
    }
    if format_name == "html" and not redactor:  # lines that were never parsed may hold any name
        quotes.add_surroundings(inputs)
    return rendered("diagnosis", format_name, redactor.value(values) if redactor else values)
