"""Explains one pasted error line."""

from ccutool.core.catalog import Explanation, explain, runtime_code
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import quote
from ccutool.diagnosis.diagnose import diagnose
from ccutool.logs.events import Kind

_SAY_NOTHING = (Code.INSUFFICIENT_EVIDENCE, Code.NO_FAILURE, Code.EARLIEST_ERROR)


def explain_line(text: str) -> list[Explanation]:
    """Return explanations of the line's own finding, then of each error code in it."""
    judgement = diagnose([f"{text}\n".encode(errors="replace")])
    result = judgement.results[0]
    telling = [finding for finding in result.findings if finding.code not in _SAY_NOTHING]
    codes = (code for each in judgement.processes for code in each.values_of(Kind.CODE, "code"))
    known = [entry for code in codes if runtime_code(code) for entry in explain(code)]
    if not (telling or known or result.case.has_errors):
        raise CcuToolError(f"no table knows the line {quote(text)}; give `diagnose` its log")
    shown = telling[:1] or ([] if known else result.findings[:1])
    own = [Explanation(f.code.value, "line", None, f"{f.message}.", f.next_step) for f in shown]
    return own + known
