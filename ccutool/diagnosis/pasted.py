"""Explains one pasted error line."""

from ccutool.core.catalog import Explanation, explain, runtime_code
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import quote
from ccutool.diagnosis.diagnose import diagnose
from ccutool.logs.events import Kind

_SAY_NOTHING = (Code.INSUFFICIENT_EVIDENCE, Code.NO_FAILURE)
# The user takes it for an error, even if it was copied without the prefix that says so.
_AS_AN_ERROR = "[ERROR] HCCL(-1,python):1970-01-01-00:00:00.000.000 [a.cc:1] "


def explain_line(text: str) -> list[Explanation]:
    """Return explanations of the line's own finding, then of each error code in it."""
    for attempt in (text, _AS_AN_ERROR + text):
        judgement = diagnose([f"{attempt}\n".encode(errors="replace")])
        if (first := judgement.findings[0]).code not in _SAY_NOTHING:
            break
    codes = [
        code for process in judgement.processes for code in process.values_of(Kind.CODE, "code")
    ]
    known = [entry for code in codes if runtime_code(code) for entry in explain(code)]
    is_made_up = attempt != text and first.code == Code.OWN_ERROR and not first.remedy
    if first.code in _SAY_NOTHING or is_made_up:
        if not known:
            raise CcuToolError(f"no table knows the line {quote(text)}; give `diagnose` its log")
        return known
    return [
        Explanation(first.code.value, "line", None, f"{first.message}.", first.next_step),
        *known,
    ]
