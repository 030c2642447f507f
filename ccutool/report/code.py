"""The instructions around a stuck one, each excerpt under a title."""

from collections.abc import Iterator
from itertools import groupby

from ccutool.core.wording import sentence
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.excerpts import code_excerpts


def code_sections(result: RunVerdict) -> Iterator[tuple[str, list[str]]]:
    for (process, role), excerpts in groupby(
        code_excerpts(result), lambda each: (each.process, each.role)
    ):
        who = sentence(result.case.names.brief([process]))
        title = f"{who} is stuck here" if role == "stuck" else f"{who} would set those bits here"
        yield (
            title,
            [
                f"{'->' if at == each.instruction else '  '} {line}"
                for each in excerpts
                for at, line in each.lines.items()
            ],
        )
