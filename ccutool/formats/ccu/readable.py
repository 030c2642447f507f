"""ccutool's own assembly syntax: an instruction's basic form, then options for non-defaults."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose, unknown
from ccutool.core.tables import table, without_repeats
from ccutool.core.values import U64, integer, is_integer
from ccutool.core.wording import quote
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.isa import Op, TransferEnd
from ccutool.formats.ccu.templates import DECIMAL, Spelling, Template, ms_id
from ccutool.formats.ccu.vendor_text import from_vendor_text, templates

_NUMBER = r"0x[0-9a-f_]{1,30}|\d[\d_]{0,30}"
_HEX = re.compile(r"(?:raw )?((?:[0-9a-f]{2} ?){32})", re.I)
_MS = r"ms(?:\d:)?\d{1,5}"
LOOP_WORDS = {"group": isa.GROUP_WORD, "offsets": isa.OFFSETS_WORD, "loop": isa.LOOP_WORD}


# What people write and the machine lacks, with what to write instead.
_LACKING = {
    r"(x\d+) ?= ?(x\d+)": "there is no move: add a register that holds 0, as in `{0} = {1} + x0`",
    r"(g\d+) ?= ?(g\d+)": "there is no move: add a register that holds 0, as in `{0} = {1} + x0`",
    r"(g\d+) ?= ?(x\d+)": "there is no move: add a register that holds 0, as in `{0} = g0 + {1}`",
    r"(x\d+) ?=.*\b(g\d+).*": "nothing copies a g register to an x register: keep the address in "
    "an x register too",
    r"jump .*!= ?([xg]\d+)": "a jump compares a register with a number, never with {0}",
    r"jump .*(?:==|<|>).*": "a jump can only test `!= NUMBER`: for `==`, jump over a second jump",
    r"nop": "v1 has no nop: write `x0 = 0`. A kernel that the vendor ended in Nop is v2, which is "
    "not read",
}


def _number(text: str) -> int:
    return integer(text, "a number")


def _value_text(value: int | str) -> str:
    return hex(value) if isinstance(value, int) and value > 0xFFFFF else str(value)


def _ms_text(ms: int) -> str:
    return f"ms1:{ms & isa.MS_INDEX}" if ms >> isa.MS_DIE_BIT else f"ms{ms}"


def _named(what: str, names: Mapping[int, str]) -> Spelling:
    numbers = {name: number for number, name in names.items()}

    def read(text: str) -> int:
        return _number(text) if is_integer(text) else numbers[choose(text, what, numbers)]

    return Spelling(r"\w+", lambda number: names.get(number, str(number)), read, what.upper())


_SPELLINGS = {
    None: DECIMAL,
    "mask": Spelling(_NUMBER, hex, _number, "MASK"),
    # A number, a label or a loop word. It stays text until the labels are known.
    "value": Spelling(r"-?\w+(?: ?\([^()]*\))?", _value_text, str, "VALUE"),
    "label": Spelling(r"\w+", str, str, "LABEL"),
    "ms": Spelling(_MS, _ms_text, lambda text: ms_id(text[2:]), "msN"),
    "list": Spelling(
        f"{_MS}(?: ?, ?{_MS}){{1,7}}",
        lambda ids: ", ".join(map(_ms_text, ids)),
        lambda text: [ms_id(part.strip()[2:]) for part in text.split(",")],
        "msN, msN",
    ),
    "op": _named("op", isa.TRANSFER_OPS),
    "moved": _named("dtype", isa.TRANSFER_TYPES),
    "dtype": _named("dtype", isa.ADD_TYPES),
    "cast": _named("dtype", isa.CAST_TYPES),
}


class Phrase(NamedTuple):
    """A basic form or an option: its template, and the field values that it implies."""

    template: Template
    implies: Mapping[str, int]  # the fields that it stands for without showing them

    def fits(self, fields: Mapping[str, Any]) -> bool:
        holds = all(fields.get(name) == value for name, value in self.implies.items())
        return holds and self.template.fields.keys() <= fields.keys()


def _phrase(text: str, **implies: int) -> Phrase:
    return Phrase(Template(text, _SPELLINGS), implies)


def _end_text(end: TransferEnd) -> str:
    channel = "ch{channelId}" if end.remote else ""
    if end.ms:
        return f"{channel}{'.' if channel else ''}{{{end.ms}:ms}}"
    return f"{channel}[g{{{end.address}}}, x{{{end.token}}}]"


@cache
def _forms() -> list[tuple[Op, Phrase]]:
    wait = "wait cke{waitCKEId}:{waitCKEMask:mask}"
    forms = [
        ("LoadSqeArgsToGSA", _phrase("g{gsaId} = arg{sqeArgsId}")),
        ("LoadSqeArgsToXn", _phrase("x{xnId} = arg{sqeArgsId}")),
        ("LoadGSAXn", _phrase("g{gsAdId} = g{gsAmId} + x{xnId}")),
        ("LoadGSAGSA", _phrase("g{gsAdId} = g{gsAmId} + g{gsAnId}")),
        ("LoadXX", _phrase("x{xdId} = x{xmId} + x{xnId}")),
        ("LoadImdToGSA", _phrase("g{gsaId} = {immediate:value}")),
        ("LoadImdToXn", _phrase("x{xnId} = {immediate:value}")),
        ("Loop", _phrase("loop {startInstrId:label}..{endInstrId:label} with x{xnId}")),
        ("LoopGroup", _phrase("group {startLoopInstrId:label} with x{xnId}, x{xmId}")),
        ("ClearCKE", _phrase(f"{wait} (by clear)", clearCKEId=0, clearMask=0)),
        ("SetCKE", _phrase(wait, setCKEId=0, setCKEMask=0)),
        ("SetCKE", _phrase("set cke{setCKEId}:{setCKEMask:mask}")),
        ("ClearCKE", _phrase("clear cke{clearCKEId}:{clearMask:mask}")),
        ("Jmp", _phrase("jump x{dstInstrXnId} if x{conditionXnId} != {expectData:value}")),
        (
            "SyncCKE",
            _phrase("notify ch{channelId}.cke{rmtCKEId} <- cke{locCKEId}:{locCKEMask:mask}"),
        ),
        ("SyncGSA", _phrase("send ch{channelId}.g{rmtGSAId} <- g{locGSAId}")),
        ("SyncXn", _phrase("send ch{channelId}.x{rmtXnId} <- x{locXnId}")),
    ]
    for op in isa.OPS.values():
        if op.ends:
            forms.append((op.name, _phrase(f"copy {' <- '.join(map(_end_text, op.ends))}")))
        elif op.is_reduction:
            forms.append(
                (op.name, _phrase(op.name.lower() + " {buffers:list} dtype={dataType:dtype}"))
            )
    return [(isa.OPS[name], phrase) for name, phrase in forms]


_OPTIONS = (
    _phrase("cast={castEn:cast}"),
    _phrase("len=x{lengthXnId}", lengthEn=1),
    _phrase("len=x{XnIdLength}"),
    _phrase("reduce={reduceOpCode:op}:{reduceDataType:moved}", reduceEn=1),
    _phrase("via=ch{channelId}"),
    _phrase("wait=cke{waitCKEId}:{waitCKEMask:mask}"),
    _phrase("set=cke{setCKEId}:{setCKEMask:mask}"),
    _phrase("signal=cke{setRmtCKEId}:{setRmtCKEMask:mask}"),
    _phrase("keep", clearType=0),
    _phrase("secret", secFlag=1),
)


def _defaults(fields: Mapping[str, Any]) -> dict[str, int]:
    """Return the defaults of the fields whose default is not always 0."""
    dtype = fields.get("dataType")
    return {"clearType": 1, "castEn": dtype if dtype in isa.CAST_TYPES else 0}


def readable_text(instruction: Instruction, names: Mapping[str, str] | None = None) -> str:
    """Return an instruction in ccutool's syntax. `names` has text to show for some fields."""
    op, fields = instruction.op, instruction.fields
    invalid_count = op is not None and op.is_reduction and not instruction.buffer_fields
    if op is None or invalid_count or Instruction.of(op, fields).data != instruction.data:
        return f"raw {instruction.data.hex()}"
    usual = _defaults(fields)
    left: dict[str, Any] = {**fields, **(names or {})}
    if op.is_reduction:
        left["buffers"] = [left.pop(name) for name in instruction.buffer_fields]
        del left["count"]
        # Left out, the length is unknown; that is not the same as x0.
        usual["XnIdLength"] = -1 if instruction.length_known else 0
    form = next(phrase for own, phrase in _forms() if own is op and phrase.fits(left))
    parts = []
    for phrase in (form, *_OPTIONS):
        covered = (*phrase.template.fields, *phrase.implies)
        if phrase is form or (
            phrase.fits(left) and any(left[name] != usual.get(name, 0) for name in covered)
        ):
            parts.append(phrase.template.show(left))
            left = {name: value for name, value in left.items() if name not in covered}
    parts += [f"{name}={value}" for name, value in left.items() if value != usual.get(name, 0)]
    return " ".join(parts)


def loop_word_text(kind: str, word: int) -> str | None:
    """Return a loop word as `kind(field=N, ...)`; None if it is 0 or has bits of no field."""
    parts = LOOP_WORDS[kind].unpack(word)
    shown = ", ".join(f"{name}={value}" for name, value in parts.items() if value)
    return f"{kind}({shown})" if word and LOOP_WORDS[kind].pack(parts) == word else None


def _resolved(text: str, labels: Mapping[str, int]) -> int:
    if is_integer(text):
        return integer(text, "a value", -(1 << 63)) & U64
    kind, is_word, parts = text.partition("(")
    if is_word:
        layout = LOOP_WORDS[choose(kind, "loop word", LOOP_WORDS)]
        pairs = [part.partition("=") for part in parts.rstrip(")").split(",") if part.strip()]
        return layout.pack(table({name: value for name, _, value in pairs}, kind, layout.fields))
    if text.lower() in labels:
        return labels[text.lower()]
    raise unknown("label", text, labels)


def _options(op: Op, text: str) -> dict[str, Any]:
    fields = op.layout.fields
    options = [o for o in _OPTIONS if {*o.template.fields, *o.implies} <= fields.keys()]
    given: list[tuple[str, Any]] = []
    for word in re.sub(" ?([=:]) ?", r"\1", text).split():
        name, _, value = word.partition("=")
        read = [(o, found[0]) for o in options if (found := o.template.read(word))]
        if read:
            given += [*read[0][1].items(), *read[0][0].implies.items()]
        elif value and name.lower() in map(str.lower, fields):
            given.append((choose(name, "field", fields), integer(value, name)))
        else:
            raise unknown("option", word, (option.template.sketch for option in options))
    return without_repeats(given)


def _nearest_form(text: str) -> str:
    from difflib import SequenceMatcher

    shape = re.sub(r"\d+", "N", text[:300]).lower()
    sketches = [
        t.sketch for t in (*(phrase.template for _, phrase in _forms()), *templates().values())
    ]
    # Options may follow a form, so only as much of the line is compared as the form is long.
    return max(
        sketches, key=lambda s: SequenceMatcher(None, shape[: len(s) + 8], s.lower(), False).ratio()
    )


def _from_readable(text: str, labels: Mapping[str, int]) -> Instruction | None:
    for op, form in _forms():
        if not (found := form.template.read(text)) or found[1].startswith(("+", "-", "*")):
            continue
        values, options = found[0], _options(op, found[1])
        if buffers := values.pop("buffers", None):
            values |= {
                "count": len(buffers) - 2,
                **dict(zip(isa.BUFFER_FIELDS, buffers, strict=False)),
            }
        values = (
            _defaults(values)
            | dict(form.implies)
            | without_repeats([*values.items(), *options.items()])
        )
        resolved = {
            name: _resolved(v, labels) if isinstance(v, str) else v for name, v in values.items()
        }
        return Instruction.of(op, resolved, not op.is_reduction or "XnIdLength" in values)
    return None


def parse_instruction(line: str, labels: Mapping[str, int] | None = None) -> Instruction:
    """Parse an instruction from 64 hex digits, the vendor's text, or ccutool's syntax."""
    text = " ".join(line.split())
    if match := _HEX.fullmatch(text):
        return Instruction(bytes.fromhex(match[1]))
    for pattern, advice in _LACKING.items():
        match = re.fullmatch(pattern, text, re.I)
        if match and not any(name.lower() in (labels or {}) for name in match.groups()):
            raise CcuToolError(advice.format(*match.groups()))
    if instruction := from_vendor_text(text) or _from_readable(text, labels or {}):
        return instruction
    if re.fullmatch(r"(?:raw )?[0-9a-f]{16,}", text, re.I):
        raise CcuToolError(f"an instruction is 64 hex digits, not {len(text.split()[-1])}")
    raise CcuToolError(
        f"{quote(text)} is not an instruction; the nearest form is `{_nearest_form(text)}`"
    )
