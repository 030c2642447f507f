"""Turns a method call into a line."""

import sys
from collections.abc import Iterable

from ccutool.core.call_lines import bind, split_words
from ccutool.core.errors import CcuToolError
from ccutool.core.values import native
from ccutool.sim.engine.calls import Call, syntax_of
from ccutool.sim.engine.program import SourceLine
from ccutool.sim.hccl.calls import Prepare
from ccutool.sim.hccl.plan import HCCL_CALLS
from ccutool.sim.memory.scenario import MEMORY_STEPS
from ccutool.sim.threads.scenario import THREAD_STEPS, THREAD_TASKS

LANGUAGES = (HCCL_CALLS, MEMORY_STEPS, THREAD_STEPS, THREAD_TASKS)


class _BadArguments(CcuToolError, TypeError):
    pass


def _text(value: object) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return ",".join(map(str, value))


def _check(word: str, words: list[str]) -> None:
    """Refuse arguments that fit this line in no kind of scenario."""
    refusals = []
    for calls in LANGUAGES:
        if word in calls:
            try:
                bind(word, split_words(" ".join(words)), syntax_of(calls[word]).signature)
            except CcuToolError as refusal:
                refusals.append(refusal.cause)
            else:
                return
    raise _BadArguments("; or ".join(refusals))


def returns_handle(word: str) -> bool:
    return issubclass(HCCL_CALLS.get(word, Call), Prepare)


class Recorder:
    """Collects lines, each with the place in the Python source that added it."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def _add(self, word: str, arguments: Iterable[object], keys: dict[str, object]) -> str:
        keys = {key: native(value) for key, value in keys.items() if value is not None}
        if returns_handle(word):
            keys.setdefault("name", f"h{len(self._lines)}")
        words = [_text(native(value)) for value in arguments if value is not None]
        for key, value in keys.items():
            if isinstance(value, bool) and key != "present":  # a flag, there or not
                words += [key] * value
            else:
                words.append(f"{key}={_text(value)}")
        _check(word, words)
        line, caller = SourceLine(" ".join([word, *words])), sys._getframe(2)
        line.file, line.number = caller.f_code.co_filename, caller.f_lineno
        self._lines.append(line)
        return str(keys.get("name", ""))
