"""Instructions as the vendor's logs print them."""

import re
from functools import cache
from typing import Any

from ccutool.core.errors import CcuToolError
from ccutool.core.wording import quote
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.isa import Op
from ccutool.formats.ccu.templates import DECIMAL, Spelling, Template, ms_id

_HIDDEN = "tokenInfo"
_UNSUPPORTED = "Unsupported instruction with header: 0x"
_V2_LOAD = re.compile(r"load .*, ?set cke\[[^\]]*\]$|nop\b", re.I)


class SecondVersion(CcuToolError):
    """Raised for a CCU v2 kernel, which ccutool cannot read."""

    def __init__(self, sign: str) -> None:
        super().__init__(
            f"this is a CCU v2 kernel ({sign}); its opcodes collide with v1's, and only v1 "
            f"(Ascend 950) is read"
        )


def _ms_text(ms: int) -> str:
    return f"{ms >> isa.MS_DIE_BIT}:{ms & isa.MS_INDEX}"


_SPELLINGS = {
    None: DECIMAL,
    "x": Spelling("[0-9a-f]{1,4}", "{:04x}".format, lambda text: int(text, 16), "HHHH"),
    "m": Spelling(r"\d{1,5}:\d{1,5}", _ms_text, ms_id, "D:N"),
    "secret": Spelling(
        rf"\d{{1,30}}|{_HIDDEN}", str, lambda text: int(text) if text.isdigit() else None
    ),
    "list": Spelling(
        r"[\d:, ]{0,100}",
        lambda ids: ", ".join(map(_ms_text, ids)),
        lambda text: [ms_id(part) for part in text.split(",") if part.strip()],
        "D:N, D:N",
    ),
}


@cache
def templates() -> dict[Op, Template]:
    return {op: Template(op.text, _SPELLINGS) for op in isa.OPS.values()}


def vendor_text(instruction: Instruction) -> str:
    if instruction.op is None:
        return f"{_UNSUPPORTED}{instruction.header:04x}"
    values: dict[str, Any] = dict(instruction.fields)
    values["buffers"] = [values[name] for name in instruction.buffer_fields]
    if values.get("secFlag") == 1:
        values["immediate"] = _HIDDEN
    return templates()[instruction.op].show(values)


def from_vendor_text(text: str) -> Instruction | None:
    """Parse the vendor's text, or return None if it is not that. Fields that it omits are 0."""
    if match := re.fullmatch(f"{_UNSUPPORTED}([0-9a-f]{{4}})", text, re.I):
        return Instruction(int(match[1], 16).to_bytes(isa.SIZE, "little"))
    if _V2_LOAD.match(text):
        raise SecondVersion(f"it has the line {quote(text)}")
    for op, template in templates().items():
        values, rest = template.read(text) or ({}, "")
        if not values or rest:
            continue
        if values.get("immediate", 0) is None:
            values |= {"immediate": 0, "secFlag": 1}
        buffers = values.pop("buffers", [])
        values |= zip(isa.BUFFER_FIELDS, buffers, strict=False)
        instruction = Instruction.of(op, values, length_known=not op.is_reduction)
        if len(buffers) != len(instruction.buffer_fields):
            raise CcuToolError(
                f"Count is the number of buffers less 2, and {len(buffers)} are listed"
            )
        return instruction
    return None
