"""What each result code, runtime error and finding code means. The text is in data/."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ccutool.core.codes import Code
from ccutool.core.spelling import squash, unknown
from ccutool.core.values import integer, is_integer
from ccutool.core.word import Word


class Explanation(NamedTuple):
    """What `ccutool explain` says about one code."""

    code: str
    kind: str
    number: int | None
    meaning: str
    advice: str


_DEADLOCK = Explanation(
    "deadlock",
    "verdict",
    None,
    "A simulation stopped because every actor that has work left waits for another. Each is a "
    "`blocked` finding.",
    "Start with the first finding, which names who should have supplied what is awaited. For a CCU "
    "kernel, --steps shows what each rank did until then.",
)


@cache
def read_toml(path: str) -> dict[str, Any]:
    import tomli

    with open(path, "rb") as file:
        return tomli.load(file)


def code_tables() -> dict[str, Any]:
    return read_toml(os.path.join(os.path.dirname(__file__), "data", "codes.toml"))


class Role(Word):
    """What an error code says of the process that reports it."""

    CAUSE = "cause"  # it names a fault
    CORE_EXCEPTION = "core-exception"
    TIMEOUT = "timeout"  # a victim reports it
    CORE_TIMEOUT = "core-timeout"
    EFFECT = "effect"  # it depends on what came before


class ErrorCode(NamedTuple):
    """A runtime error code's entry in the catalog."""

    role: Role
    meaning: str
    advice: str
    at_start: bool
    follows_an_error: bool  # by itself it gives no reason


def _advice(entry: Mapping[str, Any]) -> str:
    """An entry's own advice, or that of its family."""
    return str(entry.get("advice") or code_tables()["advice"][entry["family"]])


@cache
def runtime_code(code: str) -> ErrorCode | None:
    if (entry := code_tables()["runtime"].get(code)) is None:
        return None
    return ErrorCode(
        Role(entry.get("role", "effect")),
        entry["meaning"],
        _advice(entry),
        entry.get("at_start", False),
        entry.get("family") == "first-error",
    )


def hccl_result_name(number: int) -> str | None:
    results = code_tables()["hccl"]
    return next((name for name, entry in results.items() if entry["number"] == number), None)


def ccu_status(status: int, sub_status: int) -> tuple[str, str]:
    """What a mission's status means, and what to do."""
    statuses = code_tables()["ccu-status"]
    # A CCUA fault on the other path has the same meaning, 0x10 higher.
    sub_status -= 0x10 if status == 0x0A and 0x11 <= sub_status <= 0x1B else 0
    entry = statuses.get(f"0x{status:02x}/0x{sub_status:02x}") or statuses.get(f"0x{status:02x}")
    if entry is None:
        return "The vendor's source does not list this status.", code_tables()["advice"][
            "first-error"
        ]
    return entry["meaning"], _advice(entry)


def everything() -> list[Explanation]:
    results = [
        Explanation(
            code,
            kind,
            int(code) if code.isdigit() else entry.get("number"),
            entry["meaning"],
            _advice(entry),
        )
        for kind in ("ccu", "hccl", "runtime", "ccu-status")
        for code, entry in code_tables()[kind].items()
    ]
    findings = [
        Explanation(each.value, "finding", None, each.meaning, each.advice) for each in Code
    ]
    return [*results, *findings, _DEADLOCK]


def _status_entry(code: str) -> Explanation | None:
    """Explain a CCU status: `0x9/0x2`, `09/02`, `status=0x9, subStatus=0x2` or `status[2306]`."""
    pair = re.fullmatch(
        r"(?:status=)?(?:0x)?([0-9a-f]{1,2}) ?[/,] ?(?:substatus=)?(?:0x)?([0-9a-f]{1,2})",
        code.strip().lower(),
    )
    word = code.strip().lower().removeprefix("status").strip("[]= ")
    if pair:
        status, sub_status = int(pair[1], 16), int(pair[2], 16)
    elif is_integer(word):
        status, sub_status = divmod(integer(word, "the code", low=-(1 << 63)), 256)
    else:
        return None
    if f"0x{status:02x}" not in code_tables()["ccu-status"]:
        return None
    return Explanation(
        f"0x{status:02x}/0x{sub_status:02x}", "ccu-status", None, *ccu_status(status, sub_status)
    )


def explain(code: str) -> list[Explanation]:
    """Every entry that `code` names: a small number can be both a CCU and an HCCL result."""
    entries = everything()
    if is_integer(code):
        number = integer(code, "the code", low=-(1 << 63))
        found = [entry for entry in entries if entry.number == number]
    else:
        names = {squash(prefix + code) for prefix in ("", "CCU_", "CCU_E_", "HCCL_", "HCCL_E_")}
        found = [entry for entry in entries if squash(entry.code) in names]
    upstream = squash(code).removeprefix("aclerror").removeprefix("rt")
    numbers = [
        key
        for key, entry in code_tables()["runtime"].items()
        if squash(entry.get("name", "-")) == upstream != ""
    ]
    found = found or [entry for entry in entries if entry.code in numbers]
    if code.lower().startswith("0x") and is_integer(code):
        found += [entry for entry in entries if entry.code == f"0x{integer(code, 'the code'):02x}"]
    if not found and (status := _status_entry(code)):
        return [status]
    if not found:
        raise unknown("code", code, (entry.code for entry in entries))
    return found
