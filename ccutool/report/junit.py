"""JUnit XML, with a test case for each input."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from ccutool.core.findings import Finding, failures_among
from ccutool.core.wording import on_one_line


class Outcome(NamedTuple):
    """The result for one input, which becomes one JUnit test case."""

    name: str
    failure: str | None = None
    findings: Sequence[Finding] = ()
    unreadable: str | None = None


def failing(findings: Sequence[Finding], strict: bool) -> str | None:
    """Return the message of the first error (or warning, if `strict`), or None."""
    return next((finding.message for finding in failures_among(findings, strict)), None)


def _finding_line(finding: Finding) -> str:
    place = f"{finding.file}:{finding.file_line}" if finding.file_line else str(finding.place)
    label = finding.label if finding.allowance else finding.severity
    return on_one_line(f"{place}{': ' if place else ''}{label} [{finding.code}] {finding.message}")


def junit_xml(command: str, outcomes: Sequence[Outcome]) -> bytes:
    counts = {
        "tests": len(outcomes),
        "failures": sum(bool(each.failure and not each.unreadable) for each in outcomes),
        "errors": sum(bool(each.unreadable) for each in outcomes),
    }
    suite = ElementTree.Element(
        "testsuite",
        {"name": f"ccutool {command}"} | {key: str(count) for key, count in counts.items()},
    )
    for each in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"ccutool.{command}", name=on_one_line(each.name)
        )
        details = "\n".join(map(_finding_line, each.findings))
        if message := each.unreadable or each.failure:
            tag = "error" if each.unreadable else "failure"
            ElementTree.SubElement(case, tag, message=on_one_line(message)).text = details
        elif details:
            ElementTree.SubElement(case, "system-out").text = details
    return bytes(ElementTree.tostring(suite, "utf-8", xml_declaration=True)) + b"\n"
